"""Show what a meter sends, and which values leafscan would take from it.

No protocol is published for the SPAD-502, so try settings until the text is readable, then put
them under [meter] in the configuration. Stop the leafscan service first.
"""

import argparse
import codecs
import time

from leafscan.cli._shared import positive_int, say
from leafscan.errors import DeviceError, UsageError


def _escaped(text: str) -> str:
    return codecs.decode(text, "unicode_escape")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("port", help="such as /dev/ttyUSB0")
    parser.add_argument("--kind", choices=("line", "multispeq"))
    parser.add_argument("--baud", type=positive_int, help="default: 9600, or 115200 for multispeq")
    parser.add_argument("--data-bits", type=int, choices=(5, 6, 7, 8), help="default: 8")
    parser.add_argument("--parity", choices=("none", "even", "odd"), help="default: none")
    parser.add_argument("--stop-bits", type=int, choices=(1, 2), help="default: 1")
    parser.add_argument("--terminator", type=_escaped, help=r"what ends a line (default: \r or \n)")
    parser.add_argument("--pattern", help="a regular expression, with the value in brackets")
    parser.add_argument("--request", type=_escaped, help=r"text that asks for a reading: '?\r'")
    parser.add_argument("--seconds", type=positive_int, default=60, help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    from contextlib import closing, suppress

    from leafscan.hardware.meters import Heard, Meter, MeterSettings

    given = {name: getattr(arguments, name, None) for name in MeterSettings.__struct_fields__}
    try:
        settings = MeterSettings(**{name: v for name, v in given.items() if v is not None})
    except ValueError as error:
        raise UsageError(str(error)) from error
    values = []

    def show(heard: Heard) -> None:
        meaning = f"no value: {heard.why_not}" if heard.value is None else f"value {heard.value:g}"
        print(f"{heard.raw!r}  [{heard.raw.hex(' ')}]  {meaning}", flush=True)
        values.append(heard.value)

    with closing(Meter(settings, show)) as meter, suppress(KeyboardInterrupt):
        if meter.problem:
            raise DeviceError(meter.problem)
        say(f"Listening for {arguments.seconds} s. Take a few readings; Ctrl-C ends it.")
        for second in range(arguments.seconds):
            if meter.can_be_asked and second % 3 == 0:
                with suppress(DeviceError):
                    meter.ask()
            time.sleep(1)
    if not values:
        say("Nothing came. Try a null-modem adapter. Some meters only send their memory on demand.")
    elif not any(values):
        say("No value was found. Garbled text needs another --baud; clear text, a --pattern.")
    return 0 if any(values) else 1
