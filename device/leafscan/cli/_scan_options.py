"""The options that say how an input is calibrated."""

import argparse
from pathlib import Path


def reflectance(text: str) -> float | tuple[tuple[float, float], ...]:
    try:
        if "=" in text:
            pairs = tuple(
                (float(nm), float(r)) for nm, r in (p.split("=") for p in text.split(","))
            )
        else:
            pairs = ((0.0, float(text)),)
    except ValueError:
        raise argparse.ArgumentTypeError(
            "give one value such as 0.5, or name each band's wavelength, as in 717=0.67,842=0.61"
        ) from None
    return pairs if "=" in text else pairs[0][1]


def region(text: str) -> tuple[int, ...]:
    parts = text.replace(" ", "").split(",")
    if len(parts) != 4 or not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError("give LEFT,TOP,WIDTH,HEIGHT in pixels, as in 80,90,60,60")
    return tuple(map(int, parts))


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text)


def add_panel_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--panel-reflectance",
        type=reflectance,
        metavar="R|NM=R,...",
        help="of a plain card, or of a panel whose QR code does not give it",
    )
    parser.add_argument(
        "--panel-region",
        type=region,
        metavar="LEFT,TOP,WIDTH,HEIGHT",
        help="where a plain card is, if it is not found",
    )
    parser.add_argument(
        "--flat",
        type=existing,
        metavar="PATH",
        help="a capture of a plain sheet, to even the light",
    )
