"""Which capture on a camera's card belongs to which trigger.

Nothing goes by counting, so a missed trigger or a press of the camera's own button shifts
nothing. A trigger is matched by the capture's id; or by the time that the camera confirmed; or,
where no confirmation came, by the time that its neighbours' confirmations imply. Whatever fits
two ways stays unmatched.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

SAME_MOMENT_S = 0.4  # under half of the camera's shortest interval
SAME_CLOCK_S = 2.0  # a larger step against our own clock is a restart, or a first GPS fix
UNCONFIRMED_S = 1.5
_YEAR_2000_S = 946_684_800


@dataclass(frozen=True)
class Fired:
    trigger: int
    boot: str
    monotonic_s: float
    utc_s: float | None = None  # where our clock was set
    capture: str | None = None
    clock_s: float | None = None  # the camera's confirmation


@dataclass(frozen=True)
class Stored:
    capture: str
    power_up: str  # the NNNNSET folder
    clock_s: float


class _Timeline:
    def __init__(self, captures: Iterable[Stored]) -> None:
        self._captures = sorted(captures, key=lambda stored: stored.clock_s)
        self._times = [stored.clock_s for stored in self._captures]

    def between(self, start: float, end: float) -> list[Stored]:
        return self._captures[bisect_left(self._times, start) : bisect_right(self._times, end)]

    def near(self, clock_s: float, within_s: float = SAME_MOMENT_S) -> list[Stored]:
        return self.between(clock_s - within_s, clock_s + within_s)


def match(triggers: Sequence[Fired], card: Sequence[Stored]) -> dict[int, str | None]:
    """The capture of each trigger that can be told; None where the card proves there was none."""
    by_id = {stored.capture: stored for stored in card}
    found = {fired.trigger: by_id[fired.capture] for fired in triggers if fired.capture in by_id}

    def unclaimed() -> _Timeline:
        return _Timeline(set(by_id.values()) - set(found.values()))

    timeline = unclaimed()
    unnamed = [fired for fired in triggers if not fired.capture]
    found |= _unique(pair for run in _runs(unnamed) for pair in _confirmed(run, timeline))

    timeline = unclaimed()
    anchors = [fired for fired in triggers if fired.trigger in found]
    numbers = [fired.trigger for fired in anchors]
    guesses, missed = [], []
    for fired in unnamed:
        if fired.clock_s is not None:
            continue
        at = bisect_left(numbers, fired.trigger)
        around = [(a, found[a.trigger]) for a in anchors[max(at - 1, 0) : at + 1]]
        around = [(anchor, stored) for anchor, stored in around if anchor.boot == fired.boot]
        for anchor, stored in around:
            expected_s = stored.clock_s + fired.monotonic_s - anchor.monotonic_s
            near = timeline.near(expected_s)
            guesses += [(fired.trigger, s) for s in near if s.power_up == stored.power_up]
        if not around and fired.utc_s:
            guesses += [(fired.trigger, s) for s in timeline.near(fired.utc_s, UNCONFIRMED_S)]
        for (_, before), (_, after) in pairwise(around):
            between = timeline.between(before.clock_s, after.clock_s)
            if before.power_up == after.power_up and not between:
                missed.append(fired.trigger)
    found |= _unique(guesses)
    return dict.fromkeys(missed) | {trigger: stored.capture for trigger, stored in found.items()}


def _runs(triggers: Sequence[Fired]) -> Iterator[list[tuple[int, float]]]:
    """Confirmed triggers with their times, split wherever either clock started anew."""
    run: list[tuple[int, float]] = []
    boot, offset_s = "", 0.0
    for fired in triggers:
        if fired.clock_s is None:
            continue
        step_s = fired.clock_s - fired.monotonic_s - offset_s
        if run and (fired.boot != boot or abs(step_s) > SAME_CLOCK_S):
            yield run
            run = []
        run.append((fired.trigger, fired.clock_s))
        boot, offset_s = fired.boot, offset_s + step_s
    if run:
        yield run


def _confirmed(run: list[tuple[int, float]], timeline: _Timeline) -> list[tuple[int, Stored]]:
    pairs = [(trigger, stored) for trigger, clock_s in run for stored in timeline.near(clock_s)]
    if run[0][1] > _YEAR_2000_S:
        return pairs
    # Without GPS each power-up starts at 1970, so a time alone names no capture. One set has to
    # explain nearly the whole run, and better than any other.
    by_set: dict[str, list[tuple[int, Stored]]] = defaultdict(list)
    for pair in pairs:
        by_set[pair[1].power_up].append(pair)
    best = max(by_set.values(), key=len, default=[])
    is_alone = sum(len(other) == len(best) for other in by_set.values()) == 1
    return best if is_alone and len(best) >= 0.75 * len(run) else []


def _unique(candidates: Iterable[tuple[int, Stored]]) -> dict[int, Stored]:
    pairs = set(candidates)
    count = Counter(side for pair in pairs for side in pair)
    return {trigger: stored for trigger, stored in pairs if count[trigger] == count[stored] == 1}
