"""Copy new results to a prepared card, and take models and a plot list from it.

A camera's own card is only read, to complete the triggers that wait for their images.
"""

import argparse
from pathlib import Path

from leafscan.cli._shared import add_data, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="DIR", help="where the card is mounted")
    parser.add_argument("--raw", action="store_true", help="copy the raw frames too")
    add_data(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log
    from leafscan.service.sync import sync

    with Log(args.data, create=False) as log:
        lines = sync(log, args.card, args.raw)
    for _, text in lines:
        say(text)
    return 0 if all(ok for ok, _ in lines) else 1
