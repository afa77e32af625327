"""The report of a training run: one HTML page, with its figures and predictions beside it."""

import math
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

import jinja2

from leafscan.files import write_durably
from leafscan.predict.model import Model
from leafscan.records.tables import write_rows
from leafscan.results import Row
from leafscan_training.dataset import Dataset
from leafscan_training.outcome import Outcome
from leafscan_training.report import class_figures, number_figures, tuning_figures
from leafscan_training.report.drawing import Drawing, style
from leafscan_training.report.summary import held_out_rows, verdict

_SCORES = {
    "rmse": ("RMSE", "the usual size of an error"),
    "mae": ("MAE", "mean absolute error"),
    "r2": ("R²", "1 is perfect, 0 is no better than the mean"),
    "adjusted_r2": ("Adjusted R²", "less an allowance for the number of inputs"),
    "bias": ("Bias", "mean of predicted − measured"),
    "coverage": ("Coverage", "share of readings inside the 90 % interval"),
    "rmse_tilted": ("RMSE, tilted", "with simulated tilt, shade and gloss"),
    "sensitivity": ("Sensitivity", "share of rows outside the healthy range that are called so"),
    "specificity": ("Specificity", "share of healthy rows that are called fine"),
    "false_positive_rate": ("False-positive rate", "share of healthy rows called low or high"),
    "f1": ("Macro F1", "every class counts the same"),
    "precision": ("Precision", "share of the calls that are right"),
    "recall": ("Recall", "share of a class that is found"),
    "auc": ("AUC", "area under the ROC curve; 0.5 is chance"),
    "accuracy": ("Accuracy", "share of rows that are right"),
    "brier": ("Brier score", "squared error of the probabilities; 0 is perfect"),
}
_FIGURE_LIST = ".figures"  # names the files of the last run, which the next one may remove


def write_report(dataset: Dataset, outcome: Outcome, model_path: Path, command: str) -> Path:
    """Beside `NAME.onnx` go `NAME.html`, `NAME-held-out.csv` and the folder `NAME-figures`."""
    model = Model(outcome.content, model_path.stem)
    predictions = model_path.with_name(f"{model_path.stem}-held-out.csv")
    write_rows(held_out_rows(dataset, outcome), "csv", predictions)
    sections = _figures(dataset, outcome, model.info.healthy_range)
    folder = model_path.with_name(f"{model_path.stem}-figures")
    _write_figures(folder, [drawing for section in sections.values() for drawing in section])

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"shown": _shown, "base64": lambda svg: b64encode(svg).decode()}
    page = environment.from_string((files(__name__) / "page.html").read_text("utf-8")).render(
        dataset=dataset,
        groups=len(set(dataset.groups)),
        outcome=outcome,
        model=model,
        verdict=verdict(dataset, outcome),
        scores=_score_rows(outcome),
        classes=class_figures.scores_by_class(outcome) if outcome.classes else [],
        candidates=_candidate_rows(outcome),
        figures=sections,
        command=command,
        folder=folder.name,
        predictions=predictions.name,
    )
    write_durably(model_path.with_suffix(".html"), page.encode())
    return model_path.with_suffix(".html")


def _figures(
    dataset: Dataset, outcome: Outcome, healthy_range: tuple[float, float] | None
) -> dict[str, list[Drawing]]:
    with style():
        if dataset.is_class:
            results, inputs = [*class_figures.confusion(outcome), *class_figures.roc(outcome)], []
        else:
            results = [
                *number_figures.predicted_against_measured(dataset, outcome, healthy_range),
                *number_figures.residuals_by_group(dataset, outcome),
                *number_figures.over_time(dataset, outcome),
            ]
            inputs = [*number_figures.correlations(dataset)]
        inputs += [*tuning_figures.spectra(dataset, outcome), *tuning_figures.selections(outcome)]
        tuning = [
            *tuning_figures.comparison(outcome),
            *tuning_figures.search_surfaces(outcome),
            *tuning_figures.fitness(outcome),
        ]
    return {"results": results, "tuning": tuning, "inputs": inputs}


def _write_figures(folder: Path, drawings: list[Drawing]) -> None:
    """A figure of an earlier model must not pass for one of this. The user's own files stay."""
    folder.mkdir(exist_ok=True)
    listing = folder / _FIGURE_LIST
    earlier = listing.read_text().split() if listing.exists() else []
    for path in folder.glob("*.svg"):
        if path.stem in earlier:
            path.unlink()
    listing.write_text("\n".join(drawing.name for drawing in drawings))
    for drawing in drawings:
        (folder / f"{drawing.name}.svg").write_bytes(drawing.svg)


def _score_rows(outcome: Outcome) -> list[Row]:
    guess = "Commonest class" if outcome.classes else "The mean"
    return [
        {
            "Score": _SCORES.get(key, (key,))[0],
            "This model": value,
            guess: None if key == "bias" else outcome.baseline.get(key),
            "Meaning": _SCORES.get(key, ("",))[-1],
        }
        for key, value in outcome.scores.items()
    ]


def _candidate_rows(outcome: Outcome) -> list[Row]:
    keys = ("f1", "auc", "brier") if outcome.classes else ("rmse", "mae", "r2", "rmse_tilted")
    return [
        {
            "Candidate": candidate.name,
            "Share": f"{candidate.weight:.0%}" if candidate.weight else None,
            **{_SCORES[k][0]: candidate.scores.get(k) for k in keys if k in outcome.scores},
            "Inputs": len(candidate.inputs),
            "Settings": ", ".join(f"{k} {_shown(v)}" for k, v in candidate.settings.items()),
            "Seconds": f"{candidate.seconds:.1f}",
        }
        for candidate in outcome.candidates
    ]


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.0f}" if abs(cell) >= 100 else f"{cell:#.3g}"
    return "" if cell is None else str(cell)
