"""Field correction: a robust line from a model's predictions to the meter's readings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import NamedTuple

from leafscan.results import Prediction

MIN_PAIRS = 3  # with fewer, a wild reading cannot be told from a good one
MIN_PAIRS_FOR_SLOPE = 8
_WILD_SD = 4.0
_SD_PER_MAD = 1.4826


class Pair(NamedTuple):
    """One leaf, plant or plot, each side a mean."""

    predicted: float
    measured: float
    margin: float = 0.0  # half of the model's own interval: a miss within it is never wild
    variance: float = 0.0  # of the predictions within a plant or plot


@dataclass(frozen=True)
class Correction:
    """corrected = predicted + bias + (slope - 1) * (predicted - centre)"""

    pairs: int  # those used
    wild: int  # those left out
    bias: float
    slope: float
    centre: float
    half_width: float  # of the 90 % interval at the centre
    leverage: float = 0.0  # how fast its square grows away from the centre, where slope is fitted

    def value(self, predicted: float) -> float:
        return predicted + self.bias + (self.slope - 1) * (predicted - self.centre)

    def apply(self, prediction: Prediction) -> Prediction:
        if not isinstance(prediction.value, float | int):
            return prediction
        value = self.value(prediction.value)
        reach = self.half_width * math.hypot(
            1, math.sqrt(self.leverage) * (prediction.value - self.centre)
        )
        status = None
        if prediction.healthy:
            lowest, highest = prediction.healthy
            status = "low" if value < lowest else "high" if value > highest else "fine"
        return replace(
            prediction,
            value=_rounded(value),
            low=_rounded(value - reach),
            high=_rounded(value + reach),
            status=status,
            flags=tuple(flag for flag in prediction.flags if flag != "leaf_model_on_canopy"),
        )

    def __str__(self) -> str:
        slope = f", slope {self.slope:.2f}" if self.slope != 1 else ""
        wild = f" ({self.wild} wild left out)" if self.wild else ""
        return f"bias {self.bias:+.3g}{slope} from {self.pairs} pairs{wild}"


def fit_correction(pairs: Sequence[Pair]) -> Correction | None:
    """None until there are enough pairs. The interval comes from pairs left out in turn."""
    if len(pairs) < MIN_PAIRS:
        return None
    kept = _without_wild(pairs)
    count = len(kept)
    centre = fmean(pair.predicted for pair in kept)
    bias = fmean(pair.measured - pair.predicted for pair in kept)
    xs = [pair.predicted - centre for pair in kept]
    ys = [pair.measured - centre - bias for pair in kept]
    spread = sum(x * x for x in xs)

    def left_out_square(slope: float, leverage: float) -> float:
        """Least squares needs no refit: a left-out miss is the residual over 1 - its weight."""
        return fmean(
            ((y - slope * x) / max(1 - 1 / count - leverage * x * x, 1e-9)) ** 2
            for x, y in zip(xs, ys, strict=True)
        )

    slope, leverage, square = 1.0, 0.0, left_out_square(1.0, 0.0)
    if count >= MIN_PAIRS_FOR_SLOPE and spread > 0:
        fitted = sum(x * y for x, y in zip(xs, ys, strict=True)) / spread
        fitted_square = left_out_square(fitted, 1 / spread)
        # Pairs that are all alike say nothing of the slope, however well a line fits them.
        is_known = math.sqrt(fitted_square / spread) < fitted / 4
        if is_known and fitted_square < square:
            slope, leverage, square = fitted, 1 / spread, fitted_square
    square += slope**2 * fmean(pair.variance for pair in kept)
    half_width = student_95(count - 1 - (leverage > 0)) * math.sqrt(square)
    return Correction(count, len(pairs) - count, bias, slope, centre, half_width, leverage)


def _without_wild(pairs: Sequence[Pair]) -> list[Pair]:
    """Leave out what lies far from a line through medians. More than half always stays."""

    def misses(slope: float) -> list[float]:
        offsets = [pair.measured - slope * pair.predicted for pair in pairs]
        middle = median(offsets)
        return [abs(offset - middle) for offset in offsets]

    slopes = [1.0]
    if len(pairs) >= MIN_PAIRS_FOR_SLOPE:
        ordered = sorted(pairs)
        halves = zip(ordered, ordered[len(ordered) // 2 :], strict=False)
        rises = [
            (high.measured - low.measured) / (high.predicted - low.predicted)
            for low, high in halves
            if high.predicted > low.predicted
        ]
        slopes += [median(rises)] if rises else []
    distances = min(map(misses, slopes), key=median)
    limit = _WILD_SD * _SD_PER_MAD * median(distances)
    return [p for p, far in zip(pairs, distances, strict=True) if far <= max(limit, p.margin, 1e-9)]


def student_95(freedom: int) -> float:
    """Student's t at 0.95 by Fisher's expansion, within 0.1 %. SciPy is slow to import."""
    if freedom <= 2:
        return 6.314 if freedom == 1 else 2.920
    return 1.6449 + 1.5238 / freedom + 1.4202 / freedom**2 + 1.1 / freedom**3


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
