"""A logged scan as one sound, a few words, and a line for the journal."""

from collections.abc import Sequence

from leafscan.flags import Grade, flag, grade, join_flags, split_flags
from leafscan.hardware.controls import Signal
from leafscan.results import Row


def verdict(rows: Sequence[Row], calibrates: bool, panel_wanted: bool) -> tuple[Signal, list[str]]:
    if calibrates and not rows[0]["region"]:
        return Signal.DONE, ["Calibrated."]
    words = [flag(name).words for name in _flags(rows) if flag(name).grade >= Grade.DOUBTFUL]
    grades = [grade(split_flags(row["flags"])) for row in rows]
    if panel_wanted and not calibrates:
        return Signal.FAILED, ["Not calibrated: no usable panel is in view."]
    if min(grades) == Grade.NO_VALUE:
        return Signal.FAILED, words
    signal = Signal.DOUBTFUL if max(grades) >= Grade.DOUBTFUL else Signal.GOOD
    return signal, ["Calibrated."] * calibrates + words


def journal_fields(rows: Sequence[Row]) -> list[str]:
    fields = [f"regions={sum(bool(row['region']) for row in rows)}"]
    if len(rows) == 1:
        cells = rows[0].items()
        fields += [f"{name}={cell}" for name, cell in cells if name.endswith("_pred") and cell]
    return [*fields, f"flags={join_flags(_flags(rows))}"]


def _flags(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in split_flags(row["flags"])))
