"""What all figures share: their look, their way to SVG, and the groups that they tell apart."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

from leafscan.records.table import column_key, looks_numeric
from leafscan_training.dataset import Dataset

GREEN, GREY, ORANGE = "#1b7f5c", "#8a8f8c", "#d55e00"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = (GREEN, ORANGE, "#0072b2", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#b3a800")
PAGE_WIDTH = 180 / 25.4  # inches: both columns of a journal
_MOST_VECTOR_POINTS = 2000
_STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # text stays editable, and the viewer's fonts draw any script
    "svg.hashsalt": "leafscan",
    "text.parse_math": False,
}
_FACTORS = ("treatment", "group", "species", "cultivar", "variety", "genotype", "crop")
_BOOKKEEPING = ("flags", "scale", "calibration", "scanner", "source", "scan", "time", "date")


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    svg: bytes


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(count: int = 1, width: float = 4.6, height: float = 3.6) -> tuple[Figure, list[Any]]:
    """A figure of `count` panels, up to three in a row. Sizes are of one panel, in inches."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def drawn(figure: Figure, name: str, caption: str) -> Drawing:
    stream = BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return Drawing(name, caption, stream.getvalue())


def dots(axes: Any, x: np.ndarray, y: np.ndarray, colour: str = GREEN, **more: Any) -> None:
    many = len(x) > _MOST_VECTOR_POINTS
    size, alpha = (1.5, 0.25) if many else (3.5, 0.65)
    axes.plot(x, y, "o", color=colour, ms=size, mew=0, alpha=alpha, rasterized=many, **more)


def short(text: object, most: int = 28) -> str:
    """A user's text as a label. XML has no control characters, and a legend hides `_name`."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(text))
    text = text if len(text) <= most else text[: most - 1] + "…"
    return f" {text}" if text.startswith("_") else text


def with_unit(dataset: Dataset, words: str = "") -> str:
    unit = dataset.unit if dataset.unit.lower() != dataset.target.lower() else ""
    name = short(dataset.target if unit or not dataset.unit else dataset.unit)
    return f"{words} {name}".strip() + (f" ({unit})" if unit else "")


def factor(dataset: Dataset) -> tuple[str, dict[str, np.ndarray]]:
    """The column that best sorts the rows into a few kinds, and a mask for its largest kinds."""

    def rank(name: str) -> int:
        key = column_key(name)
        return (
            _FACTORS.index(key) if key in _FACTORS else len(_FACTORS) + (name != dataset.group_by)
        )

    for name in sorted(dataset.columns, key=rank):
        key, cells = column_key(name), dataset.columns[name]
        if key in _BOOKKEEPING or key.startswith(column_key(dataset.target)):
            continue
        kinds = [(kind, size) for kind, size in Counter(cells.tolist()).most_common() if kind]
        large = [kind for kind, size in kinds[: len(COLOURS) - 1] if size >= 5]
        named = key in _FACTORS or (len(kinds) < len(COLOURS) and not looks_numeric(cells[0]))
        if len(large) > 1 and named:
            return name, {kind: cells == kind for kind in sorted(large)}
    return "", {}
