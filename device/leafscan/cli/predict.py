"""Predict from a table of bands, spectra or photo features.

The table's own columns are kept, apart from a spectrum's samples. Reflectance may be in
fractions or percent.
"""

import argparse
from pathlib import Path

from leafscan.cli._shared import add_models, add_output, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV or Excel file")
    add_models(parser)
    parser.add_argument(
        "--combine",
        metavar="COLUMN",
        help="average the rows that share this column first, such as the views of one `plant`; "
        "`folder` takes the folder of each row's source",
    )
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.cli._table_predictions import TablePredictions
    from leafscan.predict.model import default_model, load_model
    from leafscan.records.tables import read_table, write_rows

    models = [load_model(path) for path in args.model] or [default_model()]
    found = TablePredictions(read_table(args.table), models, args.combine)
    write_rows(found.rows(), args.format, args.out)
    for message in (*found.faults, *found.summary()):
        say(message)
    return 1 if found.faults else 0
