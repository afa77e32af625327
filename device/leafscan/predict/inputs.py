"""From named columns to a model's input, by the same functions in training and on the device.

Measured --source_matrix--> the source's numbers --model_inputs--> the graph's input
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from leafscan.errors import InputError, ModelError
from leafscan.measure.bands import (
    MATCH_NM,
    SENSORS,
    Band,
    band_name,
    is_spectrum,
    nearest_band,
    response_matrix,
    wavelength_of,
)
from leafscan.measure.indices import INDICES, compute_indices, five_bands
from leafscan.predict.model_file import Inputs, Source
from leafscan.results import Row

BRIGHTEST_FRACTION = 1.5
_UNKNOWN_WIDTH_NM = 10.0


def band_source(bands: Sequence[Band]) -> Source:
    centres, widths = zip(*sorted(bands), strict=True)
    return Source("bands", tuple(map(band_name, centres)), centres, widths)


def source_of(wavelengths: Sequence[float]) -> Source:
    """A spectrum, or a camera's bands. Those within 5 nm of a known band are that band."""
    if is_spectrum(wavelengths):
        grid = tuple(sorted(map(float, wavelengths)))
        return Source("spectrum", tuple(map(band_name, grid)), grid)
    bands = []
    for wavelength in sorted(wavelengths):
        near = [b for b in SENSORS["rededge-mx-dual"] if abs(b.centre_nm - wavelength) <= MATCH_NM]
        bands.append(near[0] if near else Band(wavelength, _UNKNOWN_WIDTH_NM))
    return band_source(list(set(bands)))


def reflectance_columns(columns: Sequence[str]) -> dict[str, float]:
    """The columns that are headed by a wavelength, by rising wavelength."""
    found = {column: nm for column in columns if (nm := wavelength_of(column)) is not None}
    return dict(sorted(found.items(), key=lambda item: item[1]))


def as_fractions(reflectance: np.ndarray) -> np.ndarray:
    """Divide by 100 each row in which over a quarter of the values are too high for a fraction.

    Row by row, so that a leaf's result never depends on its neighbours in the table.
    """
    too_high = (reflectance > BRIGHTEST_FRACTION).sum(axis=1)
    in_percent = 4 * too_high > np.isfinite(reflectance).sum(axis=1)
    return np.where(in_percent[:, None], reflectance / 100, reflectance)


