"""Figures for a numeric target."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PureWindowsPath

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from leafscan.errors import InputError
from leafscan.records.tables import Table
from leafscan_training.dataset import Dataset
from leafscan_training.labels_keys import cells
from leafscan_training.outcome import Outcome
from leafscan_training.report.drawing import (
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PAGE_WIDTH,
    Drawing,
    dots,
    drawn,
    factor,
    panels,
    short,
    with_unit,
)

_MOST_BARS = 25


def predicted_against_measured(
    dataset: Dataset, outcome: Outcome, healthy_range: tuple[float, float] | None
) -> Iterator[Drawing]:
    held = outcome.held_out
    figure, (axes, residuals) = panels(2, PAGE_WIDTH / 2, 3.7)
    name, kinds = factor(dataset)
    kinds = {kind: mask for kind, mask in kinds.items() if mask[held.rows].any()}
    rest = ~np.any([np.zeros(len(dataset), bool), *kinds.values()], axis=0)
    parts = [("others", rest, GREY if kinds else GREEN)]
    parts += [(kind, kinds[kind], colour) for kind, colour in zip(kinds, COLOURS, strict=False)]
    for kind, mask, colour in parts:
        if (shown := mask[held.rows]).any():
            measured, predicted = held.measured[shown], held.predicted[shown]
            dots(axes, measured, predicted, colour, label=short(kind))
            dots(residuals, predicted, measured - predicted, colour)
    both = np.concatenate([held.measured, held.predicted])
    limits = (both.min() - 0.04 * np.ptp(both), both.max() + 0.04 * np.ptp(both))
    axes.plot(limits, limits, "-", color="black", lw=0.7)
    for panel, letter in ((axes, "a"), (residuals, "b")):
        panel.set_title(f"({letter})", loc="left", weight="bold")
        panel.set_box_aspect(1)
    axes.set(xlim=limits, ylim=limits, xlabel=with_unit(dataset, "Measured"))
    axes.set_ylabel(with_unit(dataset, "Predicted"))
    scores = f"R² = {outcome.scores['r2']:.3f}\nRMSE = {outcome.scores['rmse']:.3g} {dataset.unit}"
    axes.text(
        0.03, 0.98, f"{scores}\nn = {len(set(held.rows))}", transform=axes.transAxes, va="top"
    )
    if kinds:
        figure.legend(loc="outside lower center", ncols=4, title=short(name), markerscale=1.5)
    for end in healthy_range or ():
        axes.axvline(end, color=GREY, lw=0.7, ls=":")
        axes.axhline(end, color=GREY, lw=0.7, ls=":")
    residuals.axhline(0, color="black", lw=0.7)
    residuals.set(xlabel=with_unit(dataset, "Predicted"), ylabel=_residual(dataset))
    caption = (
        f"(a) Held-out predictions against the readings, with the 1:1 line: {outcome.validation}. "
        "(b) Their residuals."
    )
    if held.low is not None and held.high is not None:
        steps = np.array_split(np.argsort(held.predicted), min(8, len(held.rows)))
        at = [held.predicted[step].mean() for step in steps]
        reach = [[(end - held.predicted)[s].mean() for s in steps] for end in (held.low, held.high)]
        span = [held.predicted.min(), *at, held.predicted.max()]
        residuals.fill_between(span, *np.pad(reach, ((0, 0), (1, 1)), "edge"), color="#0001", lw=0)
        caption += " The band is the mean 90 % interval."
    caption += " Dotted lines mark the healthy range." * bool(healthy_range)
    yield drawn(figure, "predicted-against-measured", caption)


def _residual(dataset: Dataset) -> str:
    return "Measured − predicted" + f" ({dataset.unit})" * bool(dataset.unit)


def residuals_by_group(dataset: Dataset, outcome: Outcome) -> Iterator[Drawing]:
    held = outcome.held_out
    if dataset.group_by and len(dataset) >= 2 * len(set(dataset.groups)):
        name, groups = dataset.group_by, dataset.groups[held.rows]
    elif name := factor(dataset)[0]:
        groups = dataset.columns[name][held.rows]
    else:
        name, groups = "fold", (held.folds + 1).astype(str)
    sizes = Counter(groups.tolist())
    misses = {
        g: (held.measured - held.predicted)[groups == g] for g, _ in sizes.most_common(_MOST_BARS)
    }
    order = sorted(misses, key=lambda group: misses[group].mean())
    figure, (axes,) = panels(1, PAGE_WIDTH, 1.1 + 0.22 * len(order))
    residuals = np.concatenate([misses[group] for group in order])
    places = np.repeat(np.arange(len(order)), [len(misses[group]) for group in order])
    dots(axes, residuals, places + np.random.default_rng(0).uniform(-0.2, 0.2, len(places)))
    axes.plot([misses[g].mean() for g in order], range(len(order)), "|", color=ORANGE, ms=11, mew=2)
    axes.axvline(0, color="black", lw=0.7)
    # A person knows a scan by its file, and not by its id.
    sources = dataset.columns["source"][held.rows] if "source" in dataset.columns else groups
    files = dict(zip(groups, sources, strict=True)) if name == "scan" else {}
    labels = [
        f"{short(PureWindowsPath(files.get(group, '')).name or group)}  "
        f"(n {len(set(held.rows[groups == group]))}, "
        f"RMSE {np.sqrt(np.mean(misses[group] ** 2)):.3g})"
        for group in order
    ]
    axes.set_yticks(range(len(order)), labels, fontsize=8)
    axes.set(xlabel=_residual(dataset), ylim=(-0.7, len(order) - 0.3))
    which = f", for the {len(order)} largest of {len(sizes)}" * (len(sizes) > len(order))
    caption = f"Held-out residuals by {name}{which}. The bar is the group's mean."
    yield drawn(figure, "residuals-by-group", caption)


def correlations(dataset: Dataset) -> Iterator[Drawing]:
    source, overall = dataset.source, _pearson(dataset.x, dataset.y)
    name, kinds = factor(dataset)
    by_kind = {kind: _pearson(dataset.x[rows], dataset.y[rows]) for kind, rows in kinds.items()}
    label = with_unit(dataset, "Pearson's r with")
    if source.kind == "features":
        top = np.argsort(np.abs(np.nan_to_num(overall)))[-_MOST_BARS:]
        figure, (axes,) = panels(1, PAGE_WIDTH, 1.1 + 0.2 * len(top))
        axes.barh(range(len(top)), overall[top], color="#c9cecb", label="all")
        axes.set_yticks(range(len(top)), [short(source.names[i]) for i in top], fontsize=8)
        for kind, r in by_kind.items():
            axes.plot(r[top], range(len(top)), "o", ms=3.5, label=short(kind))
        axes.set(xlabel=label, xlim=(-1, 1))
        what = "the most telling features"
    else:
        figure, (axes,) = panels(1, PAGE_WIDTH, 3.2)
        marker = "o" if source.kind == "bands" else ""
        for kind, r in by_kind.items():
            axes.plot(source.wavelengths, r, marker=marker, ms=3, lw=0.9, label=short(kind))
        axes.plot(source.wavelengths, overall, "k-", marker=marker, ms=4, lw=2, label="all")
        axes.axhline(0, color=GREY, lw=0.7)
        axes.set(xlabel="Wavelength (nm)", ylabel=label, ylim=(-1.03, 1.03))
        if source.kind == "bands":
            axes.set_xticks(source.wavelengths)
        what = "each band"
    if kinds:
        figure.legend(loc="outside right upper", title=short(name))
    by = f", also by {name}" * bool(kinds)
    yield drawn(figure, "correlation", f"Correlation of {what} with {dataset.target}{by}.")


def _pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(axis=0), y - y.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        return y @ x / (np.linalg.norm(x, axis=0) * np.linalg.norm(y))


def over_time(dataset: Dataset, outcome: Outcome) -> Iterator[Drawing]:
    """Only where the table has several days, as dates or as numbers."""
    rows = np.array([*dataset.columns.values()]).T.tolist()
    try:
        texts = np.array(cells(Table("", [*dataset.columns], rows, []), "day"))
        dated = texts != ""
        counted = all(text.isdecimal() for text in texts[dated])
        days, day = np.unique(texts[dated].astype(int if counted else "M8[D]"), return_inverse=True)
    except (InputError, ValueError):
        return
    if not 2 <= len(days) <= len(dataset) / 2:
        return
    name, kinds = factor(dataset)
    predicted = np.full(len(dataset), np.nan)
    predicted[outcome.held_out.rows] = outcome.held_out.predicted
    figure, (axes,) = panels(1, PAGE_WIDTH, 3.4)
    for (kind, mask), colour in zip((kinds or {"all": dated}).items(), COLOURS, strict=False):
        for values, line, label in ((dataset.y, "o-", short(kind)), (predicted, "x--", None)):
            known = (mask & np.isfinite(values))[dated]
            count = np.bincount(day[known], minlength=len(days))
            sums = np.bincount(day[known], values[dated][known], len(days))
            seen = count > 0
            axes.plot(days[seen], sums[seen] / count[seen], line, color=colour, ms=4, label=label)
    if not counted:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set(xlabel="Day", ylabel=with_unit(dataset))
    if kinds:
        figure.legend(loc="outside right upper", title=short(name))
    caption = f"Mean {dataset.target} over time: measured (solid) and held-out predicted (dashed)."
    yield drawn(figure, "over-time", caption)
