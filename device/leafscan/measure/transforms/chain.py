"""Chains of transforms, as a recipe writes them and a model file records them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, get_args

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from leafscan.errors import InputError, UsageError
from leafscan.measure.transforms import grids, shapes, vmd

Spectra = tuple[np.ndarray, np.ndarray]
_Nanometres = Annotated[float, Meta(ge=0, le=100_000)]
_FEWEST_SAMPLES = 3
_DARKEST = 0.001  # below this, reflectance is noise, which a logarithm would magnify


class _Step(msgspec.Struct, tag_field="step", tag=str.lower, forbid_unknown_fields=True):
    pass


class Crop(_Step):
    """Keep the samples from `low_nm` to `high_nm`."""

    low_nm: _Nanometres = 0
    high_nm: _Nanometres = 100_000

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        inside = (wavelengths >= self.low_nm) & (wavelengths <= self.high_nm)
        return wavelengths[inside], spectra[:, inside]


class Resample(_Step):
    """Interpolate at the multiples of `step_nm` that the spectra cover."""

    step_nm: Annotated[float, Meta(ge=0.1, le=1000)]

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        first, last = np.round(wavelengths[[0, -1]] / self.step_nm, 6)
        targets = np.round(np.arange(np.ceil(first), np.floor(last) + 1) * self.step_nm, 6)
        targets = targets[grids.covered(wavelengths, targets)]
        return targets, grids.resample(wavelengths, spectra, targets)


class Savgol(_Step):
    window_nm: Annotated[float, Meta(gt=0, le=500)] = 14
    order: Annotated[int, Meta(ge=0, le=6)] = 2
    derivative: Annotated[int, Meta(ge=0, le=2)] = 0

    def __post_init__(self) -> None:
        if self.derivative > self.order:
            raise ValueError("`derivative` is above `order`")

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        return wavelengths, shapes.savitzky_golay(
            wavelengths, spectra, self.window_nm, self.order, self.derivative
        )


class Derivative(_Step):
    """The first derivative per nm, by central differences."""

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        return wavelengths, np.gradient(spectra, wavelengths, axis=1)


class Log(_Step):
    """The natural logarithm, which turns a change of brightness into an offset."""

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        return wavelengths, np.log(np.maximum(spectra, _DARKEST))


class Continuum(_Step):
    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        return wavelengths, shapes.remove_continuum(wavelengths, spectra)


class Snv(_Step):
    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        return wavelengths, shapes.standard_normal_variate(spectra)


class Vmd(_Step):
    """Keep one mode of the decomposition, counted from 1."""

    mode: Annotated[int, Meta(ge=1)] = 4
    modes: Annotated[int, Meta(ge=1, le=32)] = 8
    alpha: Annotated[float, Meta(gt=0, le=1e9)] = 2000
    tolerance: Annotated[float, Meta(gt=0)] = 1e-3

    def __post_init__(self) -> None:
        if self.mode > self.modes:
            raise ValueError("`mode` is above `modes`")

    def apply(self, wavelengths: np.ndarray, spectra: np.ndarray) -> Spectra:
        modes = vmd.decompose(spectra, self.modes, self.alpha, self.tolerance)
        return wavelengths, modes[:, self.mode - 1].copy()


Step = Crop | Resample | Savgol | Derivative | Log | Continuum | Snv | Vmd
_KEYS = {str(step.__struct_config__.tag): step.__struct_fields__ for step in get_args(Step)}


def check_chain(chain: Sequence[Mapping[str, Any]]) -> list[Step]:
    """The chain's steps, or a UsageError that names the wrong one."""
    try:
        return msgspec.convert(chain, list[Step])
    except msgspec.ValidationError as error:
        known = "; ".join(
            f"{name} ({', '.join(keys)})" if keys else name for name, keys in _KEYS.items()
        )
        raise UsageError(f"A transform is wrong: {error}", f"The steps are: {known}.") from error


def apply_chain(
    chain: Sequence[Mapping[str, Any]], wavelengths: ArrayLike, spectra: ArrayLike
) -> Spectra:
    """Run steps such as `{"step": "savgol", "window_nm": 14}` over (n, samples) spectra."""
    grid, values = np.asarray(wavelengths, dtype=float), np.asarray(spectra, dtype=float)
    for step in check_chain(chain):
        before = grid
        if grid.size >= _FEWEST_SAMPLES:
            grid, values = step.apply(grid, values)
        if grid.size < _FEWEST_SAMPLES:
            raise InputError(
                f"The transform {msgspec.json.encode(step).decode()} has only {grid.size} samples "
                f"of a spectrum of {grids.span(before)}",
                "Use spectra that cover its range, or change the recipe.",
            )
    return grid, values
