"""Fitting the training-range check that the device applies to every row."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from leafscan.measure.bands import REDEDGE
from leafscan.predict.inputs import Measured, band_source, model_inputs
from leafscan.predict.leaf_checks import USUAL_SHARE, check_leaves
from leafscan.predict.model_file import Inputs, TrainingRange
from leafscan.predict.training_range import backdrop_of, brightness_offsets, descriptors, distances

_FOLDS = 5
# A change smaller than this share of a descriptor's spread is no news, along any axis.
# Species differ in far finer details of a spectrum than a trait model should be troubled by.
_SLACK = {"bands": 0.1, "spectrum": 0.01, "features": 0.3}
_SLACK_OF_SPECIES = 0.003
_SLACK_OF_BACKDROP = 4.0  # of 255
_QUANTILE = 0.98
_OWN_QUANTILE = 0.99
_MARGIN = 1.2
_SLACK_OF_BRIGHTNESS = 0.05  # two white references differ by this much


def fit_training_range(
    inputs: Inputs,
    x: np.ndarray,
    groups: np.ndarray,
    classes: np.ndarray | None = None,
    more_inputs: Sequence[Inputs] = (),
) -> TrainingRange:
    """`x` holds the source's columns, with any disturbed copies that the model was fitted on."""
    kind, names = inputs.source.kind, _band_descriptors(inputs)
    described = descriptors(Inputs(inputs.source, names) if names else inputs, x)
    finite = np.isfinite(described).all(axis=1)
    x, described, one_class = x[finite], described[finite], np.zeros(finite.sum())
    folds = np.unique(np.asarray(groups)[finite], return_inverse=True)[1] % _FOLDS
    share = _SLACK_OF_SPECIES if kind == "spectrum" and classes is not None else _SLACK[kind]
    spread = np.maximum(described.std(axis=0), 1e-3 * np.abs(described).mean(axis=0) + 1e-12)
    labels = one_class if classes is None else np.asarray(classes)[finite]
    fitted = _with_limit(described, labels, folds, share * spread, _MARGIN)
    if kind == "bands":  # a few yellow leaves among green ones are learnt, and are no novelty
        own = _MARGIN * float(np.quantile(distances(fitted, described), _OWN_QUANTILE))
        fitted = replace(fitted, names=names, limit=max(fitted.limit, own))
    if kind == "spectrum" and any(_reads_level(block, x) for block in (inputs, *more_inputs)):
        usual = _reach(brightness_offsets, fitted, described, labels, folds, share * spread)
        fitted = replace(fitted, brightness=max(_SLACK_OF_BRIGHTNESS, _MARGIN * usual))
    if kind != "features":
        no_leaf, bright = check_leaves(Measured(np.array(inputs.source.wavelengths), x, {}))
        return replace(
            fitted,
            leaves_only=bool(no_leaf.mean() <= USUAL_SHARE),
            dark_backing=bool(bright.mean() <= USUAL_SHARE),
        )
    if not (backdrop := backdrop_of(inputs, x)).size:
        return fitted
    slack = np.full(backdrop.shape[1], _SLACK_OF_BACKDROP)
    return replace(fitted, backdrop=_with_limit(backdrop, one_class, folds, slack, 1.0))


def _band_descriptors(inputs: Inputs) -> tuple[str, ...]:
    """A model that reads only green and the red edge would take a red leaf for a green one."""
    if (
        inputs.names
        and not inputs.chain
        and set(band_source(REDEDGE).names) <= set(inputs.source.names)
    ):
        return tuple(dict.fromkeys([*inputs.names, "green_ratio", "red_ratio", "edge_ratio"]))
    return ()


def _reads_level(inputs: Inputs, x: np.ndarray) -> bool:
    """Whether shade changes these inputs. It leaves SNV and the slope of a logarithm alone."""
    lit, shaded = (model_inputs(inputs, x[:10] * light) for light in (1, 0.8))
    return bool(np.isclose(lit, shaded).mean() < 0.9)


def _with_limit(
    described: np.ndarray, labels: np.ndarray, folds: np.ndarray, slack: np.ndarray, margin: float
) -> TrainingRange:
    fitted = _ellipsoids(described, labels, slack)
    usual = _reach(distances, fitted, described, labels, folds, slack)
    return replace(fitted, limit=max(3.0, margin * usual))


def _reach(
    measure: Callable[[TrainingRange, np.ndarray], np.ndarray],
    fitted: TrainingRange,
    described: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    slack: np.ndarray,
) -> float:
    """A limit comes from groups that the ellipsoid has not seen, as new rows will be."""
    reach = measure(fitted, described)
    for fold in np.unique(folds):
        fitting = folds != fold
        unseen = ~fitting & np.isin(labels, labels[fitting])
        if fitting.sum() > 2 and unseen.any():
            others = _ellipsoids(described[fitting], labels[fitting], slack)
            reach[unseen] = measure(others, described[unseen])
    return float(np.quantile(reach, _QUANTILE))


def _ellipsoids(described: np.ndarray, labels: np.ndarray, slack: np.ndarray) -> TrainingRange:
    """A centre for each class, and the covariance that the classes share."""
    names, codes = np.unique(labels, return_inverse=True)
    centres = np.array([described[codes == code].mean(axis=0) for code in range(len(names))])
    within = (described - centres[codes]) / slack
    variances, axes = np.linalg.eigh(within.T @ within / len(within))
    whitening = axes / np.sqrt(variances + 1) / slack[:, None]
    return TrainingRange(centres.tolist(), whitening.tolist(), 0.0)
