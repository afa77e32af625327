"""What a training run found: everything that the summary and the report show."""

from dataclasses import dataclass, field

import numpy as np

Setting = float | int | str
Scores = dict[str, float]


@dataclass(frozen=True)
class SearchTrace:
    """The course of one search. Errors are RMSE, or the Brier score for classes."""

    method: str  # grid, ga, pso or bayes
    parameters: tuple[str, ...]  # all on log axes; empty where a network's weights were searched
    points: np.ndarray  # (trials, parameters)
    errors: np.ndarray  # (trials,)
    best: np.ndarray  # (rounds,) the lowest error so far
    mean: np.ndarray  # (rounds,) the mean error of that round


@dataclass(frozen=True)
class SelectionTrace:
    method: str  # pearson, pca, entropy, rfe or cars
    inputs: tuple[str, ...]  # all that it could choose from
    importance: np.ndarray  # (inputs,) in the method's own measure
    kept: tuple[str, ...]
    sizes: np.ndarray  # the selection curve: inputs kept at each step; may be empty
    errors: np.ndarray  # and the error there


@dataclass(frozen=True)
class CandidateResult:
    """One candidate: its scores on the outer folds, and its tuning on all rows."""

    name: str
    model: str
    inputs: tuple[str, ...]  # after selection; a spectrum's samples are named like r550
    settings: dict[str, Setting]
    scores: Scores  # the keys of Outcome.scores, without coverage
    fold_errors: np.ndarray  # RMSE, or macro F1, in each outer fold
    weight: float  # its share of the exported model; 0 where it was not chosen
    seconds: float  # processor time, over all folds
    search: SearchTrace | None = None
    selection: SelectionTrace | None = None


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that no scaling, selection, search or choice had seen.

    A single split leaves some rows out of this, and repeated folds list a row once a repeat.
    """

    rows: np.ndarray  # indices into the Dataset
    folds: np.ndarray  # from 0, counting on through the repeats
    measured: np.ndarray  # numbers, or class names
    predicted: np.ndarray
    low: np.ndarray | None = None  # the 90 % interval
    high: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # (rows, classes)


@dataclass(frozen=True)
class Outcome:
    content: bytes  # the ONNX file, already checked against the fitted model
    recipe: str
    recipe_text: str  # the TOML that ran
    seed: int
    validation: str  # in words: "5 folds, each plot held out whole"
    # Numbers: rmse, mae, r2, adjusted_r2 (where rows outnumber inputs), bias and coverage; with a
    # healthy range also sensitivity, specificity, false_positive_rate and precision; for camera
    # bands also rmse_tilted, on disturbed copies of the held-out rows.
    # Classes: f1, precision, recall and auc (all macro), accuracy and brier.
    scores: Scores
    baseline: Scores  # of always answering the training mean, or the commonest class
    beats_baseline: bool
    held_out: HeldOut
    candidates: tuple[CandidateResult, ...]  # in the recipe's order
    inputs: tuple[str, ...]  # those that the exported model uses
    classes: tuple[str, ...] = ()  # empty for a numeric target
    export_error: float = 0.0  # largest gap of file to fitted model, over the target's spread
    notes: list[str] = field(default_factory=list)  # sentences that the user should read

    @property
    def chosen(self) -> str:
        """The candidates that make up the exported model."""
        return " + ".join(c.name for c in self.candidates if c.weight > 0) or "baseline"
