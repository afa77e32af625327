"""List, type, import, move or undo meter readings.

From three paired readings on, they correct the predictions of their series.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from leafscan.cli._shared import add_data, add_output, positive_int, say

if TYPE_CHECKING:
    from leafscan.records.log import Log

_OWNER = ("scan", "region", "plant", "plot", "series", "day")


def number(text: str) -> float:
    return float(text.replace(",", "."))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="show the readings and what each belongs to")
    listing.add_argument("--unpaired", action="store_true", help="only those that wait")
    add_output(listing)
    add = actions.add_parser("add", help="type readings of one leaf, plant or plot")
    add.add_argument("values", type=number, nargs="+", metavar="VALUE")
    table = actions.add_parser("import", help="take readings from a filled sheet or other table")
    table.add_argument("table", type=Path)
    move = actions.add_parser("move", help="give readings to another leaf, plant or plot")
    undo = actions.add_parser("undo", help="take readings out of exports and corrections")
    for action in (move, undo):
        action.add_argument("ids", type=positive_int, nargs="+", metavar="READING")
    for action in (add, table):
        action.add_argument("--target", default="spad", help="what was measured (default: spad)")
    for action in (add, move):
        action.add_argument("--scan", help="its id or number, or `last`")
        action.add_argument("--leaf", "--region", dest="region", help="its number on the overlay")
        action.add_argument("--plant")
        action.add_argument("--plot")
    for action in (add, move, table):
        action.add_argument("--series", help="which visit to a plant or plot, if it had several")
        action.add_argument("--day", help="the same, by its day")
    for action in (listing, add, table, move, undo):
        add_data(action)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log
    from leafscan.records.reading_import import Owners, import_readings
    from leafscan.records.tables import read_table

    names = {name: getattr(args, name, None) for name in _OWNER}
    with Log(args.data, create=False) as log:
        if args.action == "list":
            _list(log, args)
            return 0
        before = log.store.value("SELECT max(seq) FROM entries") or 0
        with log.transaction():
            if args.action == "import":
                tally = import_readings(log, read_table(args.table), args.target, **names)
                done = "{added} readings added, {changed} changed, {known} known.".format_map(tally)
                if tally["exported"]:
                    done += f" Rows left out, as they show logged readings: {tally['exported']}."
            elif args.action == "add":
                owner = Owners(log).find(**names)
                ids = [
                    log.add_reading(args.target, v, source="typed", by="operator", **owner)
                    for v in args.values
                ]
                done = f"Added as reading {', '.join(map(str, ids))}."
            elif args.action == "move":
                owner = Owners(log).find(**names)
                if "scan" in owner:
                    del owner["time"]  # only a visit to a plant or plot is found by its time
                for id in args.ids:
                    log.move_reading(id, **owner)
                done = "Moved."
            else:
                for id in args.ids:
                    log.undo_reading(id)
                done = "Undone."
        say(done)
        sql = "SELECT DISTINCT key FROM entries WHERE seq > ? AND +kind = 'corrections'"
        for (series,) in log.store.query(sql, before):
            fits = [f"{found.target} by {found.fit}" for found in log.corrections(series)]
            say(f"Series {series} is corrected: {'; '.join(fits) or 'no longer'}.")
    return 0


def _list(log: "Log", args: argparse.Namespace) -> None:
    from leafscan.records.tables import write_rows

    shown = ("time", "target", "value", "scan", "region", "plant", "plot", "series", "source")
    rows = (
        {
            "reading": reading.id,
            **{name: getattr(reading, name) for name in shown},
            "paired": "yes" if reading.paired else "no",
            "raw": reading.raw.decode("ascii", "backslashreplace"),
        }
        for reading in log.readings(unpaired=args.unpaired)
    )
    write_rows(rows, args.format, args.out)
