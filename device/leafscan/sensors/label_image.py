"""An image in which the user has drawn the regions to measure."""

from pathlib import Path

import numpy as np
from PIL import Image

from leafscan.errors import InputError
from leafscan.sensors.envi.cube import DATA_SUFFIXES, open_cube

MAX_REGIONS = 20_000
_HIGHEST = 65_535  # what a mask's PNG can hold
_REMEDY = "Give each region its own whole number or colour on 0 or black, as PNG, TIFF or ENVI."


def read_label_image(path: Path, shape: tuple[int, int]) -> tuple[np.ndarray, bool]:
    """The region of each pixel, 0 for none, and whether the numbers are the user's own.

    They are not where the regions are told apart by colour.
    """
    values = _pixels(path, shape)
    numbered = values.ndim == 2
    if not numbered:
        values, numbered = _colours(values)
    values = np.where(values > 0, values, 0)  # a GIS marks no data as negative, or as NaN
    found = np.unique(values[values > 0])
    if not 0 < found.size <= MAX_REGIONS:
        raise InputError(
            f"{path.name} has {found.size} regions, and needs 1 to {MAX_REGIONS:,}", _REMEDY
        )
    if not numbered:
        for line in values:
            line[:] = np.searchsorted(found, line, side="right")
    elif found[-1] > _HIGHEST or (found % 1).any():
        raise InputError(f"{path.name} holds fractions, or numbers above {_HIGHEST}", _REMEDY)
    return values.astype(np.uint16), numbered


def _colours(rgba: np.ndarray) -> tuple[np.ndarray, bool]:
    """One number for each colour, 0 where it is transparent, and whether all are greys."""
    red, green, blue, alpha = np.moveaxis(rgba, -1, 0)
    if ((red == green) & (red == blue) | (alpha == 0)).all():
        return red * (alpha > 0), True
    packed = rgba.view("<u4")[..., 0] & 0xFFFFFF
    packed[alpha == 0] = 0
    return packed, False


def _pixels(path: Path, shape: tuple[int, int]) -> np.ndarray:
    def check_size(rows: int, columns: int) -> None:
        if (rows, columns) != shape:
            raise InputError(
                f"The label image {path.name} is {columns} x {rows} px, and the cube is "
                f"{shape[1]} x {shape[0]}",
                "Draw the regions at the cube's own size, with its lines running down.",
            )

    if path.suffix.lower() in (".hdr", *DATA_SUFFIXES):
        cube = open_cube(path)
        check_size(cube.lines, cube.columns)
        if cube.bands > 1:
            raise InputError(f"{path.name} has {cube.bands} bands, and needs one", _REMEDY)
        values = cube.read(0, cube.lines)[:, 0]
        return np.where(values == cube.header.number("data ignore value"), 0, values)
    try:
        with Image.open(path, formats=("PNG", "TIFF", "BMP", "GIF")) as image:
            check_size(image.height, image.width)
            return np.asarray(image.convert("RGBA") if len(image.getbands()) > 1 else image)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the label image {path} ({error})", _REMEDY) from error
