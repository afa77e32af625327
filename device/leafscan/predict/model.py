"""A model file at work: the checks, the graph, and what each number is worth."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from leafscan.errors import InputError, LeafscanError, ModelError
from leafscan.flags import Grade, flag, grade, split_flags
from leafscan.predict.inputs import Measured, check_columns, model_inputs, source_matrix
from leafscan.predict.leaf_checks import check_leaves
from leafscan.predict.model_file import METADATA_KEY, decode_info
from leafscan.predict.training_range import is_outside
from leafscan.results import Prediction, Row
from leafscan.runtime import open_session, shipped_model

MAX_BYTES = 500_000_000
UNKNOWN = "unknown"
STATUSES = ("low", "fine", "high")
_BATCH = 256  # a kernel model holds rows x support vectors in memory


def measurement_flags(cell: object) -> tuple[str, ...]:
    """The flags in a cell, less those that judged an earlier model's answer."""
    return tuple(name for name in split_flags(cell) if not flag(name).of_prediction)


def status_of(values: np.ndarray, healthy_range: tuple[float, float]) -> np.ndarray:
    """Low, fine or high. The ends of the range are fine."""
    return np.array(STATUSES)[
        (values >= healthy_range[0]).astype(int) + (values > healthy_range[1])
    ]


class Model:
    def __init__(self, content: bytes, stem: str = "model") -> None:
        self._made_from = (content, stem)
        self.name = f"{stem}-{hashlib.sha256(content).hexdigest()[:8]}"
        self._file = f"{stem}.onnx"
        self._session = open_session(content, self._file)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.info = decode_info(metadata.get(METADATA_KEY), self._file)
        self.source = self.info.inputs.source
        self.features = self.source.names if self.source.kind == "features" else ()
        self._blocks = (self.info.inputs, *self.info.more_inputs)
        # A feature that only the range check reads may be blank: the row is then out of range.
        used = {name for block in self._blocks for name in block.names or self.source.names}
        self._needed = [not self.features or name in used for name in self.source.names]
        try:  # so that a file which contradicts itself fails now, and not in the field
            self._answers(np.linspace(0.1, 0.5, len(self.source.names))[None])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(
                f"The graph in {self._file} does not fit its description ({error})",
                "Make the model again with `leafscan train`.",
            ) from error

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        """A session cannot pass to a worker process, but its bytes can."""
        return Model, self._made_from

    def accepts(self, columns: Iterable[str]) -> bool:
        try:
            self.check(columns)
        except LeafscanError:
            return False
        return True

    def check(self, columns: Iterable[str]) -> None:
        """Raise InputError, naming what is missing, unless these columns can serve the model."""
        try:
            check_columns(self.source, list(columns))
        except InputError as error:
            raise InputError(f"{self._file} cannot be used. {error.cause}", error.remedy) from None

    def predict(self, rows: Sequence[Row]) -> list[Prediction]:
        """One prediction for each row, which may carry `flags` and `scale`."""
        flags = [measurement_flags(row.get("flags")) for row in rows]
        if any(grade(names) < Grade.NO_VALUE for names in flags):
            self.check({column: None for row in rows for column in row})
        canopy = [row.get("scale") == "canopy" for row in rows]
        return self.predict_measured(Measured.of_rows(rows, self.features), flags, canopy)

    def predict_measured(
        self, measured: Measured, flags: Sequence[tuple[str, ...]], canopy: Sequence[bool]
    ) -> list[Prediction]:
        """As `predict`, for rows that are already numbers."""
        info, fitted = self.info, self.info.training_range
        matrix = source_matrix(self.source, measured)
        is_canopy = np.array(canopy, dtype=bool)
        allowed = np.array([grade(names) < Grade.NO_VALUE for names in flags], dtype=bool)
        complete = np.isfinite(matrix[:, self._needed]).all(axis=1)
        no_leaf, bright = check_leaves(measured)
        no_leaf &= not self.features and (fitted is None or fitted.leaves_only)
        bright &= not self.features and (fitted is None or fitted.dark_backing)

        asked = allowed & complete & ~no_leaf
        answered, outside = np.zeros((2, len(matrix)), dtype=bool)
        answered[asked], outside[asked], cells = self._answers(matrix[asked])
        raised = {
            "missing_input": allowed & (~complete | asked & ~answered),
            "not_a_leaf": allowed & complete & no_leaf,
            "bright_backing": answered & bright & ~is_canopy,
            "unknown_class" if info.classes else "outside_training": answered & outside,
            "leaf_model_on_canopy": answered & is_canopy & (info.scale == "leaf"),
        }
        answers, is_class = iter(cells), bool(info.classes)
        blanks = [{"value": UNKNOWN} if is_class and no else {} for no in raised["not_a_leaf"]]
        marked = np.column_stack([answered, *raised.values()]).tolist()
        return [
            Prediction(
                info.target,
                self.name,
                **(next(answers) if has_answer else blank),
                flags=tuple(name for name, mark in zip(raised, marks, strict=True) if mark),
                is_class=is_class,
                healthy=info.healthy_range,
            )
            for blank, (has_answer, *marks) in zip(blanks, marked, strict=True)
        ]

    def predict_pixels(self, wavelengths: Sequence[float], pixels: np.ndarray) -> np.ndarray:
        """A number for each of (n, bands) pixels, unchecked, for a map. NaN where there is none."""
        if self.info.classes or self.features:
            return np.full(len(pixels), np.nan)
        order = np.argsort(wavelengths)
        measured = Measured(np.asarray(wavelengths, dtype=float)[order], pixels[:, order], {})
        return self._floored(self.run(source_matrix(self.source, measured)))

    def run(self, matrix: np.ndarray) -> np.ndarray:
        """The graph's values or class probabilities for the source's columns, with no checks."""
        entry, output = self._session.get_inputs()[0], self._session.get_outputs()[-1].name
        dtype = np.float32 if entry.type == "tensor(float)" else np.float64
        result = np.full((len(matrix), len(self.info.classes) or 1), np.nan)
        complete = np.flatnonzero(np.isfinite(matrix[:, self._needed]).all(axis=1))
        for start in range(0, len(complete), _BATCH):
            rows = complete[start : start + _BATCH]
            inputs = np.hstack(
                [model_inputs(block, matrix[rows].astype(float)) for block in self._blocks]
            )
            finite = np.isfinite(inputs).all(axis=1)
            if finite.any():
                (values,) = self._session.run([output], {entry.name: inputs[finite].astype(dtype)})
                result[rows[finite]] = values.reshape(finite.sum(), result.shape[1])
        return result if self.info.classes else result[:, 0]

    def _answers(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[dict]]:
        """Which rows have an answer, which are unlike the training rows, and the answers."""
        output = self.run(matrix)
        answered = np.isfinite(output.sum(axis=1) if self.info.classes else output)
        outside = np.zeros(len(matrix), dtype=bool)
        if (fitted := self.info.training_range) and answered.any():
            outside = is_outside(fitted, self.info.inputs, matrix)
        if self.info.classes:
            return answered, outside, self._classes(output[answered], outside[answered])
        if self.info.target_range:
            lowest, highest = self.info.target_range
            margin = 0.15 * (highest - lowest)
            outside |= (output < lowest - margin) | (output > highest + margin)
        return answered, outside, self._numbers(output[answered])

    def _classes(self, probabilities: np.ndarray, outside: np.ndarray) -> list[dict]:
        return [
            {"value": UNKNOWN}
            if unlike
            else {
                "value": self.info.classes[row.argmax()],
                "probability": round(row.max().item(), 4),
            }
            for row, unlike in zip(probabilities, outside, strict=True)
        ]

    def _numbers(self, values: np.ndarray) -> list[dict]:
        info = self.info
        columns = {"value": values}
        if info.interval:
            columns["low"], columns["high"] = info.interval.around(values)
        span = info.target_range[1] - info.target_range[0] if info.target_range else 0
        decimals = 4 - math.floor(math.log10(span)) if span > 0 else 9
        columns = {name: self._floored(cells).round(decimals) for name, cells in columns.items()}
        if info.healthy_range:
            columns["status"] = status_of(columns["value"], info.healthy_range)
        rows = zip(*(cells.tolist() for cells in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _floored(self, values: np.ndarray) -> np.ndarray:
        """A quantity that was never negative in training is not given as negative."""
        never_negative = self.info.target_range and self.info.target_range[0] >= 0
        return np.maximum(values, 0.0) if never_negative else values


def load_model(path: Path | str) -> Model:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is larger than {MAX_BYTES / 1e6:g} MB", "Check the name.")
        return Model(path.read_bytes(), path.stem)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}", "Check the name.") from error


@cache
def default_model() -> Model:
    """SPAD from the five RedEdge bands."""
    return load_model(shipped_model("spad.onnx"))
