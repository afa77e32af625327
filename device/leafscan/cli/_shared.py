"""Options and messages that several commands share."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
ROW_FORMATS = ("table", "csv", "jsonl")


def say(message: object) -> None:
    print(message, file=sys.stderr, flush=True)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_output(parser: argparse.ArgumentParser, formats: Sequence[str] = ROW_FORMATS) -> None:
    parser.add_argument(
        "--format", choices=formats, help="default: by the ending of --out, or else table"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        default=Path(os.environ.get("LEAFSCAN_DATA") or Path.home() / "leafscan-data"),
        help="the folder of the log (default: $LEAFSCAN_DATA, or ~/leafscan-data)",
    )


def add_models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="an ONNX model from `leafscan train`; repeat for several (default: the SPAD model)",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser.add_argument(
        "--jobs", type=positive_int, default=cores or 1, metavar="N", help="default: all cores"
    )


def with_progress(items: Iterable[T], total: int | None, unit: str) -> Iterable[T]:
    """A bar on standard error once the work has taken two seconds."""
    from tqdm import tqdm

    interval_s = 0.2 if sys.stderr.isatty() else 10
    bar: Iterable[T] = tqdm(items, total=total, unit=unit, delay=2, mininterval=interval_s)
    return bar
