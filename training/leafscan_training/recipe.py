"""Recipes: TOML files that name the candidates to compare, and how to hold rows out."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from leafscan.errors import UsageError
from leafscan.measure.transforms import check_chain
from leafscan.runtime import shipped_model
from leafscan_training.outcome import Setting
from leafscan_training.parameters import check_parameters

MAX_BYTES = 1_000_000
_FOLDER = Path(__file__).with_name("recipes")
_Count = Annotated[int, Meta(ge=1, le=1000)]
_Folds = Annotated[int, Meta(ge=2, le=1000)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Search(_Table, frozen=True):
    method: Literal["grid", "ga", "pso", "bayes", "none"] = "grid"
    population: Annotated[int, Meta(ge=2, le=1000)] = 20
    rounds: _Count = 100


class Selection(_Table, frozen=True):
    method: Literal["pearson", "pca", "entropy", "rfe", "cars", "lda"]
    keep: _Count | None = None
    shrinkage: Annotated[float, Meta(ge=1e-9, le=1)] | None = None
    rest: Annotated[float, Meta(ge=0, le=2)] = 0


class Split(_Table, frozen=True):
    method: Literal["kfold", "stratified", "kennard-stone"] = "kfold"
    folds: _Folds = 5
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1
    test_share: Annotated[float, Meta(gt=0, lt=1)] = 0.3
    by: str | None = None
    inner_folds: _Folds = 5


class Candidate(_Table, frozen=True):
    model: str
    name: str = ""
    inputs: tuple[str, ...] = ()
    chain: tuple[dict[str, Any], ...] = ()
    copies: Annotated[int, Meta(ge=0, le=20)] = 0
    originals: bool = True
    log: bool = False
    scale: Literal["standard", "unit", "symmetric", "centre", "whiten"] = "standard"
    select: Selection | None = None
    search: Search = Search()
    params: dict[str, Setting | tuple[float, float]] = {}
    max_rows: int | None = None

    @property
    def preparation(self) -> bytes:
        """Equal for candidates whose models see the same numbers, so that they can share them."""
        return msgspec.json.encode(
            [
                self.inputs,
                self.chain,
                self.copies,
                self.originals,
                self.log,
                self.scale,
                self.select,
            ]
        )


class Recipe(_Table, frozen=True):
    candidates: Annotated[tuple[Candidate, ...], Meta(min_length=1, max_length=200)] = (
        msgspec.field(name="candidate")
    )
    name: str = ""
    text: str = ""
    description: str = ""
    credit: str = ""
    split: Split = Split()
    average: _Count = 1
    min_gain: Annotated[float, Meta(ge=-1, le=1)] = 0.01
    tilted: bool = False
    scale_target: Literal["standard", "unit"] = "standard"
    healthy_range: tuple[float, float] | None = None
    # How the table is loaded, unless the command line says otherwise.
    sensor: str | None = None
    group: str | None = None
    scan: dict[str, Setting | bool] = {}


def recipe_names() -> list[str]:
    return list(_shipped())


def default_recipe(kind: str, is_class: bool) -> Recipe:
    """For a source of this kind: bands, spectrum or features."""
    return load_recipe(f"default-{kind}{'-classes' if is_class else ''}")


def load_recipe(name_or_path: str | Path) -> Recipe:
    path = _shipped().get(str(name_or_path).lower(), Path(name_or_path))
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is too large to be a recipe", "Check the name.")
        return parse_recipe(path.read_text(encoding="utf-8-sig"), path.stem)
    except OSError as error:
        raise UsageError(
            f"There is no recipe {name_or_path} ({error.strerror})",
            f"Name a TOML file, or one of: {', '.join(recipe_names())}.",
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from error


def parse_recipe(text: str, name: str) -> Recipe:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"Recipe {name} is not valid TOML: {error}") from error
    shared, listed = table.pop("shared", {}), table.get("candidate")
    if not isinstance(listed, list) or not all(isinstance(t, dict) for t in [shared, *listed]):
        raise UsageError(f"Recipe {name} needs [[candidate]] tables, and at most one [shared]")
    table |= {"name": name, "text": text, "candidate": [_spelt_out(shared | c) for c in listed]}
    try:
        recipe = msgspec.convert(table, Recipe)
    except msgspec.ValidationError as error:
        raise UsageError(f"Recipe {name} is wrong: {error}", _hint(str(error))) from error
    names = [candidate.name for candidate in recipe.candidates]
    for candidate in recipe.candidates:
        try:
            check_chain(candidate.chain)
            check_parameters(candidate.model, candidate.params)
            if names.count(candidate.name) > 1:
                raise UsageError("Two candidates have this name", "Give each its own `name`.")
        except UsageError as error:
            cause = f"Recipe {name}, candidate {candidate.name}: {error.cause}"
            raise UsageError(cause, error.remedy) from error
    if recipe.healthy_range and not recipe.healthy_range[0] < recipe.healthy_range[1]:
        raise UsageError(f"Recipe {name} is wrong: `healthy_range` must be [low, high]")
    return recipe


def _shipped() -> dict[str, Path]:
    return {p.stem: p for p in sorted([*_FOLDER.glob("*.toml"), shipped_model("spad.toml")])}


def _spelt_out(candidate: dict[str, Any]) -> dict[str, Any]:
    """`search = "pso"` is short for `search = {method = "pso"}`, and a name is optional."""
    steps: dict[str, Any] = {
        key: {"method": candidate[key]} if isinstance(candidate[key], str) else candidate[key]
        for key in ("select", "search")
        if key in candidate
    }
    methods = [step.get("method") for step in steps.values() if isinstance(step, dict)]
    return {"name": " ".join(map(str, [candidate.get("model"), *methods])), **candidate, **steps}


def _hint(message: str) -> str:
    """The known key or choice that is nearest to the one that was refused."""
    known = ["shared"]
    for table in (Recipe, Split, Candidate, Selection, Search):
        for field in msgspec.structs.fields(table):
            known += [field.encode_name, *(a for a in get_args(field.type) if isinstance(a, str))]
    refused = re.search(r"(?:unknown field|enum value) [`'](.*?)[`']", message)
    nearest = get_close_matches(refused[1].lower(), known, 1) if refused else []
    return f"Did you mean `{nearest[0]}`?" if nearest else "docs/recipes.md lists the keys."
