"""Predict logged scans again with a new model. The log keeps the earlier predictions too."""

import argparse
from collections import Counter

from leafscan.cli._selection import add_selection, selection_of
from leafscan.cli._shared import add_models, say, with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_models(parser)
    add_selection(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.predict.model import default_model, load_model
    from leafscan.records.log import Log
    from leafscan.records.repredict import repredict

    selection = selection_of(args)
    models = [load_model(path) for path in args.model] or [default_model()]
    with Log(args.data, create=False) as log:
        total = log.count_scans(selection)
        tally = Counter(with_progress(repredict(log, models, selection), total, " scans"))
    say(f"Scans with new predictions: {tally['new']}. Unchanged: {tally['unchanged']}.")
    if tally["unsuited"]:
        say(f"Left as they were, for lack of leaves or of the model's inputs: {tally['unsuited']}.")
    return 1 if total and tally["unsuited"] == total else 0
