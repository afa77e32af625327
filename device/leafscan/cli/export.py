"""Write the log as a table, a map layer, a Field Book file or a sheet for meter readings.

The table of leaves is also the training table: `leafscan train` takes it as it is.
"""

import argparse
from collections.abc import Iterable, Iterator
from functools import lru_cache

from leafscan.cli._selection import add_selection, selection_of
from leafscan.cli._shared import ROW_FORMATS, add_output, say, with_progress
from leafscan.errors import InputError, UsageError
from leafscan.results import Row

FORMATS = (*ROW_FORMATS, "xlsx", "geojson", "fieldbook-database", "fieldbook-table", "sheet")
_ON_SCREEN = (
    "scan_number",
    "scan",
    "day",
    "time",
    "source",
    "region",
    "plot",
    "plant",
    "scans",
    "regions",
    "left_out",
)
_ALSO_ON_SCREEN = (
    "r475",
    "r560",
    "r668",
    "r717",
    "r840",
    "r842",
    "ndvi",
    "ndre",
    "calibration",
    "flags",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, FORMATS)
    parser.add_argument(
        "--by", choices=("leaf", "scan", "plant", "plot"), help="what a row is (default: leaf)"
    )
    parser.add_argument(
        "--keep-doubtful", action="store_true", help="let doubtful leaves into means and Field Book"
    )
    parser.add_argument(
        "--trait",
        action="append",
        default=[],
        metavar="COLUMN",
        help="what Field Book gets (default: all predicted and measured values), "
        "or what the sheet asks for (default: spad)",
    )
    add_selection(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.records import fieldbook, geojson
    from leafscan.records.log import Log
    from leafscan.records.sheet import write_sheet
    from leafscan.records.summaries import level_rows
    from leafscan.records.table_writer import output, write_rows

    ending = args.out.suffix.lower() if args.out else ""
    format = args.format or {".geojson": "geojson", ".json": "jsonl"}.get(ending)
    level = args.by or ("plot" if format == "fieldbook-table" else "leaf")
    if format == "fieldbook-table" and level != "plot":
        raise UsageError("Field Book's table has one row a plot", "Leave out --by.")
    selection = selection_of(args)
    with Log(args.data, create=False) as log:
        if args.out and args.out.resolve() == log.store.path.resolve():
            raise UsageError(f"{args.out} is the log itself", "Give --out another name.")
        if not (total := log.count_scans(selection)):
            if log.count_scans():  # a slip in a name must not empty an earlier export
                raise InputError("No scan in the log matches", "Check --day, --plot and --series.")
            say("The log has no scans.")
        if format == "sheet" and args.out and args.out.exists():
            raise UsageError(
                f"{args.out} exists, and may hold readings", "Give --out another name."
            )
        needs = "plot" if (format or "").startswith("fieldbook") else level
        if needs in ("plant", "plot") and (lacking := total - log.count_scans(selection, needs)):
            say(f"Scans left out for having no {needs}: {lacking}. See `leafscan plots assign`.")
        rows: Iterable[Row] = level_rows(log, level, selection, args.keep_doubtful)
        rows = with_progress(rows, None, " rows") if args.out else rows
        if format == "sheet":
            write_sheet(log, selection, level, (args.trait or ["spad"])[0], args.out)
        elif format == "geojson":
            with output(args.out) as stream:
                geojson.write_geojson(stream, geojson.with_plot_positions(rows, log.plot_list()))
        elif format == "fieldbook-database":
            rows = _having(rows, args.trait)
            write_rows(
                fieldbook.database_rows(log, rows, args.trait, args.keep_doubtful), "csv", args.out
            )
        elif format == "fieldbook-table":
            write_rows(
                fieldbook.table_rows(log, _having(rows, args.trait), args.trait), "csv", args.out
            )
        elif format == "table" or not (format or args.out):
            if level in ("leaf", "scan"):  # the number that `plots assign` and `readings` take
                number = lru_cache(1)(log.scan_number)
                rows = ({"scan_number": number(row["scan"]), **row} for row in rows)
            write_rows(map(_for_screen, rows), "table", args.out)
        else:
            write_rows(rows, format or ("jsonl" if ending == ".jsonl" else "csv"), args.out)
    return 0


def _having(rows: Iterable[Row], columns: list[str]) -> Iterator[Row]:
    unseen = set(columns)
    for row in rows:
        unseen.difference_update(row if unseen else ())
        yield row
    if unseen:
        raise UsageError(f"No row has {min(unseen)!r}", "Give --trait a column of the CSV export.")


def _for_screen(row: Row) -> Row:
    """The columns that fit a terminal. Every other format has them all."""
    names = _screen_columns(tuple(row))
    return {name: row[name] for name in names if row[name] is not None or name not in _ON_SCREEN}


@lru_cache
def _screen_columns(names: tuple[str, ...]) -> list[str]:
    return [
        name
        for name in names
        if name in (*_ON_SCREEN, *_ALSO_ON_SCREEN)
        or name.endswith(("_pred", "_low", "_high", "_probability", "_status", "_pred_sd"))
        or f"{name}_readings" in names
    ]
