"""Load or show the plot list, or give a range of scans to other plots."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from leafscan.cli._shared import add_data, add_output, say
from leafscan.errors import InputError, UsageError

if TYPE_CHECKING:
    from leafscan.records.log import Log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="show the plots, with how many scans each has")
    add_output(listing)
    load = actions.add_parser("load", help="make a CSV or Excel file the plot list")
    load.add_argument("table", type=Path)
    load.add_argument("--id-column", metavar="COLUMN", help="default: plot_id, plot, id, ...")
    load.add_argument(
        "--series", action="append", default=[], help="let it describe this series' old scans too"
    )
    assign = actions.add_parser("assign", help="change where a range of scans belongs")
    assign.add_argument(
        "first", metavar="FIRST", help="a scan's id, its number as `export` shows, or `last`"
    )
    assign.add_argument("last", metavar="LAST", nargs="?", help="default: only FIRST")
    where = assign.add_mutually_exclusive_group()
    where.add_argument("--plot", help="give them all to this plot")
    where.add_argument("--shift", type=int, metavar="N", help="move each scan N plots on (or back)")
    for name in ("--plant", "--series", "--crop"):
        assign.add_argument(name, help=f"set their {name[2:]}")
    listing.add_argument("--serpentine", action="store_true", help="up a row, down the next")
    assign.add_argument(
        "--serpentine",
        action=argparse.BooleanOptionalAction,
        help="shift up a row and down the next (default: as the scanner was set)",
    )
    for action in (listing, load, assign):
        add_data(action)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log

    with Log(args.data, create=args.action == "load") as log:
        {"list": _list, "load": _load, "assign": _assign}[args.action](log, args)
    return 0


def _list(log: "Log", args: argparse.Namespace) -> None:
    from leafscan.records.tables import write_rows

    sql = "SELECT plot, count(*) FROM live_scans WHERE plot IS NOT NULL GROUP BY plot"
    counts = dict(log.store.query(sql))
    plots = log.plot_list()
    columns = {id: plots.by_id[id].columns for id in plots.walk(args.serpentine)} if plots else {}
    rows = (
        {"plot": id, **columns.get(id, {})} | {"plot": id, "scans": counts.get(id, 0)}
        for id in {**columns, **counts}
    )
    write_rows(rows, args.format, args.out)


def _load(log: "Log", args: argparse.Namespace) -> None:
    from leafscan.records.plot_reader import read_plot_list
    from leafscan.records.selection import Selection

    plots = read_plot_list(args.table, args.id_column)
    with log.transaction():
        log.set_plot_list(plots)
        if args.series:
            scans = log.scans(Selection(series=tuple(args.series)))
            log.place_scans([logged.scan.id for logged in scans], plot_list=plots.key)
    say(f"Loaded {len(plots.plots)} plots, named by the column {plots.id_column!r}.")


def _assign(log: "Log", args: argparse.Namespace) -> None:
    from leafscan.records.assignment import assign_range

    names = ("plot", "plant", "series", "crop")
    changes = {name: getattr(args, name) for name in names if getattr(args, name)}
    if not changes and not args.shift:
        raise UsageError("Nothing to change", "Give --plot, --shift, --plant, --series or --crop.")
    first, last = log.find_scan(args.first), log.find_scan(args.last or args.first)
    if first.scanner != last.scanner:
        raise InputError("These scans come from two scanners", "Give a range of one scanner.")
    plots = assign_range(log, first, last, args.shift or 0, args.serpentine, **changes)
    moves = [f"{old or 'no plot'} to {new}" for old, new in dict.fromkeys(plots) if old != new]
    shown = moves if len(moves) <= 4 else [*moves[:2], "...", moves[-1]]
    say(f"Scans changed: {len(plots)}" + (f" ({', '.join(shown)})." if moves else "."))
