"""What each kind of input offers the pipeline.

A kind is a module with `SUFFIXES` and `plan(files, options)`. Planning reads headers only, and
returns jobs that can be pickled, so that any process can measure them in any order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from leafscan.errors import LeafscanError, UsageError
from leafscan.results import Scan
from leafscan.sensors.rededge.calibration import PanelCalibration
from leafscan.sensors.scene import Scene


@dataclass(frozen=True)
class Options:
    regions: str = "leaves"  # or canopy; or held, for one leaf held up before other foliage
    panel: Path | None = None  # a capture of a panel, or a photo of a card
    panel_reflectance: float | tuple[tuple[float, float], ...] | None = None  # (nm, R) pairs
    panel_region: tuple[int, int, int, int] | None = None  # left, top, width, height in px
    flat: Path | None = None  # a capture of a plain sheet
    segmentation: str = "auto"  # for photos; or a paper's rule: wheat, agarwood
    white: Path | None = None  # a cube's references
    dark: Path | None = None
    label_image: Path | None = None  # the user's own regions

    def __post_init__(self) -> None:
        given = self.panel_reflectance
        values = (
            [r for _, r in given] if isinstance(given, tuple) else [given] * (given is not None)
        )
        if not all(value and 0.01 <= value <= 1.05 for value in values):
            raise UsageError("The panel's reflectance is no fraction", "Give 0.18 for 18 %.")
        if self.regions not in ("leaves", "canopy", "held"):
            raise UsageError(
                f"There are no regions {self.regions!r}", "Use leaves, canopy or held."
            )
        if self.panel_region and given is None:
            raise UsageError("--panel-region needs the card's --panel-reflectance")


@dataclass(frozen=True)
class Stack:
    bands: np.ndarray  # (bands, rows, columns) float32, by rising wavelength
    wavelengths: tuple[float, ...]
    quantity: str  # reflectance or radiance


@dataclass(frozen=True)
class Measurement:
    """A scan without predictions, and what is needed to draw it. Spectrum files have no image."""

    scan: Scan
    labels: np.ndarray | None = None  # region numbers at working resolution, 0 for background
    picture: Callable[[], np.ndarray] | None = None  # RGB uint8, the same view as `labels`
    full_size: tuple[int, int] | None = None  # the input's upright width and height
    scene: Scene | None = None  # at the size of `labels`; gives the trait map
    stack: Callable[[], Stack] | None = None
    spectra: Callable[[], Scene] | None = None  # every band of a cube, coarser than `scene`
    wavelengths: tuple[float, ...] = ()  # a camera's bands, which head even an empty row
    panel: PanelCalibration | None = None  # from a good panel in this frame
    failure: LeafscanError | None = None  # why nothing could be measured
    messages: tuple[str, ...] = ()  # causes and remedies that the flags cannot spell out


class Job(Protocol):
    @property
    def source(self) -> Path: ...

    def measure(self, options: Options) -> Measurement: ...


@dataclass(frozen=True)
class Failure:
    source: Path
    error: LeafscanError
