"""From a Dataset to a checked ONNX file and its honest scores."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from msgspec.structs import replace

from leafscan.errors import InputError, UsageError
from leafscan.measure.transforms.chain import Crop, check_chain
from leafscan.predict.model_file import ModelInfo
from leafscan_training.blend import Blend
from leafscan_training.dataset import Dataset
from leafscan_training.dataset_range import fit_training_range
from leafscan_training.export import export, library_versions
from leafscan_training.findings import Findings
from leafscan_training.fitting import Fitted, Task, fit_candidates, make_task
from leafscan_training.outcome import Outcome
from leafscan_training.recipe import Recipe, default_recipe
from leafscan_training.splits import codes
from leafscan_training.validation import (
    Round,
    describe,
    interval_for,
    leaves_and_groups,
    outer_folds,
)
from leafscan_training.views import View, check_fits, disturbed_copies, view_of

TILTS = 7  # disturbed copies of each test row, where a recipe is judged on them
WORTH_WORKERS_S = 8
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]  # items, their number, their unit


def train(
    dataset: Dataset,
    recipe: Recipe | None = None,
    *,
    seed: int = 0,
    jobs: int = 1,
    healthy_range: tuple[float, float] | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Run the whole recipe in each outer fold for the scores, and on all rows for the model."""
    if not 0 <= seed < 2**31:
        raise UsageError(f"The seed is {seed}", f"Give one from 0 to {2**31 - 1}.")
    recipe = recipe or default_recipe(dataset.source.kind, dataset.is_class)
    recipe = replace(recipe, healthy_range=healthy_range or recipe.healthy_range)
    dataset = _cropped(dataset, recipe)
    recipe, views, skipped = _usable(dataset, recipe, seed)

    y = codes(dataset.y) if dataset.is_class else dataset.y.astype(float)
    leaves, groups = leaves_and_groups(dataset)
    folds = outer_folds(dataset, groups, recipe.split, seed)
    everything = (np.arange(len(y)), np.arange(0))
    tasks = [make_task(fold, y, groups, leaves, recipe, seed) for fold in [everything, *folds]]
    final, *outer = _run(tasks, recipe, views, jobs, progress)

    found = Findings(dataset, recipe, views, final, outer)
    validation = describe(dataset, recipe.split, folds)
    members = [found.member(index) for index in final.chosen]
    blend = Blend(members, final.task.baseline(final.task.train, 1)[0])
    info = _model_info(found, validation, seed)
    content, gap = export(blend, info, dataset.x, 1 if dataset.is_class else y.std())
    return Outcome(
        content=content,
        recipe=recipe.name,
        recipe_text=recipe.text,
        seed=seed,
        validation=validation,
        scores=found.scores,
        baseline=found.baseline,
        beats_baseline=found.beats_baseline,
        held_out=found.held_out,
        candidates=found.candidates,
        inputs=found.inputs,
        classes=found.classes,
        export_error=gap,
        notes=skipped + found.notes(),
    )


def _cropped(dataset: Dataset, recipe: Recipe) -> Dataset:
    """Drop what every candidate crops away, so that the model does not ask for it."""
    firsts = [next(iter(check_chain(c.chain)), None) for c in recipe.candidates]
    crops = [step for step in firsts if isinstance(step, Crop)]
    if dataset.source.kind != "spectrum" or len(crops) < len(firsts):
        return dataset
    return dataset.within(min(c.low_nm for c in crops), max(c.high_nm for c in crops))


