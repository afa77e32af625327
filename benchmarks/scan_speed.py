"""A whole scan, from files to the committed row, beside micasense-imageprocessing on one core.

Usage: python benchmarks/scan_speed.py CAPTURES [--own-alignment] [--memory]

CAPTURES is the folder of real captures. --own-alignment also times the maker's library solving
the alignment itself, and --memory scans 1,000 captures. Linux only.
"""

import argparse
import gc
import itertools
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import replace
from pathlib import Path

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENCV_LOG_LEVEL": "OFF"}

import cv2  # noqa: E402
import exiftool  # noqa: E402
from micasense import capture, image, imageutils  # noqa: E402

from leafscan.pipeline.batch import scan_all  # noqa: E402
from leafscan.pipeline.inputs import find_inputs  # noqa: E402
from leafscan.pipeline.outputs import Outputs  # noqa: E402
from leafscan.pipeline.scanner import Scanner  # noqa: E402
from leafscan.predict.model import default_model  # noqa: E402
from leafscan.records.log import Log  # noqa: E402
from leafscan.runtime import keep_freed_memory  # noqa: E402
from leafscan.simulators.scene import render, tray  # noqa: E402

REAL = {
    "crop from a low flight": "rededge-m-field/IMG_0007_[1-5].tif",
    "panel on grass": "mx-dual-panel-on-grass/IMG_0000_[1-5].tif",
    "panel in the hand": "mx-panel-handheld/IMG_0005_[1-5].tif",
    "Dual, ten bands": "mx-dual-panel-on-grass/IMG_0000_*.tif",
}
COMMAND = [sys.executable, "-m", "leafscan", "scan", "--jobs", "1", "--format", "jsonl"]


def seconds(*works, rounds=15):
    """The median for each. They take turns, since a shared machine's speed drifts."""
    times = [
        [timeit.timeit(work, gc.enable, number=1) for work in works] for _ in range(rounds + 1)
    ]
    return [statistics.median(own[1:]) for own in zip(*times, strict=True)]


def link(files, folder, number):
    folder.mkdir(exist_ok=True)
    names = [folder / f"IMG_{number:04d}_{file.stem.split('_')[-1]}.tif" for file in files]
    for name, file in zip(names, files, strict=True):
        name.symlink_to(file.resolve())
    return names


def ours(folder, log, serial=itertools.count()):  # noqa: B008
    for done in scan_all(find_inputs([folder]), Scanner([default_model()]), Outputs(preview=True)):
        assert log.add_scan(replace(done.scan, id=f"scan{next(serial)}"), done.preview)


def theirs(files, tool, solve=False):
    shot = capture.Capture([image.Image(str(file), exiftool_obj=tool) for file in files])
    light = [1.0] * len(files)
    if solve:
        shot.compute_undistorted_reflectance(light)
        warps, _ = imageutils.align_capture(shot, multithreaded=False)
    else:
        warps = shot.get_warp_matrices()
    shot.create_aligned_capture(light, warps, "reflectance")


def whole_process(folder, scratch):
    """Seconds to the first row, and peak megabytes."""
    started = time.perf_counter()
    words = ["/usr/bin/time", "-f", "%M", *COMMAND, folder, "--data", tempfile.mkdtemp(dir=scratch)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        first = time.perf_counter() - started
        return first, int(process.communicate()[1].split()[-1]) / 1024


def main(args, scratch):
    cv2.setNumThreads(1)
    keep_freed_memory()
    logging.disable(logging.WARNING)
    sources = {name: sorted(args.captures.glob(pattern)) for name, pattern in REAL.items()}
    with Log(scratch / "log") as log, exiftool.ExifToolHelper() as tool:
        for number, (name, files) in enumerate(sources.items()):
            folder = scratch / str(number)
            files = link(files, folder, 0)
            mine, peer = seconds(lambda f=folder: ours(f, log), lambda f=files: theirs(f, tool))
            print(f"{name}: {1000 * mine:.0f} ms against {1000 * peer:.0f} ms, {peer / mine:.1f}x")
            if args.own_alignment and len(files) == 5:
                started = time.perf_counter()
                try:
                    theirs(files, tool, solve=True)
                except cv2.error:
                    print("  its own alignment did not converge")
                solved = time.perf_counter() - started
                print(f"  with its own alignment {solved:.1f} s, {solved / mine:.0f}x")
        leaves = render(replace(tray(77), light_sensor=1.0)).write(scratch / "tray", 0)
        (mine,) = seconds(lambda: ours(scratch / "tray", log))
        print(f"rendered tray of ten: {1000 * mine:.0f} ms")
    for folder, name in ((scratch / "tray", "tray"), (scratch / "3", "Dual")):
        first, peak = min(whole_process(folder, scratch) for _ in range(3))
        print(f"cold start, {name}: first row after {first:.2f} s, {peak:.0f} MB")
    for count in (100, 1000) if args.memory else ():
        for number, files in zip(
            range(count), itertools.cycle([sources["panel on grass"], leaves])
        ):
            link(files, scratch / f"many{count}", number)
        first, peak = whole_process(scratch / f"many{count}", scratch)
        print(f"{count} captures: first row after {first:.2f} s, {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path)
    parser.add_argument("--own-alignment", action="store_true")
    parser.add_argument("--memory", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
