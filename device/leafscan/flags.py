"""What can be wrong with a row: each flag's grade, threshold and words for the operator."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum


class Grade(IntEnum):
    GOOD = 0
    NOTE = 1  # shown with the number
    DOUBTFUL = 2  # kept, but left out of means, corrections and training
    NO_VALUE = 3  # the prediction stays empty


@dataclass(frozen=True)
class Flag:
    grade: Grade
    words: str
    threshold: float = float("nan")
    of_prediction: bool = False  # judges one model's answer, not the measurement


NOTE, DOUBTFUL, NO_VALUE = Grade.NOTE, Grade.DOUBTFUL, Grade.NO_VALUE

FLAGS = {
    # Calibration
    "no_calibration": Flag(NO_VALUE, "Nothing calibrates this scan. Show the panel."),
    "light_sensor_only": Flag(NOTE, "Calibrated by the light sensor alone. A panel is better."),
    "light_changed": Flag(DOUBTFUL, "The light has changed since the panel. Show it again.", 0.15),
    "implausible_reflectance": Flag(
        DOUBTFUL, "The leaf reads brighter than a leaf can. Show the panel in its light.", 1.0
    ),
    "panel_old": Flag(NOTE, "The panel was shown hours from this scan. Show it again.", 2),
    "panel_refused": Flag(NOTE, "The panel in view could not be used. Light it evenly."),
    "panel_capture": Flag(NOTE, "This scan shows the panel."),
    "colour_uncalibrated": Flag(NOTE, "No colour card or grey reference was used."),
    "card_refused": Flag(DOUBTFUL, "The colour card is hidden, misread or saturated.", 6.0),
    # Image
    "saturated": Flag(NO_VALUE, "A band is overexposed. Shorten the exposure.", 0.25),
    "too_dim": Flag(NO_VALUE, "A band is too dark to measure. Add light in that band.", 3000),
    "misaligned": Flag(DOUBTFUL, "The bands do not line up. Hold still, 0.2 m or more away.", 0.12),
    "rig_estimated": Flag(NOTE, "The lens spacing was estimated from the capture."),
    "bright_backing": Flag(DOUBTFUL, "The leaf lies on something bright. Lay it on black.", 0.35),
    "cut_by_frame": Flag(NOTE, "Part of the leaf is outside the frame, so its area is too low."),
    "few_pixels": Flag(DOUBTFUL, "Too little of the leaf is free of edges, gloss and shade.", 12),
    "no_leaves": Flag(NO_VALUE, "No leaf was found."),
    "canopy": Flag(NOTE, "All foliage is measured as one region."),
    "bands_dropped": Flag(NOTE, "Some wavelengths had no usable reference and are left empty."),
    # Device
    "exposure_drifted": Flag(DOUBTFUL, "The camera did not hold its locked exposure.", 0.05),
    "clock_unset": Flag(NOTE, "The clock was not set, so the time is unknown or approximate."),
    "no_gps": Flag(NOTE, "The GPS had no fix."),
    "simulated": Flag(NOTE, "This scan is simulated."),
    # Prediction
    "missing_input": Flag(NO_VALUE, "An input that the model needs is empty.", of_prediction=True),
    "not_a_leaf": Flag(NO_VALUE, "This does not reflect like a leaf.", of_prediction=True),
    "outside_training": Flag(
        DOUBTFUL, "This is unlike the leaves that the model was fitted on.", of_prediction=True
    ),
    "unknown_class": Flag(NOTE, "This is unlike every class of the model.", of_prediction=True),
    "leaf_model_on_canopy": Flag(
        NOTE, "A leaf model on a canopy: add meter readings to correct it.", of_prediction=True
    ),
}

_FROM_ELSEWHERE = Flag(DOUBTFUL, "This version of leafscan does not know this flag.")


def flag(name: str) -> Flag:
    return FLAGS.get(name, _FROM_ELSEWHERE)


def threshold(name: str) -> float:
    return FLAGS[name].threshold


def is_panel_old(age: timedelta) -> bool:
    """A panel or card that was shot after the scan has a negative age."""
    return abs(age) > timedelta(hours=threshold("panel_old"))


def grade(names: Iterable[str]) -> Grade:
    """The worst grade among the flags."""
    return max((flag(name).grade for name in names), default=Grade.GOOD)


def join_flags(names: Iterable[str]) -> str:
    """The text of a `flags` cell."""
    return ";".join(dict.fromkeys(names))


def split_flags(cell: object) -> tuple[str, ...]:
    return tuple(str(cell or "").replace(";", " ").split())
