"""The table as one candidate sees it: its inputs, for each row and for that row's copies."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from leafscan.errors import InputError
from leafscan.measure.indices import compute_indices, five_bands
from leafscan.predict.inputs import model_inputs, named_inputs
from leafscan.predict.model_file import Inputs
from leafscan_training.dataset import Dataset
from leafscan_training.disturb import disturbed
from leafscan_training.kinds import FOR_CLASSES, FOR_NUMBERS
from leafscan_training.recipe import Candidate

COPIED_ROWS = 2000  # a larger table gets fewer copies of each row, down to one


@dataclass(frozen=True)
class View:
    """Nothing here is fitted, and a version of a row goes wherever that row goes."""

    inputs: Inputs
    names: tuple[str, ...]
    fitting: np.ndarray  # (versions, rows, inputs)
    testing: np.ndarray  # the same: each row as measured and, for camera bands, tilted

    def to_fit(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs, and the row that each came from."""
        return np.concatenate(self.fitting[:, rows]), np.tile(rows, len(self.fitting))

    def to_test(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate(self.testing[:, rows])


def disturbed_copies(dataset: Dataset, count: int, seed: list[int]) -> list[np.ndarray]:
    rng, most = np.random.default_rng(seed), max(1, COPIED_ROWS // len(dataset))
    return [disturbed(dataset.x, rng) for _ in range(min(count, most))]


def check_fits(dataset: Dataset, candidate: Candidate) -> None:
    """Raise InputError, with the reason, unless the candidate is meant for a table like this."""
    kind, target = dataset.source.kind, dataset.target
    if candidate.model not in (FOR_CLASSES if dataset.is_class else FOR_NUMBERS):
        holds = "classes" if dataset.is_class else "numbers"
        raise InputError(f"{target} holds {holds}, which {candidate.model} does not predict")
    if candidate.select and candidate.select.method == "lda" and not dataset.is_class:
        raise InputError(f"discriminant axes need classes, and {target} holds numbers")
    if candidate.max_rows is not None and len(dataset) > candidate.max_rows:
        raise InputError(f"it is meant for at most {candidate.max_rows} rows")
    if kind == "features" and (candidate.chain or candidate.copies):
        raise InputError("transforms and disturbed copies need reflectance")


def view_of(dataset: Dataset, candidate: Candidate, seed: int, tilts: int) -> View:
    inputs = Inputs(dataset.source, (), candidate.chain)
    if candidate.inputs:
        inputs = Inputs(dataset.source, _matching(dataset, inputs, candidate), candidate.chain)
    names, flat = named_inputs(inputs, dataset.x)
    if not np.isfinite(flat).all():
        row, column = np.argwhere(~np.isfinite(flat))[0]
        raise InputError(f"{names[column]} cannot be computed for {dataset.ids[row]}")
    if not np.ptp(flat, axis=0).any():
        raise InputError("its inputs are the same in every row")

    def version(reflectance: np.ndarray) -> np.ndarray:
        values = model_inputs(inputs, reflectance)
        return np.where(np.isfinite(values), values, flat)

    copies = [version(copy) for copy in disturbed_copies(dataset, candidate.copies, [seed, 1])]
    fitting = [flat, *copies] if candidate.originals or not copies else copies
    testing = [flat, *map(version, disturbed_copies(dataset, tilts, [seed, 2]))]
    return View(inputs, names, np.stack(fitting), np.stack(testing))


def _matching(dataset: Dataset, everything: Inputs, candidate: Candidate) -> tuple[str, ...]:
    """A pattern passes over the indices that these rows cannot give. A name never does."""
    own, source = named_inputs(everything, dataset.x[:1])[0], dataset.source
    indices = {}
    if source.kind == "bands":
        indices = compute_indices(five_bands(source.wavelengths, dataset.x.T))
    known = {name.lower(): name for name in (*own, *indices)}
    families = {"bands": own, "indices": tuple(indices)}
    names: list[str] = []
    for pattern in map(str.lower, candidate.inputs):
        if pattern in known:
            names.append(known[pattern])
            continue
        found = families.get(pattern) or [
            n for key, n in known.items() if fnmatchcase(key, pattern)
        ]
        if not found:
            raise InputError(f"the table gives no input named {pattern}")
        names += [name for name in found if np.isfinite(indices.get(name, 0)).all()]
    if not names:
        raise InputError(f"the table lacks a band for {', '.join(candidate.inputs)}")
    return tuple(dict.fromkeys(names))
