"""Error and coverage of the field correction on simulated leaves.

The truth is 1.15 times the prediction less 2, with noise of 2 SPAD. A wild reading has its
decimal point in the wrong place.
"""

import numpy as np

from leafscan.predict.correction import Pair, fit_correction
from leafscan.results import Prediction


def trial(count, wild, random):
    predicted = random.uniform(25, 55, count + 10)
    measured = 1.15 * predicted - 2 + random.normal(0, 2, count + 10)
    measured[0] *= 10 if wild else 1
    pairs = [Pair(x, y, 8.0) for x, y in zip(predicted.tolist(), measured.tolist(), strict=True)]
    fit = fit_correction(pairs[:count])
    for new in pairs[count:]:
        p = fit.apply(Prediction("spad", "model", new.predicted))
        yield new.predicted - new.measured, p.value - new.measured, p.low <= new.measured <= p.high


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print("pairs  wild  RMSE before  RMSE after  coverage")
    for count in (3, 5, 10, 30):
        for wild in (0, 1):
            results = np.array([r for _ in range(1000) for r in trial(count, wild, random)])
            before, after, coverage = (results**2).mean(axis=0)
            print(f"{count:5}{wild:6}{before**0.5:13.1f}{after**0.5:12.1f}{coverage:10.0%}")
