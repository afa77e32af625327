"""The default species model, given its held-out leaves on another grid, noisier or darker.

Usage: python benchmarks/spectra_shifts.py
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from leafscan.predict.model import UNKNOWN, load_model

FOREST = Path(__file__).resolve().parents[2] / "shared/data/spectra/forest.csv"


def fit(rows, folder):
    with (folder / "fit.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    command = [sys.executable, "-m", "leafscan", "train", "fit.csv", "--target", "species"]
    subprocess.run([*command, "--out", "m.onnx"], cwd=folder, check=True, capture_output=True)
    return load_model(folder / "m.onnx")


def shifts(nm, spectra, rng):
    for step in (2, 1, 3, 5, 10):
        grid = np.arange(nm[0], nm[-1] + 0.1, step)
        yield f"{step} nm", grid, np.array([np.interp(grid, nm, one) for one in spectra])
    for noise in (0.0001, 0.0005):
        yield f"noise of {noise}", nm, spectra + rng.normal(0, noise, spectra.shape)
    for gain in (0.9, 0.8):
        yield f"{1 - gain:.0%} darker", nm, spectra * gain


def main():
    rng = np.random.default_rng(0)
    with FOREST.open() as stream:
        rows = list(rng.permutation(list(csv.DictReader(stream))))
    held, rest = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    with tempfile.TemporaryDirectory() as folder:
        model = fit(rest, Path(folder))
    held = [row for row in held if row["species"] in model.info.classes]
    truth = np.array([row["species"] for row in held])
    columns = [name for name in rows[0] if name.isdecimal()]
    spectra = np.array([[row[name] for name in columns] for row in held], float)
    first = None
    for name, grid, given in shifts(np.array(columns, float), spectra, rng):
        names = [f"r{nm:g}" for nm in grid]
        found = model.predict([dict(zip(names, one, strict=True)) for one in given])
        said = np.array([one.value for one in found])
        first = said if first is None else first
        wrong = (said != truth) & (said != UNKNOWN) & [not one.flags for one in found]
        print(
            f"{name}: same {np.mean(said == first):.0%}, right {np.mean(said == truth):.0%}, "
            f"unknown {np.mean(said == UNKNOWN):.0%}, wrong with no flag {wrong.mean():.0%}"
        )


if __name__ == "__main__":
    main()
