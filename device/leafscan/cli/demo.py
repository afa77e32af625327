"""Show the whole loop on simulated devices: panel, scans, readings, correction and export."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("leafscan-demo"),
        metavar="DIR",
        help="default: %(default)s",
    )


def run(arguments: argparse.Namespace) -> int:
    from leafscan.cli._demo import demonstrate

    demonstrate(arguments.out)
    return 0
