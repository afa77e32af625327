"""A run's result as rows and as a sentence."""

from collections.abc import Iterator

from leafscan.results import Row
from leafscan_training.dataset import Dataset
from leafscan_training.outcome import Outcome


def verdict(dataset: Dataset, outcome: Outcome) -> str:
    scores, target = outcome.scores, dataset.target
    if dataset.is_class:
        guess = "always answering the commonest class"
        found = f"macro F1 {scores['f1']:.2f}, against {outcome.baseline['f1']:.2f}"
    else:
        guess = "always answering the mean"
        found = f"RMSE {scores['rmse']:.3g}, against {outcome.baseline['rmse']:.3g}"
    if outcome.beats_baseline:
        return f"On held-out rows this model predicts {target} with {found} for {guess}."
    return f"This model does not beat {guess} ({found}). Do not use it to predict {target}."


def summary_row(dataset: Dataset, outcome: Outcome) -> Row:
    return {
        "target": dataset.target,
        "rows": len(dataset),
        "group": dataset.group_by,
        **{name: float(f"{value:.6g}") for name, value in outcome.scores.items()},
        "beats_baseline": bool(outcome.beats_baseline),
        "recipe": outcome.recipe,
        "chosen": outcome.chosen,
    }


def held_out_rows(dataset: Dataset, outcome: Outcome) -> Iterator[Row]:
    held, target = outcome.held_out, dataset.target
    columns = {
        "id": dataset.ids[held.rows],
        "group": dataset.groups[held.rows],
        "fold": held.folds + 1,
    }
    columns |= {target: held.measured, f"{target}_pred": held.predicted}
    if held.low is not None and held.high is not None:
        columns |= {f"{target}_low": held.low, f"{target}_high": held.high}
    if held.probabilities is not None:
        columns[f"{target}_probability"] = held.probabilities.max(axis=1)
    taken = {name.casefold() for name in columns}
    for name, cells in dataset.columns.items():
        if name.casefold() not in taken and any(cells):
            columns[name] = cells[held.rows]
    order = held.rows.argsort(kind="stable")
    for row in zip(*(cells[order].tolist() for cells in columns.values()), strict=True):
        rounded = (float(f"{cell:.7g}") if isinstance(cell, float) else cell for cell in row)
        yield dict(zip(columns, rounded, strict=True))
