"""The one-file model: an ONNX graph, and in its metadata all that is needed to use it honestly.

The graph has one input, (rows, inputs) in float32 or float64, as `inputs.model_inputs` builds it.
Its last output is the prediction, (rows,) or (rows, 1), or for classes the probabilities,
(rows, classes) in the order of `ModelInfo.classes`.
"""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from leafscan.errors import ModelError
from leafscan.measure.bands import Band

METADATA_KEY = "leafscan"
VERSION = 1


class Source(msgspec.Struct, frozen=True):
    """The measured numbers that a model starts from: one column for each of `names`."""

    kind: Literal["bands", "spectrum", "features"]
    names: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    wavelengths: tuple[float, ...] = ()  # of each name, rising; empty for features
    widths_nm: tuple[float, ...] = ()  # of each band, at half its height

    @property
    def bands(self) -> list[Band]:
        return [Band(*pair) for pair in zip(self.wavelengths, self.widths_nm, strict=True)]

    def __post_init__(self) -> None:
        count = len(self.names)
        if self.kind != "features" and len(self.wavelengths) != count:
            raise ValueError("each name needs a wavelength")
        if self.kind == "bands" and len(self.widths_nm) != count:
            raise ValueError("each band needs a width")


class Inputs(msgspec.Struct, frozen=True):
    """How the graph's input follows from the source.

    `names` picks, in order, among the source's names, the indices (for bands), or the band names
    of what `chain` yields. Empty means all of the source, after the chain.
    """

    source: Source
    names: tuple[str, ...] = ()
    chain: tuple[dict[str, Any], ...] = ()


class Interval(msgspec.Struct, frozen=True):
    """The 90 % interval: its reach below and above a prediction, linear between the knots `at`."""

    at: Annotated[tuple[float, ...], msgspec.Meta(min_length=1)]
    below: tuple[float, ...]
    above: tuple[float, ...]

    def __post_init__(self) -> None:
        if not len(self.at) == len(self.below) == len(self.above):
            raise ValueError("each knot needs a reach below and above")

    def around(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            predicted - np.interp(predicted, self.at, self.below),
            predicted + np.interp(predicted, self.at, self.above),
        )


class TrainingRange(msgspec.Struct, frozen=True):
    """Ellipsoids around the training rows, one for each class. See `training_range`."""

    centres: list[list[float]]  # (classes or 1, descriptors)
    whitening: list[list[float]]  # (descriptors, axes)
    limit: float
    names: tuple[str, ...] = ()  # the bands and indices compared, if not just the model's inputs
    # The checks of `leaf_checks` that the training rows passed, and so new rows must.
    leaves_only: bool = True
    dark_backing: bool = True
    # A photo's backdrop on its own: among a hundred features, its three would not be heard.
    backdrop: "TrainingRange | None" = None
    brightness: float | None = None  # likewise: the limit of a spectrum's `brightness_offsets`


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    target: str
    unit: str = ""
    sensor: str  # rededge, photo, spectrum, ...
    scale: str = "leaf"  # or canopy
    scan: dict[str, str] = {}  # `regions` and `segmentation`, where a recipe scanned the photos
    inputs: Inputs
    more_inputs: tuple[Inputs, ...] = ()  # of the same source: further columns of the graph's input
    classes: tuple[str, ...] = ()  # empty for a number
    interval: Interval | None = None
    target_range: tuple[float, float] | None = None  # of the training rows
    healthy_range: tuple[float, float] | None = None
    training_range: TrainingRange | None = None
    validation: dict[str, float | int | str | None] = {}
    method: str = ""
    credit: str = ""
    libraries: dict[str, str] = {}


class _Versioned(msgspec.Struct):
    version: int


def encode_info(info: ModelInfo) -> str:
    """The text to store in the graph's metadata, under METADATA_KEY."""
    return msgspec.json.encode(info, enc_hook=lambda value: value.tolist()).decode()


def decode_info(text: str | None, name: str) -> ModelInfo:
    remedy = "Make the model with `leafscan train`."
    if text is None:
        raise ModelError(f"{name} does not say what its inputs are", remedy)
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version <= VERSION:
            return msgspec.json.decode(text, type=ModelInfo)
    except msgspec.DecodeError as error:
        raise ModelError(f"The description in {name} is damaged ({error})", remedy) from error
    raise ModelError(
        f"{name} has model format {version}, and this leafscan reads up to {VERSION}",
        "Update leafscan.",
    )
