"""A folder of captures, photos or spectra as the table that `scan` would write for it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from leafscan.cli._shared import say, with_progress
from leafscan.errors import InputError, UsageError
from leafscan.pipeline.batch import scan_all
from leafscan.pipeline.inputs import find_inputs
from leafscan.pipeline.jobs import Failure, Options
from leafscan.pipeline.outputs import Outputs
from leafscan.pipeline.scanner import Scanner
from leafscan.records.tables import Table
from leafscan.runtime import keep_freed_memory


class _Choices(msgspec.Struct, forbid_unknown_fields=True):
    regions: Literal["leaves", "canopy", "held"] = "leaves"
    segmentation: Literal["auto", "wheat", "agarwood"] = "auto"


def scan_folder(
    folder: Path, choices: Mapping[str, object], jobs: int, **calibration: Any
) -> tuple[Table, int]:
    """The table, whose rows have no line numbers, and how many inputs failed. Nothing is logged."""
    try:
        chosen = msgspec.convert(choices, _Choices)
    except msgspec.ValidationError as error:
        raise UsageError(
            f"The recipe's `scan` is wrong: {error}", "It may set regions and segmentation."
        ) from error
    keep_freed_memory()
    folder = folder.resolve()  # labels may name folders above this one
    inputs = find_inputs([folder])
    options = Options(regions=chosen.regions, segmentation=chosen.segmentation, **calibration)
    scanner = Scanner([], options)
    rows, said = [], set()
    failed: dict[str, list[str]] = {}
    for found in with_progress(scan_all(inputs, scanner, Outputs(), jobs), inputs.count(), "input"):
        if error_found := found.error if isinstance(found, Failure) else found.failure:
            failed.setdefault(str(error_found), []).append(str(found.source))
        if not isinstance(found, Failure):
            rows += found.rows
            for message in found.messages:
                if message not in said:
                    said.add(message)
                    say(f"{found.source}: {message}")
    for cause, (first, *others) in failed.items():
        say(f"{', '.join([first, *(Path(other).name for other in others)])}: {cause}")
    if not rows:
        raise InputError(
            f"Nothing in {folder} could be scanned", "Name a table, or another folder."
        )
    columns = list({name: None for row in rows for name in row})
    cells = [["" if (cell := row.get(n)) is None else str(cell) for n in columns] for row in rows]
    return Table(folder.name, columns, cells, [0] * len(rows)), sum(map(len, failed.values()))
