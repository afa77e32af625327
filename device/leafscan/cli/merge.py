"""Merge synced cards, or other logs, into one log. What it already has is not added again."""

import argparse
from pathlib import Path

from leafscan.cli._shared import add_data, say, with_progress
from leafscan.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="a card, a copy of one, or a log's folder",
    )
    add_data(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log
    from leafscan.records.merge import find_sources, merge

    sources, problems = [], []
    for path in args.paths:
        try:
            sources += find_sources(path)
        except InputError as error:
            problems.append(str(error))
    if sources:
        with Log(args.data) as log:
            before = log.count_scans()
            merged = merge(log, with_progress(sources, len(sources), " files"))
            total = log.count_scans()
        problems += merged.problems
        say(
            f"Merged {max(0, total - before)} scans and {merged.added['reading']} readings. "
            f"The log in {args.data} has {total} scans."
        )
        if merged.missing_pictures:
            say(f"{merged.missing_pictures} overlays were not on the card.")
    for problem in problems:
        say(problem)
    return 1 if problems else 0
