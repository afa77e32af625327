"""Small tables and linear model files, whose right answers can be worked out by hand."""

import csv

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from leafscan.measure.bands import REDEDGE
from leafscan.predict.inputs import band_source
from leafscan.predict.model_file import METADATA_KEY, Inputs, Interval, ModelInfo, encode_info

FIVE = band_source(REDEDGE)
GREEN = dict(zip(FIVE.names, (0.05, 0.14, 0.05, 0.30, 0.46), strict=True))


def model_bytes(weights=(0, 0, 0, 100, 0), text=None, **fields):
    """By default, "spad" is 100 times r717, give or take 5."""
    fields = {"inputs": Inputs(FIVE), "interval": Interval((0,), (5,), (5,))} | fields
    info = ModelInfo(**{"target": "spad", "sensor": "rededge"} | fields)
    weights = np.array(weights, dtype=float).reshape(len(weights), -1)
    last = helper.make_node("Softmax" if info.classes else "Identity", ["sum"], ["y"])
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["sum"]), last],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.DOUBLE, [None, len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.DOUBLE, [None, weights.shape[1]])],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if text != "":
        helper.set_model_props(model, {METADATA_KEY: text or encode_info(info)})
    return model.SerializeToString()


def leaf_spectrum(grid, green=0.1):
    grid = np.asarray(grid, dtype=float)
    return (
        0.04 + green * np.exp(-(((grid - 555) / 35) ** 2)) + 0.42 / (1 + np.exp((712 - grid) / 12))
    )


def leaves(count=24, seed=0):
    """Rows of five bands whose spad follows r717."""
    rng = np.random.default_rng(seed)
    rows = []
    for spad in rng.uniform(15, 60, count).round(1).tolist():
        bands = np.array([0.05, 0.26 - spad / 350, 0.05, 0.44 - spad / 250, 0.47])
        bands = (bands + rng.normal(0, 0.002, 5)).round(5).tolist()
        rows.append({"spad": spad, **dict(zip(FIVE.names, bands, strict=True))})
    return rows


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list({name: 0 for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