@dataclass(frozen=True)
class Measured:
    """The numbers of some rows. A blank is NaN."""

    wavelengths: np.ndarray  # rising
    reflectance: np.ndarray  # (rows, wavelengths), as fractions
    features: dict[str, np.ndarray]  # by lower-case name

    @classmethod
    def read(
        cls,
        count: int,
        columns: Iterable[str],
        floats: Callable[[str], ArrayLike],
        features: Iterable[str] = (),
    ) -> "Measured":
        """All reflectance and the named features, of `count` rows. `floats` reads one column."""
        columns = list(columns)
        bands = reflectance_columns(columns)
        reflectance = np.empty((count, len(bands)))
        for index, column in enumerate(bands):
            reflectance[:, index] = floats(column)
        reflectance = as_fractions(reflectance)
        fractions = dict(zip(bands, reflectance.T, strict=True))
        wanted = {name.lower() for name in features}
        named = {
            column.lower(): fractions[column] if column in bands else np.asarray(floats(column))
            for column in columns
            if column.lower() in wanted
        }
        return cls(np.array(list(bands.values())), reflectance, named)

    @classmethod
    def of_rows(cls, rows: Sequence[Row], features: Sequence[str] = ()) -> "Measured":
        def floats(column: str) -> np.ndarray:
            try:
                return np.array([row.get(column) for row in rows], dtype=float)
            except ValueError as error:
                raise InputError(f"{column} is not a number ({error})") from error

        return cls.read(len(rows), {name: 0 for row in rows for name in row}, floats, features)

    def by_grid(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """(row numbers, wavelengths, reflectance) for each set of rows with the same blanks."""
        filled = np.isfinite(self.reflectance)
        if filled.all():
            yield np.arange(len(filled)), self.wavelengths, self.reflectance
            return
        alike: dict[bytes, list[int]] = {}
        for row, pattern in enumerate(np.packbits(filled, axis=1)):
            alike.setdefault(pattern.tobytes(), []).append(row)
        for rows in alike.values():
            kept = filled[rows[0]]
            yield np.array(rows), self.wavelengths[kept], self.reflectance[np.ix_(rows, kept)]


def check_columns(source: Source, columns: Sequence[str]) -> None:
    """Raise InputError, naming what is missing, unless these columns can serve the source."""
    if source.kind != "features":
        grid = np.array(list(reflectance_columns(columns).values()))
        _on_source(source, grid, np.zeros((0, grid.size)))
    elif missing := [n for n in source.names if n.lower() not in set(map(str.lower, columns))]:
        raise InputError(
            f"The input lacks {_some(missing)}", "Use a model that was trained on this sensor."
        )


def source_matrix(source: Source, measured: Measured) -> np.ndarray:
    """(rows, source.names). A row that cannot serve the source holds NaN."""
    matrix = np.full((len(measured.reflectance), len(source.names)), np.nan)
    if source.kind == "features":
        for index, name in enumerate(source.names):
            matrix[:, index] = measured.features.get(name.lower(), np.nan)
        return matrix
    for rows, grid, reflectance in measured.by_grid():
        try:
            matrix[rows] = _on_source(source, grid, reflectance)
        except InputError:
            continue
    return matrix


def model_inputs(inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    """The graph's input, from a matrix whose columns are the source's names."""
    return named_inputs(inputs, matrix)[1]


def named_inputs(inputs: Inputs, matrix: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The graph's input with the name of each column."""
    source, names, values = inputs.source, inputs.source.names, matrix
    if inputs.chain:
        from leafscan.measure.transforms import apply_chain

        grid, values = apply_chain(inputs.chain, np.array(source.wavelengths), matrix)
        names = tuple(map(band_name, grid))
    if not inputs.names:
        return names, values
    columns = dict(zip(names, values.T, strict=True))
    if source.kind == "bands":
        indices = [name for name in inputs.names if name in INDICES]
        columns |= compute_indices(five_bands(source.wavelengths, matrix.T), indices)
    if unknown := [name for name in inputs.names if name not in columns]:
        raise ModelError(f"The model asks for {_some(unknown)}, which its sensor does not give")
    return inputs.names, np.column_stack([columns[name] for name in inputs.names])


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more


def _on_source(source: Source, grid: np.ndarray, reflectance: np.ndarray) -> np.ndarray:
    wanted = np.array(source.wavelengths)
    if not grid.size:
        raise InputError(
            f"The input has no reflectance, and the model needs {_some(source.names)}",
            "Head each column of reflectance by its wavelength in nm, such as 550 or r550.",
        )
    if not is_spectrum(grid.tolist()):
        if source.kind == "spectrum":
            raise InputError(
                f"The model needs a spectrum from {wanted[0]:g} to {wanted[-1]:g} nm, and the "
                f"input has {grid.size} bands",
                "Train a model for these bands with --sensor.",
            )
        picks = [nearest_band(grid.tolist(), wavelength) for wavelength in wanted]
        if missing := [n for n, pick in zip(source.names, picks, strict=True) if pick is None]:
            raise InputError(
                f"The input lacks {_some(missing)}: it has {', '.join(map(band_name, grid))}",
                "Use a model that was trained on these bands.",
            )
        return reflectance[:, np.array(picks)]
    if source.kind == "bands":
        return reflectance @ response_matrix(grid.tolist(), source.bands)
    from leafscan.measure.transforms import resample

    return resample(grid, reflectance, wanted)
