"""Photos: held-out SPAD on papaya, wheat masks, and two lights after colour calibration.

python benchmarks/photo_accuracy.py [PHOTOS]
"""

import csv
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from leafscan.measure.photo_foliage import SEGMENTERS
from leafscan.sensors.photo import read_photo
from leafscan.sensors.photo_calibration import calibrate_by_card
from leafscan.sensors.photo_card import find_card

PHOTOS = Path(__file__).resolve().parents[2] / "shared/data/photos"
BACKGROUNDS = ("white_bg", "natural_bg")
BADLY_WRONG_SPAD = 8


def leafscan(*words):
    command = [sys.executable, "-m", "leafscan", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def papaya(folder, work):
    labels = folder / "labels.csv"
    with labels.open() as stream:
        spad = {str(folder / row["image"]): float(row["spad"]) for row in csv.DictReader(stream)}
    for name in BACKGROUNDS:
        leafscan("scan", *folder.glob(f"*/{name}"), "--out", work / f"{name}.csv")
    for name, other in BACKGROUNDS, BACKGROUNDS[::-1]:
        model = work / f"{name}.onnx"
        fit = ("--labels", labels, "--target", "spad", "--out", model, "--format", "jsonl")
        scores = json.loads(leafscan("train", work / f"{name}.csv", *fit))
        moved = leafscan("predict", work / f"{other}.csv", "--model", model, "--format", "csv")
        flagged = [
            "outside_training" in row["flags"]
            for row in csv.DictReader(io.StringIO(moved))
            if row["spad_pred"]
            and abs(float(row["spad_pred"]) - spad[row["source"]]) > BADLY_WRONG_SPAD
        ]
        print(
            f"papaya, {name}: RMSE {scores['rmse']:.2f} and R2 {scores['r2']:.2f} on "
            f"{scores['rows']} leaves held out. Given {other}, it flags {sum(flagged)} of the "
            f"{len(flagged)} that it gets wrong by over {BADLY_WRONG_SPAD}"
        )


def wheat(folder, work):
    images = sorted(folder.glob("images/*.png"))
    for name in SEGMENTERS:
        whole = [] if name == "auto" else ["--regions", "canopy"]
        leafscan("scan", *images, "--segmentation", name, *whole, "--masks", work / name)
        scores = []
        for image in images:
            found, true = (
                cv2.imread(str(masks / image.name), cv2.IMREAD_UNCHANGED) > 0
                for masks in (work / name, folder / "masks")
            )
            scores.append((found & true).sum() / (found | true).sum())
        rest = "" if name == "auto" else f", {np.mean(scores):.3f} on all"
        print(f"wheat, {name}: mean IoU {np.mean(scores[3::4]):.3f} on the held-out quarter{rest}")


def cards(folder):
    seen = [find_card(read_photo(path).rgb).colours for path in folder.glob("card_only_*")]
    patches = np.arange(24)
    corrected = [
        [calibrate_by_card(np.where(patches[:, None] == i, np.nan, x)).apply(x[i]) for i in patches]
        for x in seen
    ]
    before, after = (deltaE_ciede2000(*rgb2lab(np.array(x) / 255)) for x in (seen, corrected))
    print(f"two lights: mean dE2000 {before.mean():.2f}, and {after.mean():.2f} once calibrated")


if __name__ == "__main__":
    photos = Path(sys.argv[1]).resolve() if sys.argv[1:] else PHOTOS
    cards(photos / "cards-and-pots")
    with tempfile.TemporaryDirectory() as scratch:
        wheat(photos / "wheat", Path(scratch))
        papaya(photos / "papaya", Path(scratch))