def _usable(dataset: Dataset, recipe: Recipe, seed: int) -> tuple[Recipe, list[View], list[str]]:
    """The recipe less what this table cannot serve, a view for each candidate, and the reasons."""
    kind = dataset.source.kind
    tilts = TILTS if recipe.tilted else int(kind == "bands")
    if dataset.is_class or kind == "features":
        tilts = 0
    views: dict[bytes, View] = {}
    kept, skipped = [], {}
    for candidate in recipe.candidates:
        try:
            check_fits(dataset, candidate)
            if candidate.preparation not in views:
                views[candidate.preparation] = view_of(dataset, candidate, seed, tilts)
            kept.append(candidate)
        except InputError as error:
            skipped[candidate.name] = error.cause
    if not kept:
        raise InputError(
            f"Recipe {recipe.name} does not suit this table: {next(iter(skipped.values()))}",
            "Check the columns, --sensor and --recipe.",
        )
    return (
        replace(recipe, candidates=tuple(kept)),
        [views[candidate.preparation] for candidate in kept],
        [f"Candidate {name} was skipped: {cause}." for name, cause in skipped.items()],
    )


def _run(
    tasks: list[Task], recipe: Recipe, views: list[View], jobs: int, progress: Progress | None
) -> list[Round]:
    sharing: dict[bytes, list[int]] = {}
    for index, candidate in enumerate(recipe.candidates):
        sharing.setdefault(candidate.preparation, []).append(index)
    work = [(number, batch) for number in range(len(tasks)) for batch in sharing.values()]
    calls = [
        (tasks[n], views[batch[0]], [recipe.candidates[i] for i in batch]) for n, batch in work
    ]
    results = _fit_all(calls, jobs)
    fits: dict[tuple[int, int], Fitted] = {}
    for fitted, (number, batch) in zip(
        progress(results, len(work), "fit") if progress else results, work, strict=True
    ):
        fits |= {(number, index): fit for index, fit in zip(batch, fitted, strict=True)}
    return [
        Round.of(task, [fits[number, index] for index in range(len(views))], recipe)
        for number, task in enumerate(tasks)
    ]


def _fit_all(calls: list[tuple], jobs: int) -> Iterator[list[Fitted]]:
    started = time.process_time()
    for done, call in enumerate(calls):
        left = len(calls) - done
        if jobs > 1 and _worth_workers(time.process_time() - started, done, left):
            pool = Parallel(min(jobs, left), return_as="generator", max_nbytes=None)
            yield from pool(delayed(fit_candidates)(*rest) for rest in calls[done:])
            return
        yield fit_candidates(*call)


def _worth_workers(spent_s: float, done: int, left: int) -> bool:
    """They take seconds to start, so they are called in only once the job has proved long."""
    return spent_s > 0.5 and spent_s * left > WORTH_WORKERS_S * done


def _model_info(found: Findings, validation: str, seed: int) -> ModelInfo:
    dataset, recipe, final = found.dataset, found.recipe, found.final
    blocks = [found.views[index].inputs for index in final.chosen or [0]]
    # A tilted leaf is within the training range only for a model that holds on one.
    versions = [dataset.x, *disturbed_copies(dataset, TILTS * found.holds_tilted, [seed, 1])]
    groups, y = (np.tile(cells, len(versions)) for cells in (dataset.groups, dataset.y))
    is_number = not dataset.is_class
    return ModelInfo(
        target=dataset.target,
        unit=dataset.unit,
        sensor=dataset.sensor,
        scale=dataset.scale,
        scan=dataset.scan,
        inputs=blocks[0],
        more_inputs=tuple(blocks[1:]),
        classes=found.classes,
        interval=interval_for(final, found.outer, recipe) if is_number else None,
        target_range=(float(y.min()), float(y.max())) if is_number else None,
        healthy_range=recipe.healthy_range if is_number else None,
        training_range=fit_training_range(
            blocks[0], np.vstack(versions), groups, None if is_number else y, blocks[1:]
        ),
        validation={
            **found.scores,
            "rows": len(dataset),
            "held_out": validation,
            "beats_baseline": "yes" if found.beats_baseline else "no",
            "recipe": recipe.name,
            "seed": seed,
        },
        method=found.name_of(final),
        credit=recipe.credit,
        libraries=library_versions(),
    )
