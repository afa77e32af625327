"""The skl2onnx converter for a Blend.

It writes standard float64 operators. The stock SVR operator is float32, and is off by 0.6 SPAD at
C = 1e5. Forests keep their stock converter, after a cast that rounds as scikit-learn does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVR

from leafscan_training.blend import Blend, Member, with_all_classes
from leafscan_training.estimators.lssvm import LSSVMClassifier, LSSVMRegressor
from leafscan_training.estimators.network import CONTEXT_GAIN, BPNetwork
from leafscan_training.estimators.scaling import LOG_FLOOR
from leafscan_training.estimators.svm import PairwiseSVM, pair_expansion, pair_signs
from leafscan_training.kinds import VOTE_FLOOR, outputs

_OPSETS = {"": 17, "ai.onnx.ml": 1}


def to_graph(blend: Blend, inputs: int) -> ModelProto:
    return convert_sklearn(
        blend, "leafscan", [("inputs", DoubleTensorType([None, inputs]))], target_opset=_OPSETS
    )


class _Writer:
    """Appends operators. An argument is the name of a tensor, or a constant."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(self, operator: str, *arguments: Any, domain: str = "", **attributes: Any) -> str:
        result = self._scope.get_unique_variable_name(operator.lower())
        self.node(operator, [self._named(a) for a in arguments], [result], domain, **attributes)
        return result

    def node(
        self, operator: str, inputs: list[str], results: list[str], domain: str, **attributes: Any
    ) -> None:
        name = self._scope.get_unique_operator_name(operator)
        self._container.add_node(
            operator,
            inputs,
            results,
            op_domain=domain,
            op_version=_OPSETS[domain],
            name=name,
            **attributes,
        )

    def affine(self, x: str, weights: np.ndarray, intercepts: Any) -> str:
        return self("Add", self("MatMul", x, weights), intercepts)

    def probed(self, x: str, function: Callable[[np.ndarray], np.ndarray], width: int) -> str:
        """Any affine function, from its values at zero and at the unit vectors."""
        values = function(np.eye(width + 1, width, -1)).reshape(width + 1, -1)
        return self.affine(x, values[1:] - values[0], values[0])

    def kernel(
        self, x: str, centres: np.ndarray, gamma: float, weights: np.ndarray, intercepts: Any
    ) -> str:
        """exp(−γ·|x − c|²) @ weights + intercepts"""
        if not len(centres):  # an SVR whose tube holds every row
            return self.affine(x, np.zeros((centres.shape[1], 1)), intercepts)
        own = self("MatMul", self("Mul", x, x), np.full((centres.shape[1], 1), -gamma))
        cross = self.affine(x, 2 * gamma * centres.T, -gamma * np.square(centres).sum(axis=1))
        return self.affine(self("Exp", self("Add", cross, own)), weights, intercepts)

    def forest(self, x: str, forest: BaseEstimator) -> str:
        is_class = isinstance(forest, RandomForestClassifier)
        stock = convert_sklearn(
            forest,
            initial_types=[("x", FloatTensorType([None, forest.n_features_in_]))],
            options={"zipmap": False} if is_class else None,
            target_opset=_OPSETS,
        )
        (trees,) = (node for node in stock.graph.node if node.domain == "ai.onnx.ml")
        results = [self._scope.get_unique_variable_name("trees") for _ in trees.output]
        rounded = self("Cast", x, to=TensorProto.FLOAT)
        self.node(trees.op_type, [rounded], results, trees.domain)
        self._container.nodes[-1].attribute.extend(trees.attribute)
        values = self("Cast", results[-1], to=TensorProto.DOUBLE)
        return self("Log", self("Add", values, VOTE_FLOOR)) if is_class else values

    def _named(self, argument: Any) -> str:
        if isinstance(argument, str):
            return argument
        array = np.asarray(argument)
        kind = TensorProto.INT64 if array.dtype.kind == "i" else TensorProto.DOUBLE
        name = self._scope.get_unique_variable_name("constant")
        self._container.add_initializer(name, kind, list(array.shape), array.ravel().tolist())
        return name


def _step(op: _Writer, x: str, step: BaseEstimator) -> str:
    # Scalers repeat scikit-learn's very operations: a forest can turn on the last bit.
    match step:
        case FunctionTransformer():
            return op("Log", op("Max", x, LOG_FLOOR))
        case StandardScaler():
            return op("Div", op("Sub", x, step.mean_), step.scale_ if step.with_std else 1.0)
        case MinMaxScaler():
            return op("Add", op("Mul", x, step.scale_), step.min_)
        case SelectorMixin():
            return op("Gather", x, step.get_support(indices=True), axis=1)
    return op.probed(x, step.transform, step.n_features_in_)


def _outputs(op: _Writer, x: str, model: BaseEstimator) -> str:
    match model:
        case SVR():
            return op.kernel(
                x, model.support_vectors_, model.gamma, model.dual_coef_.T, model.intercept_
            )
        case LSSVMRegressor() | LSSVMClassifier():
            return op.kernel(x, model.centres_, model.gamma, model.weights_, model.intercept_)
        case PairwiseSVM():
            weights, intercepts = pair_expansion(model.svc_)
            decisions = op.kernel(x, model.svc_.support_vectors_, model.gamma, weights, intercepts)
            signs = pair_signs(len(model.classes_))
            sides = [
                op("MatMul", op("Min", op("Sub", side, 1.0), 0.0), (signs == sign).astype(float))
                for side, sign in ((decisions, 1), (op("Neg", decisions), -1))
            ]
            return op("Add", *sides)
        case RandomForestRegressor() | RandomForestClassifier():
            return op.forest(x, model)
        case BPNetwork():
            layers = model.weights_
            drive = op.affine(x, layers.entry, layers.bias)
            state = op("Tanh", drive)
            for _ in range(model.passes - 1):
                state = op("Tanh", op.affine(state, CONTEXT_GAIN * layers.context, drive))
            return op.affine(state, layers.exit[:, None], layers.offset)
    return op.probed(x, lambda rows: outputs(model, rows), model.n_features_in_)


def _member(op: _Writer, x: str, member: Member) -> str:
    for step in member.steps:
        x = _step(op, x, step)
    output = op("Mul", _outputs(op, x, member.estimator), float(member.factor))
    if not member.classes:
        return op("Add", output, float(member.offset))
    seen = member.estimator.classes_
    absent = with_all_classes(np.zeros((1, len(seen))), seen, member.classes)
    return op("Softmax", op.affine(output, np.eye(member.classes)[seen], absent), axis=1)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    blend, op, entry = operator.raw_operator, _Writer(scope, container), operator.inputs[0]
    answers = [
        _member(op, op("Gather", entry.full_name, columns, axis=1), member)
        for member, columns in zip(blend.members, blend.columns(), strict=True)
    ] or [op.probed(entry.full_name, blend.predict, entry.type.shape[1])]
    mean = op("Div", op("Sum", *answers), float(len(answers)))
    op.node("Identity", [mean], [operator.outputs[0].full_name], "")


def _shape(operator: Any) -> None:
    operator.outputs[0].type = DoubleTensorType([None, operator.raw_operator.baseline.size])


update_registered_converter(Blend, "LeafscanBlend", _shape, _convert)
