"""Measure and predict each leaf in captures, photos, cubes or spectra, and log the scans."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from leafscan.cli._scan_options import add_panel_options, existing
from leafscan.cli._shared import add_data, add_jobs, add_models, add_output, say, with_progress
from leafscan.errors import UsageError
from leafscan.results import Row

_IN_TABLE = re.compile(
    r"source|region|.*_(pred|low|high|probability|status)|r(475|560|668|717|84[02])"
    r"|ndvi|ndre|dgci|distance_m|area_cm2|cover|calibration|flags"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="a folder, a file, or one band file"
    )
    add_models(parser)
    parser.add_argument(
        "--regions",
        choices=("leaves", "canopy", "held"),
        default="leaves",
        help="a row for each leaf (default), for all foliage, or for the one leaf held up",
    )
    light = parser.add_argument_group("calibration")
    light.add_argument("--panel", type=existing, metavar="PATH", help="shows the panel or card")
    add_panel_options(light)
    other = parser.add_argument_group("photos and cubes")
    other.add_argument("--segmentation", choices=("auto", "wheat", "agarwood"), default="auto")
    other.add_argument("--white", type=existing, metavar="FILE", help="a cube's white reference")
    other.add_argument("--dark", type=existing, metavar="FILE", help="a cube's dark reference")
    other.add_argument("--label-image", type=existing, metavar="FILE", help="a cube's regions")
    parser.add_argument("--stacks", type=Path, metavar="DIR", help="write aligned float32 TIFFs")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="write label PNGs")
    parser.add_argument("--overlays", type=Path, metavar="DIR", help="write pictures and maps")
    add_data(parser)
    parser.add_argument("--series", help="the series that a correction applies to (default: day)")
    parser.add_argument("--crop", help="the crop that a correction applies to")
    add_jobs(parser)
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.pipeline.batch import scan_all
    from leafscan.pipeline.inputs import find_inputs
    from leafscan.pipeline.jobs import Failure, Options
    from leafscan.pipeline.outputs import Outputs
    from leafscan.pipeline.scanner import Scanner
    from leafscan.predict.model import default_model, load_model
    from leafscan.records.log import Log
    from leafscan.records.tables import write_rows
    from leafscan.runtime import keep_freed_memory

    keep_freed_memory()
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    scanner = Scanner([load_model(path) for path in args.model] or [default_model()], options)
    outputs = Outputs(args.stacks, args.masks, args.overlays, preview=True)
    left_out = [args.data, args.label_image, args.stacks, args.masks, args.overlays]
    inputs = find_inputs(args.paths, left_out)
    folders = {photo.parent.resolve() for photo in inputs.files.get("photo", ())}
    if args.masks and args.masks.resolve() in folders:
        raise UsageError("A mask could overwrite its photo", "Give --masks a folder of its own.")
    place = {name: getattr(args, name) for name in ("series", "crop") if getattr(args, name)}
    failed: list[Path] = []
    logged, said = [], set()

    def tell(source: Path, message: object) -> None:
        text = str(message)
        if text not in said or source in failed[-1:]:
            said.add(text)
            say(text if str(source.parent / source.stem[:-2]) in text else f"{source}: {text}")

    def rows(log: Log) -> Iterator[Row]:
        outcomes = scan_all(inputs, scanner, outputs, args.jobs)
        for outcome in with_progress(outcomes, inputs.count(), "input"):
            if isinstance(outcome, Failure):
                failed.append(outcome.source)
                tell(outcome.source, outcome.error)
                continue
            logged.append(log.add_scan(outcome.scan, outcome.preview, **place))
            notes = [*outcome.messages, *outcome.unsuited]
            if outcome.unsuited and not args.model and outcome.scan.sensor == "photo":
                notes[-1] = _NO_PHOTO_MODEL
            for note in notes:
                tell(outcome.source, note)
            if outcome.failure or (outcome.unsuited and args.model):
                failed.append(outcome.source)
            if outcome.failure:
                tell(outcome.source, outcome.failure)
            yield from map(_brief, outcome.rows) if as_table else outcome.rows

    as_table = args.format == "table" or not (args.format or args.out)
    with Log(args.data) as log:
        write_rows(rows(log), args.format, args.out)
    say(f"{len(logged)} scanned, {len(failed)} failed; {sum(logged)} new in the log in {args.data}")
    return 1 if failed else 0


_NO_PHOTO_MODEL = (
    "No model for photos ships, since one holds only for its own camera, light and background. "
    "The rows hold the features: train a model on them with "
    "`leafscan train PHOTOS --labels READINGS.csv --target spad --out mine.onnx`."
)


def _brief(row: Row) -> Row:
    """The columns that fit a screen."""
    return {name: cell for name, cell in row.items() if _IN_TABLE.fullmatch(name)}
