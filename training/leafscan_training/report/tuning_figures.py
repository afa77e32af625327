"""Figures of how the model came about: candidates, searches, and the inputs that were chosen."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from leafscan.measure.bands import wavelength_of
from leafscan_training.dataset import Dataset
from leafscan_training.outcome import CandidateResult, Outcome
from leafscan_training.report.drawing import (
    GREEN,
    GREY,
    ORANGE,
    Drawing,
    drawn,
    panels,
    short,
    with_unit,
)

_MOST_PANELS = 6
_MOST_BARS = 20
_MOST_SPECTRA = 24


def _by_weight(outcome: Outcome) -> list[CandidateResult]:
    return sorted(outcome.candidates, key=lambda candidate: -candidate.weight)


def _error_name(outcome: Outcome) -> str:
    return "Brier score" if outcome.classes else "RMSE"


def comparison(outcome: Outcome) -> Iterator[Drawing]:
    key, label = ("f1", "Macro F1") if outcome.classes else ("rmse", "RMSE")
    candidates = outcome.candidates
    figure, (axes,) = panels(1, 7.5, 1.1 + 0.26 * len(candidates))
    for place, candidate in enumerate(candidates):
        colour = GREEN if candidate.weight else GREY
        axes.barh(place, candidate.scores[key], color=colour, alpha=0.55, height=0.65)
        axes.plot(candidate.fold_errors, [place] * len(candidate.fold_errors), "k.", ms=3)
    axes.axvline(outcome.baseline[key], color=ORANGE, lw=1, ls="--")
    axes.set_yticks(range(len(candidates)), [short(c.name, 40) for c in candidates])
    axes.set(xlabel=f"Held-out {label}", ylim=(len(candidates) - 0.4, -0.6))
    guess = "the commonest class" if outcome.classes else "the mean"
    yield drawn(
        figure,
        "candidates",
        f"Each candidate's {label}, with a dot for each fold. Green ones are in the exported "
        f"model. The dashed line is always answering {guess}.",
    )


def search_surfaces(outcome: Outcome) -> Iterator[Drawing]:
    searches = [
        (candidate.name, candidate.search)
        for candidate in _by_weight(outcome)
        if candidate.search and candidate.search.parameters and len(candidate.search.errors) > 2
    ][:_MOST_PANELS]
    if not searches:
        return
    figure, all_axes = panels(len(searches), 3.3, 2.7)
    for axes, (name, search) in zip(all_axes, searches, strict=True):
        tried = np.isfinite(search.errors) & (search.points > 0).all(axis=1)
        points, errors = np.log10(search.points[tried]), search.errors[tried]
        axes.set(
            title=f"{short(name, 32)} ({search.method})", xlabel=f"log₁₀ {search.parameters[0]}"
        )
        if not tried.any():
            continue
        if len(search.parameters) == 1:
            order = np.argsort(points[:, 0])
            axes.plot(points[order, 0], errors[order], ".-")
            axes.set_ylabel(_error_name(outcome))
            best = points[errors.argmin(), 0], errors.min()
        else:
            # The scale stops short of the worst trials, which would flatten the valley.
            top = np.quantile(errors, 0.8)
            worst_first = np.argsort(-errors)
            x, y = points[worst_first, :2].T
            colours = {"cmap": "viridis_r", "vmin": errors.min(), "vmax": top}
            marks = axes.scatter(x, y, c=errors[worst_first], s=22, lw=0, **colours)
            figure.colorbar(marks, ax=axes, label=_error_name(outcome), extend="max")
            axes.set_ylabel(f"log₁₀ {search.parameters[1]}")
            best = x[-1], y[-1]
        axes.plot(*best, "*", color=ORANGE, ms=11, mec="white", mew=0.5)
    caption = "The search surface on all rows: each trial's cross-validated error. ★ is the best."
    yield drawn(figure, "search-surface", caption)


def fitness(outcome: Outcome) -> Iterator[Drawing]:
    searches = [
        (candidate.name, candidate.search)
        for candidate in _by_weight(outcome)
        if candidate.search and candidate.search.method != "grid" and len(candidate.search.best) > 1
    ][:_MOST_PANELS]
    if not searches:
        return
    figure, all_axes = panels(len(searches), 3.3, 2.5)
    for axes, (name, search) in zip(all_axes, searches, strict=True):
        rounds = np.arange(1, len(search.best) + 1)
        axes.plot(rounds, search.mean, color=GREY, label="mean")
        axes.plot(rounds, search.best, color=GREEN, lw=1.8, label="best so far")
        axes.set(title=f"{short(name, 32)} ({search.method})", ylabel=_error_name(outcome))
        axes.set_xlabel("Generation" if search.method == "ga" else "Round")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
    all_axes[0].legend()
    yield drawn(figure, "fitness", "Best and mean fitness in each round of the search.")


def selections(outcome: Outcome) -> Iterator[Drawing]:
    """One figure for each method of selection."""
    seen = set()
    for candidate in _by_weight(outcome):
        if not (trace := candidate.selection) or trace.method in seen:
            continue
        seen.add(trace.method)
        figure, (axes, *curve) = panels(1 + bool(len(trace.sizes)), 4.4, 3.8)
        colours = np.where(np.isin(trace.inputs, trace.kept), GREEN, GREY)
        wavelengths = [wavelength_of(name) for name in trace.inputs]
        if len(wavelengths) > _MOST_BARS and all(wavelengths):
            axes.vlines(wavelengths, 0, trace.importance, colors=colours, lw=0.8)
            axes.set(xlabel="Wavelength (nm)", ylabel="Importance")
        else:
            top = np.argsort(np.abs(np.nan_to_num(trace.importance)))[-_MOST_BARS:]
            axes.barh(range(len(top)), trace.importance[top], color=colours[top])
            axes.set_yticks(range(len(top)), [short(trace.inputs[i]) for i in top], fontsize=8)
            axes.set_xlabel("Importance")
        for axes in curve:
            axes.plot(trace.sizes, trace.errors, ".-")
            axes.plot(
                trace.sizes[np.argmin(trace.errors)], np.min(trace.errors), "*", c=ORANGE, ms=11
            )
            axes.set(xlabel="Inputs kept", ylabel="Cross-validated error")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        yield drawn(
            figure,
            f"selection-{trace.method}",
            f"Selection by {trace.method} for {candidate.name}. Kept inputs are green.",
        )


def spectra(dataset: Dataset, outcome: Outcome) -> Iterator[Drawing]:
    """Mean spectra, with the bands of the exported model, or else of a candidate that chose."""
    if dataset.source.kind == "features":
        return
    if dataset.is_class:
        parts = {short(name): dataset.y == name for name in outcome.classes[:_MOST_SPECTRA]}
        title, what = short(dataset.target), "each class"
    else:
        fifths = np.array_split(np.argsort(dataset.y), 5)
        parts = {f"{dataset.y[f[0]]:.3g} to {dataset.y[f[-1]]:.3g}": f for f in fifths}
        title, what = with_unit(dataset), "each fifth of the readings"
    figure, (axes,) = panels(1, 8.5, max(3.4, 0.6 + 0.17 * len(parts)))
    marker = "o" if dataset.source.kind == "bands" else ""
    for name, rows in parts.items():
        mean = dataset.x[rows].mean(axis=0)
        axes.plot(dataset.source.wavelengths, mean, marker=marker, ms=3, lw=1, label=name)
    caption = f"Mean reflectance of {what}."
    for candidate in _by_weight(outcome):
        if (trace := candidate.selection) and (
            kept := [*filter(None, map(wavelength_of, trace.kept))]
        ):
            edge = axes.get_xaxis_transform()
            axes.vlines(kept, 0, 1, transform=edge, colors="#0003", lw=1, zorder=0)
            caption += f" Lines mark the {len(kept)} bands chosen for {candidate.name}."
            break
    else:
        caption += " No candidate chose among the bands."
    axes.set(xlabel="Wavelength (nm)", ylabel="Reflectance")
    figure.legend(loc="outside right upper", title=title, labelspacing=0.3)
    yield drawn(figure, "spectra", caption)
