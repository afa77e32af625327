"""Time and peak memory of `leafscan scan` on a simulated raw cube, and on one that is cut short.

python benchmarks/cubes.py [GIGABYTES] [INTERLEAVE...]

The peer is Spectral Python doing less: the same means, of regions that it is given.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from spectra_support import leaf_labels, leaf_spectra, write_cube, write_header

NM = np.round(np.linspace(398, 1004, 224), 2)
COLUMNS, LEAVES = 1024, 40
PEER = """
import numpy as np
from spectral.io import envi
cube, white, dark = (envi.open(f"{name}.hdr") for name in ("tray", "white", "dark"))
white, dark = (np.asarray(reference.load()).mean(axis=0) for reference in (white, dark))
reflectance = (np.asarray(cube.load()) - dark) / (white - dark)
labels = np.load("labels.npy")
[reflectance[labels == leaf].mean(axis=0) for leaf in range(1, labels.max() + 1)]
"""
PEER_GIGABYTES = 0.5  # it holds the cube several times over


def write_tray(folder, lines, interleave):
    labels = leaf_labels(lines, COLUMNS, 4, LEAVES // 4)
    lamp = 3500 * np.exp(-(((NM - 700) / 260) ** 2))
    counts = (np.vstack([np.full(NM.size, 0.02), leaf_spectra(NM, LEAVES)]) * lamp + 100).round()
    counts = counts.astype("<u2")
    with (folder / "tray.raw").open("wb") as stream:
        if interleave == "bsq":
            for band in counts.T:
                stream.write(band[labels])
        else:
            for line in labels:
                stream.write((counts[line].T if interleave == "bil" else counts[line]).tobytes())
    write_header(folder / "tray.hdr", (lines, COLUMNS, NM.size), NM, "<u2", interleave)
    for name, level in (("white", lamp + 100), ("dark", 100)):
        write_cube(folder / f"{name}.hdr", np.full((8, COLUMNS, NM.size), level), NM, "<u2")
    np.save(folder / "labels.npy", labels)


def cost(folder, *words):
    child = subprocess.Popen([sys.executable, *words], cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    return f"{seconds:.2f} s, {megabytes:.0f} MB, exit {os.waitstatus_to_exitcode(status)}"


def main(gigabytes="2", *interleaves):
    lines = int(np.ceil(float(gigabytes) * 1e9 / (2 * COLUMNS * NM.size)))
    scan = ("-m", "leafscan", "scan", "tray.hdr", "--out", "rows.csv", "--jobs", "1")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for interleave in interleaves or ("bil", "bip", "bsq"):
            write_tray(folder, lines, interleave)
            print(f"{gigabytes} GB {interleave}: {cost(folder, *scan)}", flush=True)
            with (folder / "rows.csv").open(encoding="utf-8-sig") as stream:
                found = [[row[f"r{nm:g}"] for nm in NM] for row in csv.DictReader(stream)]
            error = np.abs(np.array(found, dtype=float) - leaf_spectra(NM, LEAVES)).max()
            print(f"  {len(found)} leaves, largest error {error:.4f}")
            print(f"  with overlay and trait map: {cost(folder, *scan, '--overlays', 'pictures')}")
            if float(gigabytes) <= PEER_GIGABYTES:
                print(f"  Spectral Python: {cost(folder, '-c', PEER)}")
        write_header(folder / "tray.hdr", (1000 * lines, COLUMNS, NM.size), NM, "<u2", "bil")
        print(f"A header that promises 1000 times more: {cost(folder, *scan)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
