"""Whether a row is like those that a model was fitted on: a Mahalanobis distance with a limit."""

import numpy as np

from leafscan.predict.inputs import model_inputs
from leafscan.predict.model_file import Inputs, TrainingRange

_SPECTRUM_BINS = 64


def descriptors(inputs: Inputs, matrix: np.ndarray) -> np.ndarray:
    """What is compared with the training rows."""
    if inputs.source.kind == "bands":
        return model_inputs(inputs, matrix)
    if inputs.source.kind == "features":
        return matrix
    # Wide bins, so that neither the instrument's noise nor its sampling counts as novelty.
    bins = np.array_split(matrix, min(_SPECTRUM_BINS, matrix.shape[1]), axis=1)
    return np.log(np.maximum(np.column_stack([part.mean(axis=1) for part in bins]), 0.005))


def distances(fitted: TrainingRange, described: np.ndarray) -> np.ndarray:
    """To the nearest centre, in standard deviations."""
    whitening = np.array(fitted.whitening)
    points, centres = described @ whitening, np.array(fitted.centres) @ whitening
    return np.min([np.linalg.norm(points - centre, axis=1) for centre in centres], axis=0)
