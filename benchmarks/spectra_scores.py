"""Held-out scores of `leafscan train` on the real spectra: the default, five bands, the papers.

python benchmarks/spectra_scores.py [default] [bands] [paper]

The papers keep their own single split, and run with one seed.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "spectra"
TASKS = [  # table, target, what is held out whole
    ("forest", "species", "sample_id"),
    ("forest", "species", "plot"),
    ("crops", "species", "sample_id"),
    ("angers", "ewt_g_cm2", "sample_id"),
    ("angers", "ewt_g_cm2", "species"),
    ("angers", "spad", "sample_id"),
    ("angers", "spad", "species"),
]


def train(table, *words):
    """The summary row, or None if the table cannot serve the method."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "leafscan", "train", DATA / f"{table}.csv", *words]
        command += ["--out", f"{folder}/model.onnx", "--format", "jsonl", "--jobs", "1"]
        printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    return json.loads(printed) if printed else None


def cpu_seconds():
    return os.times().children_user + os.times().children_system


def main(*methods):
    for method in methods or ("default", "bands", "paper"):
        for table, target, group in TASKS:
            score, paper = ("f1", "wetland") if target == "species" else ("r2", "wolfberry")
            words = {"default": [], "bands": ["--sensor", "rededge"], "paper": ["--recipe", paper]}
            start = cpu_seconds()
            rows = [
                train(table, "--target", target, "--group", group, "--seed", seed, *words[method])
                for seed in ("0" if method == "paper" else "012")
            ]
            print(f"{method}, {target} in {table}, by {group}: ", end="")
            if None in rows:
                print("no model")
                continue
            scores = [row[score] for row in rows]
            print(
                f"{score} {mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f}), "
                f"{(cpu_seconds() - start) / len(rows):.0f} s a run, {rows[0]['chosen']}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
