"""What the log's entries hold. A change is a new entry with the same key and the next version."""

from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct

from leafscan.predict.correction import Correction

VISIT_S = 12 * 3600  # a reading of a plant or plot covers its scans within this time
HIGHEST_SPAD = 200  # past any meter's display

TriggerState = Literal["waiting", "not_fired", "failed", "undone", "done"]


class Entry(Struct, frozen=True):
    """The unit that is stored, copied to cards and merged."""

    uid: str  # random, so that entries of different scanners never collide
    scanner: str
    kind: str  # scan, place, trigger, reading, plots, corrections or state
    key: str
    version: int
    logged: str
    body: str  # JSON


class Trigger(Struct, frozen=True, kw_only=True):
    """One wish for a capture, logged before the camera fires."""

    id: int = 0  # counts up in this log
    state: TriggerState = "waiting"
    cause: str = ""
    time: str | None = None
    time_source: str = ""
    boot_id: str = ""
    monotonic_s: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    plot: str | None = None
    plant: str | None = None
    series: str | None = None
    crop: str | None = None
    details: dict[str, Any] = {}


class Place(Struct, frozen=True, kw_only=True):
    """Where a scan belongs. It outlasts the scan's revisions."""

    series: str
    crop: str | None = None
    plot: str | None = None
    plant: str | None = None
    plot_list: str | None = None  # the key of the list that describes the plot
    trigger_key: str | None = None
    fired: str | None = (
        None  # by the scanner's clock, which dates readings; the camera's may differ
    )
    undone: bool = False


class Reading(Struct, frozen=True, kw_only=True):
    """A measured value. It belongs to `scan` and `region`, or `plant`, or `plot`, or waits."""

    id: int = 0  # counts up in this log
    target: str
    value: float
    source: str = ""
    raw: bytes = b""
    time: str | None = None
    trigger: int | None = None  # the one it was taken with, which pairs nothing
    by: str = ""  # who or what paired it
    scan: str | None = None
    region: int | None = None
    plant: str | None = None
    plot: str | None = None
    series: str = ""
    undone: bool = False
    # Region numbers may change when a scan is redone, so the leaf is known by its outline.
    box: tuple[float, float, float, float] | None = None
    scale: str | None = None
    trigger_key: str | None = None

    @property
    def paired(self) -> bool:
        return not self.undone and bool(self.region or self.plant or self.plot)


class SeriesCorrection(Struct, frozen=True):
    target: str
    model: str
    crop: str | None
    scale: str
    fit: Correction


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def epoch_of(time: str | None) -> float | None:
    """Seconds since 1970. A time with no offset is local."""
    try:
        return datetime.fromisoformat(time).timestamp() if time else None
    except (ValueError, OverflowError):
        return None


def day_of(time: str | None) -> str:
    """The local date of a time, or today's: the name of a series that was given none."""
    epoch = epoch_of(time)
    return (datetime.now() if epoch is None else datetime.fromtimestamp(epoch)).date().isoformat()
