"""The rounds of a run, put together as the scores, tables and notes of its Outcome."""

import numpy as np
from sklearn.decomposition import PCA

from leafscan_training.blend import Member
from leafscan_training.dataset import Dataset
from leafscan_training.dataset_notes import some
from leafscan_training.fitting import SEARCH_ROWS
from leafscan_training.outcome import CandidateResult, HeldOut, Scores, SelectionTrace
from leafscan_training.recipe import Recipe
from leafscan_training.scores import range_scores
from leafscan_training.selection.selector import Selector
from leafscan_training.validation import Round, beats_baseline, interval_for, score
from leafscan_training.views import View

FRAGILE = 1.6  # times the RMSE, on tilted leaves
GROSS = 6  # times the median error, which is four standard deviations


class Findings:
    def __init__(
        self, dataset: Dataset, recipe: Recipe, views: list[View], final: Round, outer: list[Round]
    ) -> None:
        self.dataset, self.recipe, self.views = dataset, recipe, views
        self.final, self.outer = final, outer
        self.classes = tuple(np.unique(dataset.y).tolist()) if dataset.is_class else ()
        self._rows = np.concatenate([round_.task.test for round_ in outer])
        self._y = final.task.y[self._rows]

        self.candidates = tuple(map(self._candidate, range(len(views))))
        used = (name for index in final.chosen for name in self.candidates[index].inputs)
        self.inputs = tuple(dict.fromkeys(used))
        predicted = np.hstack([round_.tested(round_.chosen) for round_ in outer])
        baseline = np.hstack([round_.tested([]) for round_ in outer])
        self.held_out = self._held_out(predicted[0])
        self.scores = score(self._y, predicted, len(self.inputs)) | self._further_scores()
        if "rmse_tilted" in self.scores and not recipe.tilted:
            # Candidates that tie on flat leaves differ a hundredfold on tilted ones, so a fold
            # that chose others says nothing about the exported model.
            exported = np.hstack([round_.tested(final.chosen) for round_ in outer])
            self.scores["rmse_tilted"] = score(self._y, exported)["rmse_tilted"]
        self.baseline = score(self._y, baseline[:1])
        self.beats_baseline = bool(final.chosen) and beats_baseline(
            self._y, predicted[0], baseline[0]
        )

    @property
    def holds_tilted(self) -> bool:
        if all(self.recipe.candidates[index].copies for index in self.final.chosen or [0]):
            return True
        return self.scores.get("rmse_tilted", np.inf) <= FRAGILE * self.scores.get("rmse", 0)

    def name_of(self, round_: Round) -> str:
        names = [self.recipe.candidates[index].name for index in sorted(round_.chosen)]
        return " + ".join(names) or "baseline"

    def member(self, index: int) -> Member:
        member = self.final.fits[index].member
        assert member is not None
        return member

    def notes(self) -> list[str]:
        notes, scores = [], self.scores
        guess = "the commonest class" if self.classes else "the mean"
        if not self.final.chosen:
            notes.append(f"No candidate beats {guess}, so the model always answers that.")
        elif not self.beats_baseline:
            notes.append(f"This model does not beat {guess} on held-out rows. Do not rely on it.")
        elif "rmse_tilted" in scores and not self.holds_tilted:
            notes.append(
                f"On simulated tilted and glossy leaves the RMSE rises from {scores['rmse']:.3g} "
                f"to {scores['rmse_tilted']:.3g}. If new leaves will not lie as these did, train "
                "with --recipe tilted."
            )
        if not self.classes:
            notes += self._suspect_readings()
        if len(self.outer) == 1 and set(self.outer[0].chosen) != set(self.final.chosen):
            notes.append(
                f"The scores are those of {self.name_of(self.outer[0])}, chosen without the test "
                f"rows. On all rows the same rule chose {self.name_of(self.final)}."
            )
        if len(self.dataset) > SEARCH_ROWS:
            notes.append(f"Candidates were tuned on {SEARCH_ROWS} rows, then fitted on all.")
        return notes

    def _suspect_readings(self) -> list[str]:
        """Readings that stand beside the wrong leaves are the commonest cause of a poor model."""
        held, ids = self.held_out, self.dataset.ids
        if not self.beats_baseline:
            numbered = len({*self.dataset.columns.get("region", ())}) > 1
            return ["Check that the readings number the leaves as the overlays do."] * numbered
        errors = np.abs(held.predicted - held.measured)
        limit = max(GROSS * np.median(errors), self._y.std())
        worst = [at for at in np.argsort(-errors) if errors[at] > limit]
        named = {ids[held.rows[at]]: at for at in worst}
        if not named:
            return []
        listed = some(
            f"{name} ({held.measured[at]:.3g}, predicted {held.predicted[at]:.3g})"
            for name, at in named.items()
        )
        return [f"Check for a slip, or for leaves in another order. These were kept: {listed}."]

    def _held_out(self, predicted: np.ndarray) -> HeldOut:
        sizes = [len(round_.task.test) for round_ in self.outer]
        known = (self._rows, np.repeat(np.arange(len(sizes)), sizes), self.dataset.y[self._rows])
        if self.classes:
            names = np.array(self.classes)[predicted.argmax(axis=1)]
            return HeldOut(*known, names, probabilities=predicted)
        low, high = np.hstack(
            [
                interval_for(round_, self.outer, self.recipe).around(values)
                for round_, values in zip(
                    self.outer, np.split(predicted, np.cumsum(sizes)[:-1]), strict=True
                )
            ]
        )
        return HeldOut(*known, predicted, low, high)

    def _further_scores(self) -> Scores:
        held, healthy = self.held_out, self.recipe.healthy_range
        if held.low is None or held.high is None:
            return {}
        scores = {"coverage": float(np.mean((held.low <= self._y) & (self._y <= held.high)))}
        return scores | (range_scores(self._y, held.predicted, healthy) if healthy else {})

    def _candidate(self, index: int) -> CandidateResult:
        candidate, fit = self.recipe.candidates[index], self.final.fits[index]
        selection = self._selection(index)
        inputs = selection.kept if selection else self.views[index].names
        tested = [round_.tested([index]) for round_ in self.outer]
        by_fold = [
            score(round_.task.y[round_.task.test], predicted)["f1" if self.classes else "rmse"]
            for round_, predicted in zip(self.outer, tested, strict=True)
        ]
        chosen = self.final.chosen
        return CandidateResult(
            name=candidate.name,
            model=candidate.model,
            inputs=inputs,
            settings=fit.settings,
            scores=score(self._y, np.hstack(tested), len(inputs)),
            fold_errors=np.array(by_fold),
            weight=1 / len(chosen) if index in chosen else 0.0,
            seconds=sum(round_.fits[index].seconds for round_ in [self.final, *self.outer]),
            search=fit.search,
            selection=selection,
        )

    def _selection(self, index: int) -> SelectionTrace | None:
        select, names = self.recipe.candidates[index].select, self.views[index].names
        step = self.member(index).steps[-1]
        if select and isinstance(step, Selector):
            kept = tuple(names[column] for column in step.get_support(indices=True))
            return SelectionTrace(
                select.method, names, step.importance_, kept, step.sizes_, step.errors_
            )
        if isinstance(step, PCA):
            share = step.explained_variance_ratio_ @ step.components_**2
            return SelectionTrace("pca", names, share, names, np.zeros(0), np.zeros(0))
        return None
