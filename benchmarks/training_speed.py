"""The whole default `leafscan train`, report included, on one core.

The five-band tables are drawn around the leaves of angers.csv, with noise on bands and readings.

    python benchmarks/training_speed.py ../shared/data [500 20000 forest-water forest-species]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from leafscan_training.dataset_loading import load_dataset


def drawn_table(data, rows, path):
    angers = load_dataset(data / "spectra/angers.csv", "spad", sensor="rededge")
    rng = np.random.default_rng(0)
    picks = rng.integers(len(angers), size=rows)
    bands = angers.x[picks] * rng.normal(1, 0.03, (rows, 5))
    table = np.column_stack([angers.y[picks] + rng.normal(0, 1.5, rows), bands])
    header = ",".join(["spad", *angers.source.names])
    np.savetxt(path, table, "%.4f", ",", header=header, comments="")
    return path


def measure(case, data, folder):
    if case.isdigit():
        table, target = drawn_table(data, int(case), folder / "drawn.csv"), "spad"
    else:
        table = data / "spectra/forest.csv"
        target = {"forest-water": "ewt_g_cm2", "forest-species": "species"}[case]
    out = folder / f"{case}.onnx"
    command = [sys.executable, "-m", "leafscan", "train", table, "--target", target, "--out", out]
    run = subprocess.Popen([*command, "--jobs", "1"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"{case} failed")
    print(
        f"{case}: {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
        f"{usage.ru_maxrss / 1024:.0f} MB at most, a model of {out.stat().st_size / 1e6:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "cases", nargs="*", default=["500", "forest-water", "forest-species", "20000"]
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in args.cases:
            measure(name, args.data, Path(temporary))
