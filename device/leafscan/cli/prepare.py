"""Prepare a card or stick, so that a scanner syncs with it.

Its results and settings stay. Models or a plot list that are replaced move to a folder `earlier`.
"""

import argparse
from pathlib import Path

from leafscan.cli._shared import say
from leafscan.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="DIR", help="where the card is mounted")
    parser.add_argument(
        "--raw", action=argparse.BooleanOptionalAction, help="ask for the raw frames too"
    )
    parser.add_argument(
        "--model", type=Path, action="append", default=[], metavar="FILE", help="for the scanner"
    )
    parser.add_argument("--plots", type=Path, metavar="FILE", help="a plot list for the scanner")
    parser.add_argument("--id-column", default="", metavar="COLUMN", help="of the plot list")


def run(args: argparse.Namespace) -> int:
    from msgspec.structs import replace

    from leafscan.records.parcels import fat_name
    from leafscan.records.plot_reader import read_plot_list
    from leafscan.service import sync_card
    from leafscan.service.sync_in import PLOT_SUFFIXES
    from leafscan.service.sync_models import MAX_BYTES, checked_model

    contents, told = {}, []
    for path in args.model:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is larger than the {MAX_BYTES / 1e6:g} MB that a scanner takes"
            )
        contents["models", f"{fat_name(path.stem)}.onnx"] = content = path.read_bytes()
        told.append(f"the model {checked_model(content, path.stem).name}")
    if args.plots:
        plots = read_plot_list(args.plots, args.id_column)
        told.append(f"{len(plots.plots)} plots named by the column {plots.id_column!r}")
        ending = ".xlsx" if args.plots.suffix.lower() == ".xlsx" else ".csv"
        contents["plots", fat_name(args.plots.stem) + ending] = args.plots.read_bytes()
    old_settings = sync_card.present_settings(args.card)
    new_list = bool(args.plots or args.id_column)
    settings = replace(
        old_settings,
        raw_frames=old_settings.raw_frames if args.raw is None else args.raw,
        plot_id_column=args.id_column if new_list else old_settings.plot_id_column,
        models_given=old_settings.models_given + bool(args.model),
        plots_given=old_settings.plots_given + new_list,
    )
    root = sync_card.prepare(args.card, settings)
    for (folder, name), content in contents.items():
        sync_card.write_verified(root / folder / name, content)
    for folder, suffixes in (("models", [".onnx"]), ("plots", PLOT_SUFFIXES)):
        given = [root / folder / name for where, name in contents if where == folder]
        for old in sync_card.files_in(root / folder, suffixes) if given else ():
            if not any(map(old.samefile, given)):
                old.replace(sync_card.folder(root, folder, "earlier") / old.name)
    told += ["a request for raw frames"] * settings.raw_frames
    say(f"Prepared {args.card}" + (f", with {', '.join(told)}." if told else "."))
    if not contents:
        say(f"Models go in {root / 'models'}, and a plot list in {root / 'plots'}.")
    return 0
