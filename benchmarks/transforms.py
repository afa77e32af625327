"""CPU time of VMD and continuum removal on forest.csv, beside vmdpy and Spectral Python.

Run on one core: OMP_NUM_THREADS=1 python benchmarks/transforms.py
"""

import time
from pathlib import Path

import numpy as np
import spectral
from vmdpy import VMD

from leafscan.measure.transforms.shapes import remove_continuum
from leafscan.measure.transforms.vmd import decompose
from leafscan.predict.inputs import reflectance_columns
from leafscan.records.tables import read_table

FOREST = Path(__file__).resolve().parents[2] / "shared" / "data" / "spectra" / "forest.csv"


def fastest(work, runs=3):
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), np.asarray(result)


def compare(name, ours, peer, theirs):
    (our_s, our_result), (their_s, their_result) = fastest(ours), fastest(theirs)
    print(
        f"{name}: {our_s:.3f} s, {peer} {their_s:.3f} s, {their_s / our_s:.1f} times faster, "
        f"largest difference {np.abs(our_result - their_result).max():.0e}"
    )


def main():
    table = read_table(FOREST)
    columns = reflectance_columns(table.columns)
    grid = np.array(list(columns.values()))
    spectra = np.column_stack([table.floats(column) for column in columns])
    print(f"{len(spectra)} spectra of {grid.size} samples")
    compare(
        "Continuum removal",
        lambda: remove_continuum(grid, spectra),
        "Spectral Python",
        lambda: spectral.remove_continuum(spectra, grid),
    )
    even = spectra[:, : grid.size // 2 * 2]  # vmdpy drops an odd last sample
    compare(
        "VMD",
        lambda: decompose(even),
        "vmdpy",
        lambda: [VMD(spectrum, 2000, 0, 8, 0, 1, 1e-3)[0].copy() for spectrum in even],
    )


if __name__ == "__main__":
    main()
