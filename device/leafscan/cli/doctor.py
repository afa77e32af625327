"""Check the configuration, the disk, the models and each device, and say what to fix.

It takes no capture. Stop the leafscan service first, as that holds the serial ports.
"""

import argparse

from leafscan.cli._shared import add_data
from leafscan.cli.run import add_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_data(parser)


def run(arguments: argparse.Namespace) -> int:
    from leafscan.service.config import load_config
    from leafscan.service.doctor import examine

    failed = False
    for part, fine, words in examine(load_config(arguments.config), arguments.data):
        print(f"{'ok ' if fine else 'FIX'}  {part:<14} {words}", flush=True)
        failed |= not fine
    return int(failed)
