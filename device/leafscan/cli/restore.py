"""Go back to the models or the plot list that the scanner had before the last change."""

import argparse

from leafscan.cli._shared import add_data, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=("models", "plots"))
    add_data(parser)


def run(args: argparse.Namespace) -> int:
    from leafscan.records.log import Log
    from leafscan.service.sync_models import active_models, restore_models, restore_plot_list

    with Log(args.data, create=False) as log:
        if args.what == "models":
            restore_models(log)
            names = ", ".join(path.name for path in active_models(log))
            say(f"In use: {names or 'the configured models'}.")
        else:
            restore_plot_list(log)
            plots = log.plot_list()
            say(f"In use: {plots.name if plots else 'no plot list'}.")
    return 0
