"""Whether a row is like those that a model was fitted on: a Mahalanobis distance with a limit."""

import numpy as np

from leafscan.predict.inputs import model_inputs
from leafscan.predict.model_file import Inputs, TrainingRange

_SPECTRUM_BINS = 100


def descriptors(inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    """What is compared with the training rows."""
    if inputs.source.kind == "bands":
        return model_inputs(inputs, matrix)
    if inputs.source.kind == "features":
        # Sizes in the frame follow only the camera's distance, unless the model has learnt them.
        names = inputs.source.names
        used = inputs.names or names
        return matrix[:, [n in used or not n.endswith(("_px", "cover")) for n in names]]
    # Narrow bins: models read fine structure, so noise or a coarse grid must show as novelty.
    bins = np.array_split(matrix, min(_SPECTRUM_BINS, -(-matrix.shape[1] // 3)), axis=1)
    return np.log(np.maximum(np.column_stack([part.mean(axis=1) for part in bins]), 0.005))


def _to_centres(fitted: TrainingRange, described: np.ndarray) -> np.ndarray:
    whitening = np.array(fitted.whitening)
    points, centres = described @ whitening, np.array(fitted.centres) @ whitening
    return np.array([np.linalg.norm(points - centre, axis=1) for centre in centres])


def distances(fitted: TrainingRange, described: np.ndarray) -> np.ndarray:
    """To the nearest centre, in standard deviations."""
    return np.asarray(_to_centres(fitted, described).min(axis=0))


def brightness_offsets(fitted: TrainingRange, described: np.ndarray) -> np.ndarray:
    """How far a spectrum's level is from that of training spectra of its shape, as a log ratio.

    Shade adds the same to every descriptor. This is the generalised least-squares size of that.
    """
    whitening = np.array(fitted.whitening)
    weights = whitening @ whitening.sum(axis=0)
    nearest = np.array(fitted.centres)[_to_centres(fitted, described).argmin(axis=0)]
    return np.asarray(np.abs((described - nearest) @ weights / weights.sum()))


def backdrop_of(inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    return matrix[:, [name.startswith("backdrop_") for name in inputs.source.names]]


def is_outside(fitted: TrainingRange, inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    """For each row of the source's columns. One that cannot be compared is outside."""
    if fitted.names:
        inputs = Inputs(inputs.source, fitted.names)
    described = descriptors(inputs, matrix)
    inside = distances(fitted, described) <= fitted.limit
    if fitted.brightness:
        inside &= brightness_offsets(fitted, described) <= fitted.brightness
    if fitted.backdrop:
        inside &= distances(fitted.backdrop, backdrop_of(inputs, matrix)) <= fitted.backdrop.limit
    return ~inside
