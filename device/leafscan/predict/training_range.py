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


def distances(fitted: TrainingRange, described: np.ndarray) -> np.ndarray:
    """To the nearest centre, in standard deviations."""
    whitening = np.array(fitted.whitening)
    points, centres = described @ whitening, np.array(fitted.centres) @ whitening
    return np.min([np.linalg.norm(points - centre, axis=1) for centre in centres], axis=0)


def backdrop_of(inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    return matrix[:, [name.startswith("backdrop_") for name in inputs.source.names]]


def is_outside(fitted: TrainingRange, inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    """For each row of the source's columns. One that cannot be compared is outside."""
    if fitted.names:
        inputs = Inputs(inputs.source, fitted.names)
    inside = distances(fitted, descriptors(inputs, matrix)) <= fitted.limit
    if fitted.backdrop:
        inside &= distances(fitted.backdrop, backdrop_of(inputs, matrix)) <= fitted.backdrop.limit
    return ~inside
