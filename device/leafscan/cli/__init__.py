"""The command line. Each public module here is one command, with `add_arguments` and `run`.

Command modules import the heavy packages inside `run`, so that help answers at once.
"""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from leafscan.cli._shared import say
from leafscan.errors import LeafscanError, UsageError


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leafscan", description="Measure leaves from captures, photos and spectra."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    for name in [chosen] if chosen in names else names:
        module = import_module(f"{__name__}.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 some input failed, 2 wrong usage."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = _parser(words[0] if words else "").parse_args(words)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LeafscanError, OSError) as error:
        say(f"leafscan: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    return status
