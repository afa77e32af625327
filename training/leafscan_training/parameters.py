"""Each model's parameters, and the map from a search's unit cube onto their log scales."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leafscan.errors import UsageError
from leafscan_training.outcome import Setting

Settings = dict[str, Setting]
Asked = Mapping[str, Setting | tuple[float, float]]
STEPS_PER_OCTAVE = 4  # closer values count as the same, and are not fitted again
STARTS = ("random", "ga", "pso")


class Parameter(NamedTuple):
    default: float  # whole where the parameter is
    searched: tuple[float, float] | None = None
    allowed: tuple[float, float] = (1e-10, 1e10)


# gamma's default and range are for inputs of total variance 1, and are divided by the real one.
_GAMMA = Parameter(1.0, (1e-3, 10))
_NETWORK = {"hidden": Parameter(8, allowed=(1, 500)), "decay": Parameter(0.1, (0.01, 100))}
PARAMETERS: dict[str, dict[str, Parameter]] = {
    "svr": {"C": Parameter(1.0, (0.1, 1000)), "gamma": _GAMMA, "epsilon": Parameter(0.1)},
    "svm": {"C": Parameter(1.0, (0.3, 3000)), "gamma": _GAMMA},
    "lssvm": {"alpha": Parameter(1.0, (1e-7, 10)), "gamma": Parameter(1.0, (3e-4, 10))},
    "forest": {
        "trees": Parameter(200, allowed=(1, 2000)),
        "features": Parameter(1 / 3, (0.1, 1), (1e-4, 1)),
        "leaf": Parameter(2, (1, 10), (1, 1e6)),
    },
    "pls": {"components": Parameter(10, (1, 40), (1, 200))},
    "linear": {},
    "ridge": {"alpha": Parameter(1.0, (1e-5, 1e4))},
    "lda": {"shrinkage": Parameter(0.01, (1e-7, 1), (1e-9, 1))},
    "bp": _NETWORK,
    "elman": _NETWORK,
}


def check_parameters(model: str, asked: Asked) -> None:
    if model not in PARAMETERS:
        raise UsageError(f"There is no model {model}", f"Use one of: {', '.join(PARAMETERS)}.")
    known = PARAMETERS[model]
    for name, value in asked.items():
        if name == "start" and known is _NETWORK:
            if value not in STARTS:
                raise UsageError(f"`start` is {value!r}", f"Use one of: {', '.join(STARTS)}.")
            continue
        if name not in known:
            raise UsageError(f"{model} has no `{name}`", f"It has: {', '.join(known) or 'none'}.")
        low, high = value if isinstance(value, tuple) else (value, value)
        least, most = known[name].allowed
        if isinstance(low, str) or isinstance(high, str) or not least <= low <= high <= most:
            raise UsageError(
                f"`{name}` is {value!r}",
                f"Give a number from {least:g} to {most:g}, or a range [low, high] of them.",
            )


class Space:
    """The parameters that are fixed, and the ranges of those that are searched."""

    def __init__(self, model: str, asked: Asked, search: bool, x: np.ndarray) -> None:
        self._known = PARAMETERS[model]
        values: dict[str, Setting | tuple[float, float]] = {}
        for name, (default, searched, _) in self._known.items():
            unit = 1 / (float(x.var(axis=0).sum()) or 1) if name == "gamma" else 1
            values[name] = (
                (searched[0] * unit, searched[1] * unit) if search and searched else default * unit
            )
        if "hidden" in values:
            values["hidden"] = round(math.sqrt(x.shape[1] + 1)) + 5
        values |= asked
        self.ranges = {name: value for name, value in values.items() if isinstance(value, tuple)}
        self._fixed = {name: v for name, v in values.items() if not isinstance(v, tuple)}

    def at(self, point: np.ndarray) -> Settings:
        settings = dict(self._fixed)
        for (name, (low, high)), share in zip(self.ranges.items(), point.tolist(), strict=True):
            steps = max(12, round(STEPS_PER_OCTAVE * math.log2(high / low)))
            settings[name] = min(high, low * (high / low) ** (round(share * steps) / steps))
        return {
            name: value if isinstance(value, str) else self._typed(name, value)
            for name, value in settings.items()
        }

    def _typed(self, name: str, value: float) -> float:
        return round(value) if isinstance(self._known[name].default, int) else float(value)
