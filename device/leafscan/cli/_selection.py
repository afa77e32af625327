"""The options that choose scans from the log."""

import argparse
from typing import TYPE_CHECKING

from leafscan.cli._shared import add_data
from leafscan.errors import InputError, UsageError

if TYPE_CHECKING:
    from leafscan.records.selection import Selection


def add_selection(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    group = parser.add_argument_group("which scans (each may be repeated; default: all)")
    group.add_argument("--day", action="append", default=[], help="2026-06-15 or today, local time")
    group.add_argument("--plot", action="append", default=[])
    group.add_argument("--series", action="append", default=[])


def selection_of(args: argparse.Namespace) -> "Selection":
    from leafscan.records.reading_import import parse_day
    from leafscan.records.selection import Selection

    try:
        days = tuple(map(parse_day, args.day))
    except InputError as error:
        raise UsageError(error.cause, error.remedy) from None
    return Selection(days=days, plots=tuple(args.plot), series=tuple(args.series))
