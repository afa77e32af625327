"""The Python API: the commands' work, taking paths and returning plain rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from leafscan.errors import UsageError
from leafscan.flags import join_flags
from leafscan.pipeline.batch import scan_all
from leafscan.pipeline.inputs import find_inputs
from leafscan.pipeline.jobs import Failure, Options
from leafscan.pipeline.outputs import Outputs
from leafscan.pipeline.panel_search import named_panel
from leafscan.pipeline.scanner import Scanner
from leafscan.predict.model import Model, default_model, load_model, measurement_flags
from leafscan.results import Row

PathLike = str | os.PathLike[str]
_PATH_OPTIONS = ("panel", "flat", "white", "dark", "label_image")


def _options(given: dict[str, Any]) -> Options:
    if unknown := set(given) - set(Options.__dataclass_fields__):
        known = ", ".join(Options.__dataclass_fields__)
        raise UsageError(f"There is no option {min(unknown)}", f"The options are {known}.")
    paths: dict[str, Any] = {name: Path(given[name]) for name in _PATH_OPTIONS if given.get(name)}
    if isinstance(by_band := given.get("panel_reflectance"), Mapping):
        given = given | {"panel_reflectance": tuple(by_band.items())}
    return Options(**given | paths)


def _models(paths: Sequence[PathLike] | None) -> list[Model]:
    return [default_model()] if paths is None else [load_model(Path(path)) for path in paths]


def scan(
    *paths: PathLike, models: Sequence[PathLike] | None = None, jobs: int = 1, **options: Any
) -> list[Row]:
    """The rows of `leafscan scan`, without logging them. The first input that fails raises."""
    scanner = Scanner(_models(models), _options(options))
    inputs = find_inputs([Path(path) for path in paths], [scanner.options.label_image])
    rows = []
    for outcome in scan_all(inputs, scanner, Outputs(), jobs):
        if isinstance(outcome, Failure):
            raise outcome.error
        if models and outcome.unsuited:
            raise outcome.unsuited[0]
        rows += outcome.rows
    return rows


def panel(path: PathLike, **options: Any) -> list[Row]:
    """The rows of `leafscan panel`: one a band."""
    found = named_panel(Path(path), _options(options))
    bands = zip(found.wavelengths, found.radiance, found.reflectance, found.irradiance, strict=True)
    return [
        {
            "wavelength_nm": int(nm) if nm.is_integer() else nm,
            "radiance": float(f"{radiance:.6g}"),
            "reflectance": round(reflectance, 5),
            "irradiance": float(f"{irradiance:.6g}"),
            "serial": found.serial,
        }
        for nm, radiance, reflectance, irradiance in bands
    ]


def predict(rows: Iterable[Row], models: Sequence[PathLike] | None = None) -> list[Row]:
    """Each row with its predictions and their flags. Reflectance is a fraction."""
    given = list(rows)
    result = [row | {"flags": join_flags(measurement_flags(row.get("flags")))} for row in given]
    for model in _models(models):
        for row, prediction in zip(result, model.predict(given), strict=True):
            row |= prediction.cells()
            row["flags"] = join_flags(
                filter(None, [*str(row["flags"]).split(";"), *prediction.flags])
            )
    return result
