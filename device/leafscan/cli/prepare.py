"""Prepare a card or stick, so that a scanner syncs with it.

Results on it stay. Models or a plot list that new ones replace move to a folder `earlier`.
"""

import argparse
from pathlib import Path

from leafscan.cli._shared import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="DIR", help="where the card is mounted")
    parser.add_argument("--raw", action="store_true", help="ask for the raw frames too")
    parser.add_argument(
        "--model", type=Path, action="append", default=[], metavar="FILE", help="for the scanner"
    )
    parser.add_argument("--plots", type=Path, metavar="FILE", help="a plot list for the scanner")
    parser.add_argument("--id-column", default="", metavar="COLUMN", help="of the plot list")


def run(args: argparse.Namespace) -> int:
    from leafscan.records.parcels import fat_name
    from leafscan.records.plot_reader import read_plot_list
    from leafscan.service import sync_card
    from leafscan.service.sync_in import PLOT_SUFFIXES
    from leafscan.service.sync_models import checked_model

    contents = {}
    for path in args.model:
        contents["models", f"{fat_name(path.stem)}.onnx"] = content = path.read_bytes()
        checked_model(content, path.stem)
    if args.plots:
        read_plot_list(args.plots, args.id_column)
        ending = ".xlsx" if args.plots.suffix.lower() == ".xlsx" else ".csv"
        contents["plots", fat_name(args.plots.stem) + ending] = args.plots.read_bytes()
    root = sync_card.prepare(args.card, args.raw, args.id_column)
    for (folder, name), content in contents.items():
        sync_card.write_verified(root / folder / name, content)
    for folder, suffixes in (("models", [".onnx"]), ("plots", PLOT_SUFFIXES)):
        given = [root / folder / name for where, name in contents if where == folder]
        for old in sync_card.files_in(root / folder, suffixes) if given else ():
            if not any(map(old.samefile, given)):
                old.replace(sync_card.folder(root, folder, "earlier") / old.name)
    say(f"Prepared. Models go in {root / 'models'}, and a plot list in {root / 'plots'}.")
    return 0
