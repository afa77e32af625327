"""Write the field report: maps, plots and treatments, time, the meter, and scans to distrust."""

import argparse
from pathlib import Path

from leafscan.cli._selection import add_selection, selection_of
from leafscan.cli._shared import say, with_progress
from leafscan.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("report.html"), metavar="FILE", help="default: report.html"
    )
    parser.add_argument(
        "--treatment",
        metavar="COLUMN",
        help="the plot list's column to compare by (default: treatment, variety, ...)",
    )
    add_selection(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log
    from leafscan.records.report.digest import Digest
    from leafscan.records.report.page import render
    from leafscan.records.rows import RowMaker
    from leafscan.records.table_writer import output

    selection = selection_of(args)
    with Log(args.data, create=False) as log:
        if not (total := log.count_scans(selection)):
            raise InputError("No scan in the log matches", "Check --data, --day and --plot.")
        digest = Digest(RowMaker(log), with_progress(log.scans(selection), total, " scans"))
    with output(args.out) as stream:
        stream.writelines(part.encode() for part in render(digest, args.treatment))
    say(f"Wrote {args.out}.")
    return 0
