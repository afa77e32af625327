"""Which columns become inputs: measurements only, never ids, lab values or earlier predictions."""

from collections.abc import Sequence

import numpy as np

from leafscan.errors import InputError, UsageError
from leafscan.measure import photo_features
from leafscan.measure.bands import SENSORS, is_spectrum
from leafscan.measure.indices import INDICES
from leafscan.predict.inputs import (
    BRIGHTEST_FRACTION,
    Measured,
    band_source,
    check_columns,
    reflectance_columns,
    source_of,
)
from leafscan.predict.leaf_checks import NOISY_FROM_NM
from leafscan.predict.model_file import Source
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import some

_MOST_BLANKS = 0.05  # a feature that is blank more often is dropped, and not its rows


def feature_names(columns: Sequence[str]) -> list[str]:
    """The photo features among these columns; or else, with no reflectance, the indices."""
    present = {column.lower() for column in columns}
    if len(present & set(photo_features.MEANS) - set(INDICES)) >= 3:
        return [name for name in photo_features.NAMES if name in present]
    return [] if reflectance_columns(columns) else [name for name in INDICES if name in present]


def measurement_columns(table: Table, target: str, chosen: Sequence[str]) -> list[str]:
    if chosen:
        columns = list(dict.fromkeys(map(table.column, chosen)))
        if table.find(target) in columns:
            raise UsageError(f"{target!r} is the target, so it cannot be one of --inputs")
        return columns
    others = [column for column in table.columns if column != table.find(target)]
    columns = [*reflectance_columns(others), *map(table.column, feature_names(others))]
    if not columns:
        raise InputError(
            f"{table.name} has no column of measurements: it has {some(table.columns, 10)}",
            "Head each column of reflectance by its wavelength in nm, such as 550 or r550, with "
            "one leaf in each row. Or name the columns with --inputs.",
        )
    return columns


def choose_source(
    measured: Measured, rows: np.ndarray, sensor: str | None, notes: list[str]
) -> tuple[Source, str]:
    """What most of these rows were measured with, and the sensor's name."""
    used = np.isin(np.arange(len(measured.reflectance)), rows)
    grids = [
        (used[members].sum(), grid.size, grid)
        for members, grid, _ in measured.by_grid()
        if grid.size
    ]
    features = {name: values[rows] for name, values in measured.features.items()}
    with_features = np.isfinite([*features.values()]).any(axis=0).sum()
    if sensor or sum(found[0] for found in grids) > with_features:
        grid = max(grids, key=lambda found: found[:2])[2] if grids else np.zeros(0)
        _check_reflectance(measured, rows, grid)
        source = source_of(grid.tolist()) if sensor is None else _sensor_source(sensor, grid)
        known = [name for name, bands in SENSORS.items() if band_source(bands) == source]
        return source, sensor or (known[0] if known else source.kind)
    kept = [
        name
        for name, values in features.items()
        if np.isnan(values).mean() <= _MOST_BLANKS and np.nanmax(values) > np.nanmin(values)
    ]
    if not kept:
        raise InputError(
            "The measurements are empty or constant in the rows that have a reading",
            "Look at the table's `flags` for the cause.",
        )
    if dropped := [name for name in features if name not in kept]:
        notes.append(f"Not inputs, being often empty or constant: {some(dropped)}.")
    is_photo = len(set(kept) & set(photo_features.MEANS) - set(INDICES)) >= 3
    return Source("features", tuple(kept)), "photo" if is_photo else "table"


def _sensor_source(sensor: str, grid: np.ndarray) -> Source:
    if sensor.lower() not in SENSORS:
        raise UsageError(f"There is no sensor {sensor!r}", f"Choose from {', '.join(SENSORS)}.")
    source = band_source(SENSORS[sensor.lower()])
    check_columns(source, [f"{wavelength:g}" for wavelength in grid])
    return source


def _check_reflectance(measured: Measured, rows: np.ndarray, grid: np.ndarray) -> None:
    if (twice := grid[1:][np.diff(grid) == 0]).size:
        raise InputError(f"Two columns hold reflectance at {twice[0]:g} nm", "Remove one of them.")
    values = measured.reflectance[rows]
    too_high = 2 * (values > BRIGHTEST_FRACTION).sum(axis=0) > np.isfinite(values).sum(axis=0)
    too_high &= (measured.wavelengths < NOISY_FROM_NM) | (not is_spectrum(grid.tolist()))
    if too_high.any():
        raise InputError(
            f"The columns for {some(f'{nm:g}' for nm in measured.wavelengths[too_high])} nm are "
            "too high for reflectance",
            "Give all bands as fractions or all as percent. Rename a column that is not a band.",
        )
