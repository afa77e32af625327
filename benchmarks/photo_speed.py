"""Photos beside PlantCV on one core: read, segment, and measure colour and shape.

    python benchmarks/photo_speed.py PYTHON_WITH_PLANTCV [PHOTOS]

PlantCV pins its own numpy and OpenCV, so it runs from an environment of its own. It gets its
cheapest usual segmentation, and does not look for a colour card. Imports are not timed.
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

PHOTOS = Path(__file__).resolve().parents[2] / "shared/data/photos"
SETS = {
    "papaya, 1 MP": "papaya/*/*/m?0[2-7]0.jpg",
    "wheat, 0.1 MP": "wheat/images/*.png",
    "potted plant, 5 MP": "cards-and-pots/potted_side_white.jpg",
    "15 leaves, 16 MP": "cards-and-pots/card_detached_leaves.jpg",
}


def plantcv():
    from plantcv import plantcv as pcv

    def measure(path):
        image = pcv.readimage(str(path))[0]
        green = pcv.threshold.otsu(pcv.rgb2gray_lab(image, "a"), "dark")
        mask = pcv.fill(green, 50)
        pcv.analyze.size(image, mask)
        pcv.analyze.color(image, mask, colorspaces="all")
        pcv.outputs.clear()

    return measure


def leafscan():
    from leafscan.pipeline.jobs import Options
    from leafscan.pipeline.photo import PhotoJob

    return lambda path: PhotoJob(path).measure(Options()).scan.rows()


def time_one(tool, paths):
    import cv2

    cv2.setNumThreads(1)
    measure = {"plantcv": plantcv, "leafscan": leafscan}[tool]()
    measure(paths[0])
    rounds = []
    for _ in range(3):
        start = time.process_time()
        for path in paths:
            measure(path)
        rounds.append((time.process_time() - start) / len(paths))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([statistics.median(rounds), peak_mb]))


def main(peer, photos=PHOTOS):
    for name, pattern in SETS.items():
        paths = sorted(Path(photos).glob(pattern))[:20]
        (ours, our_mb), (theirs, their_mb) = (
            json.loads(subprocess.check_output([python, __file__, "--time", tool, *paths]))
            for python, tool in ((sys.executable, "leafscan"), (peer, "plantcv"))
        )
        print(
            f"{name}: leafscan {ours * 1000:.0f} ms and {our_mb:.0f} MB, PlantCV "
            f"{theirs * 1000:.0f} ms and {their_mb:.0f} MB: {theirs / ours:.1f} times faster"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--time":
        time_one(sys.argv[2], [Path(word) for word in sys.argv[3:]])
    else:
        main(*sys.argv[1:])
