"""Measure the calibration panel in a capture, band by band."""

import argparse

from leafscan.cli._scan_options import add_panel_options, existing
from leafscan.cli._shared import add_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=existing, metavar="PATH", help="a band file, or its folder")
    add_panel_options(parser)
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.api import panel
    from leafscan.records.tables import write_rows

    rows = panel(
        args.path,
        panel_reflectance=args.panel_reflectance,
        panel_region=args.panel_region,
        flat=args.flat,
    )
    write_rows(rows, args.format, args.out)
    return 0
