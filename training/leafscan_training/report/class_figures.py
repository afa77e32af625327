"""Figures and scores for each class."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import auc, confusion_matrix, precision_recall_fscore_support, roc_curve

from leafscan.results import Row
from leafscan_training.outcome import Outcome
from leafscan_training.report.drawing import GREY, Drawing, drawn, panels, short

_MOST_NAMED = 24


def _roc_curves(outcome: Outcome) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """False and true positive rates of each class against the rest."""
    held = outcome.held_out
    assert held.probabilities is not None
    return {
        name: roc_curve(held.measured == name, held.probabilities[:, index])[:2]
        for index, name in enumerate(outcome.classes)
        if 0 < np.mean(held.measured == name) < 1
    }


def scores_by_class(outcome: Outcome) -> list[Row]:
    held, curves = outcome.held_out, _roc_curves(outcome)
    precision, recall, f1, _ = precision_recall_fscore_support(
        held.measured, held.predicted, labels=list(outcome.classes), zero_division=np.nan
    )
    return [
        {
            "Class": name,
            "Rows": len(set(held.rows[held.measured == name])),
            "Precision": precision[index],
            "Recall": recall[index],
            "F1": f1[index],
            "AUC": auc(*curves[name]) if name in curves else None,
        }
        for index, name in enumerate(outcome.classes)
    ]


def confusion(outcome: Outcome) -> Iterator[Drawing]:
    held, names = outcome.held_out, [short(name, 24) for name in outcome.classes]
    counts = confusion_matrix(held.measured, held.predicted, labels=list(outcome.classes))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.6 + 0.24 * len(names), 16)
    figure, (axes,) = panels(1, side + 0.6, side)
    image = axes.imshow(shares, cmap="Greens", vmin=0, vmax=1, interpolation="none")
    figure.colorbar(image, shrink=0.6, label="Share of the measured class")
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(labelsize=8, length=0)
    axes.set(xlabel="Predicted", ylabel="Measured")
    for row, column in np.argwhere(counts) if len(names) <= 2 * _MOST_NAMED else ():
        ink = "white" if shares[row, column] > 0.6 else "black"
        text = str(counts[row, column])
        axes.text(column, row, text, ha="center", va="center", size=8, color=ink, in_layout=False)
    yield drawn(figure, "confusion-matrix", "Confusion matrix of the held-out predictions.")


def roc(outcome: Outcome) -> Iterator[Drawing]:
    figure, (axes,) = panels(1, 7.5, 4.6)
    curves = sorted(_roc_curves(outcome).items(), key=lambda item: auc(*item[1]))
    for name, curve in curves[:_MOST_NAMED]:
        axes.plot(*curve, label=f"{short(name)} ({auc(*curve):.3f})")
    axes.plot([0, 1], [0, 1], ":", color=GREY, lw=0.7)
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate", aspect="equal")
    figure.legend(loc="outside right upper", title="Class (AUC)", labelspacing=0.3)
    which = f"the {_MOST_NAMED} hardest classes" if len(curves) > _MOST_NAMED else "each class"
    yield drawn(figure, "roc", f"ROC curves of {which} against the rest, on held-out rows.")
