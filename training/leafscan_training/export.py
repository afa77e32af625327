"""A fitted model as one ONNX file, proven by the device's own code before anybody gets it."""

from importlib.metadata import version

import numpy as np
from onnx import helper

from leafscan.errors import ModelError
from leafscan.predict.inputs import model_inputs
from leafscan.predict.model import Model
from leafscan.predict.model_file import METADATA_KEY, ModelInfo, encode_info
from leafscan_training.blend import Blend
from leafscan_training.graph import to_graph

TOLERANCE = 1e-4  # of the target's standard deviation, or of a probability
_CHECKED_ROWS = 2000


def library_versions() -> dict[str, str]:
    names = ("leafscan", "numpy", "scipy", "scikit-learn", "skl2onnx", "onnx", "onnxruntime")
    return {name: version(name) for name in names}


def export(blend: Blend, info: ModelInfo, x: np.ndarray, spread: float) -> tuple[bytes, float]:
    """The file, and its largest gap to the fitted model, over `spread`, on the source rows `x`."""
    x = x[:: -(-len(x) // _CHECKED_ROWS)]
    x = np.vstack([x, (x + x[::-1]) / 2])  # also between the rows that it was fitted on
    inputs = np.hstack([model_inputs(block, x) for block in (info.inputs, *info.more_inputs)])
    finite = np.isfinite(inputs).all(axis=1)

    graph = to_graph(blend, inputs.shape[1])
    graph.opset_import.sort(key=lambda opset: opset.domain)  # they come in the order of a set
    helper.set_model_props(graph, {METADATA_KEY: encode_info(info)})
    content = graph.SerializeToString()

    gap = np.abs(Model(content).run(x[finite]) - blend.predict(inputs[finite])).max() / spread
    if not gap <= TOLERANCE:
        raise ModelError(
            f"The exported {info.method} differs from the fitted one by {gap:.2g} of the "
            "target's spread, so it was not written",
            "Leave that candidate out of the recipe, and report this as a fault.",
        )
    return content, float(gap)
