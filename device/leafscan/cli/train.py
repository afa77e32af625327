"""Fit a model to a table of leaves and readings, score it on held-out rows, and write a report.

Beside MODEL.onnx go MODEL.html, MODEL-held-out.csv and the folder MODEL-figures.
"""

import argparse
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from leafscan.cli._scan_options import add_panel_options, existing
from leafscan.cli._shared import ROW_FORMATS, add_jobs, positive_int, say, with_progress
from leafscan.errors import StorageError, UsageError

_EXTRA = ("jinja2", "matplotlib", "onnx", "skl2onnx", "sklearn")
_CALIBRATION = ("panel", "panel_reflectance", "panel_region", "flat", "white", "dark")


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not like species=holly")
    return column.strip(), value.strip()


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "table",
        type=Path,
        metavar="TABLE",
        help="a CSV or Excel file, or a folder of captures, photos or spectra",
    )
    add("--target", required=True, metavar="COLUMN", help="what to predict: numbers or classes")
    add("--out", required=True, type=Path, metavar="MODEL.onnx", help="the model to write")
    add(
        "--labels",
        type=Path,
        metavar="TABLE",
        help="readings by scan and leaf, file, plant or plot",
    )
    add("--group", metavar="COLUMN", help="hold these out whole (default: plot, plant or scan)")
    add("--sensor", metavar="NAME", help="resample spectra to a camera's bands, such as rededge")
    add("--recipe", metavar="NAME|FILE", help="default: compare a set that suits the table")
    add(
        "--inputs",
        type=lambda text: [name.strip() for name in text.split(",")],
        default=[],
        metavar="A,B,...",
        help="the columns to learn from (default: reflectance, or a photo's features)",
    )
    add(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="use only these rows; may be repeated",
    )
    add("--keep-doubtful", action="store_true", help="also learn from rows flagged as doubtful")
    add(
        "--healthy",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="a healthy range: the model also says low, fine or high",
    )
    add("--classes", action="store_true", help="the target's numbers are codes of classes")
    add("--min-class-rows", type=positive_int, metavar="N", help="leave out smaller classes")
    add("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    add("--format", choices=ROW_FORMATS, help="of the summary row (default: table)")
    add_jobs(parser)
    folder = parser.add_argument_group("scanning a folder, as in `leafscan scan`")
    add = folder.add_argument
    add("--regions", choices=("leaves", "canopy", "held"), help="the model keeps this for photos")
    add("--panel", type=existing, metavar="PATH", help="shows the panel or card")
    add_panel_options(folder)
    add("--white", type=existing, metavar="FILE", help="a cube's white reference")
    add("--dark", type=existing, metavar="FILE", help="a cube's dark reference")


def run(args: argparse.Namespace) -> int:
    _check_usage(args)
    from leafscan.files import write_durably
    from leafscan.records.tables import read_table, write_rows
    from leafscan_training.dataset_loading import load_dataset
    from leafscan_training.labels_sheet import with_one_header
    from leafscan_training.labels_target import read_target
    from leafscan_training.recipe import load_recipe
    from leafscan_training.train import train

    recipe = load_recipe(args.recipe) if args.recipe else None
    table, failures, scan = args.table, 0, {}
    if table.is_dir():
        from leafscan.cli._folder_table import scan_folder

        sheet = with_one_header(read_table(args.labels))
        read_target(sheet, args.target, args.classes, [])  # before the long scan
        scan = {name: str(value) for name, value in recipe.scan.items()} if recipe else {}
        scan |= {"regions": args.regions} if args.regions else {}
        calibration = {name: getattr(args, name) for name in _CALIBRATION}
        table, failures = scan_folder(table, scan, args.jobs, **calibration)
    dataset = load_dataset(
        table,
        args.target,
        labels=args.labels,
        group=args.group or (recipe.group if recipe else None),
        sensor=args.sensor or (recipe.sensor if recipe else None),
        inputs=args.inputs,
        where=args.where,
        min_class_rows=args.min_class_rows,
        as_classes=args.classes,
        keep_doubtful=args.keep_doubtful,
    )
    if args.healthy and dataset.is_class:
        raise UsageError(f"{args.target!r} holds classes, so it cannot have a --healthy range")
    for note in dataset.notes:
        say(note)
    held = f", holding out each {dataset.group_by} whole" if dataset.group_by else ""
    say(f"Training on {len(dataset)} rows of {len(dataset.source.names)} measurements{held}.")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(args.out.parent, os.W_OK):
        raise StorageError(f"Cannot write in {args.out.parent}", "Choose another --out.")
    outcome = train(
        replace(dataset, scan=scan),
        recipe,
        seed=args.seed,
        jobs=args.jobs,
        healthy_range=tuple(args.healthy) if args.healthy else None,
        progress=with_progress,
    )
    write_durably(args.out, outcome.content)

    from leafscan_training.report import write_report
    from leafscan_training.report.summary import summary_row, verdict

    report = write_report(dataset, outcome, args.out, _command(args))
    for note in (*outcome.notes, verdict(dataset, outcome)):
        say(note)
    say(f"Wrote {args.out} and its report, {report}")
    write_rows([summary_row(dataset, outcome)], args.format)
    return 1 if failures else 0


def _check_usage(args: argparse.Namespace) -> None:
    """Before the slow imports, so that a slip is answered at once."""
    from importlib.util import find_spec

    if missing := [name for name in _EXTRA if name not in sys.modules and not find_spec(name)]:
        raise UsageError(
            f"Training needs {', '.join(missing)}, which the device package leaves out",
            "Run pip install '.[training]' in the folder that leafscan was cloned to.",
        )
    if args.out.suffix.lower() != ".onnx" or args.out.is_dir():
        raise UsageError(f"--out {args.out} is not a model's name", "Give it one like mine.onnx.")
    if args.table.is_dir() and not args.labels:
        raise UsageError(f"{args.table} is a folder", "Name its sheet of readings with --labels.")
    given = [name for name in ("regions", *_CALIBRATION) if getattr(args, name) is not None]
    if given and args.table.is_file():
        raise UsageError(
            f"{_option(given[0])} is for scanning a folder, and {args.table} is a table",
            "Give it to `leafscan scan`, or train on the folder.",
        )
    if args.healthy and not -1e300 < args.healthy[0] < args.healthy[1] < 1e300:
        raise UsageError("--healthy takes the low end and then the high end, such as 50 65")


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _command(args: argparse.Namespace) -> str:
    """The command that gives this model again."""
    words = ["leafscan", "train", args.table]
    plain = ("target", "out", "labels", "group", "sensor", "recipe", "min_class_rows", "seed")
    for name in (*plain, "regions", *_CALIBRATION):
        if isinstance(value := getattr(args, name), tuple):
            value = ",".join(f"{v[0]:g}={v[1]}" if isinstance(v, tuple) else str(v) for v in value)
        if value is not None:
            words += [_option(name), value]
    words += ["--inputs", ",".join(args.inputs)] if args.inputs else []
    words += ["--healthy", *args.healthy] if args.healthy else []
    words += [word for pair in args.where for word in ("--where", "=".join(pair))]
    words += ["--keep-doubtful"] * args.keep_doubtful + ["--classes"] * args.classes
    return shlex.join(map(str, words))
