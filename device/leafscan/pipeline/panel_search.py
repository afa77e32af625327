"""Planning RedEdge captures: which panel calibrates each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from leafscan.errors import CalibrationError, LeafscanError
from leafscan.pipeline.jobs import Failure, Job, Options
from leafscan.pipeline.rededge import (
    CaptureJob,
    Glance,
    Sighting,
    exposure_of,
    glance,
    sight_card,
)
from leafscan.sensors.rededge.calibration import PanelCalibration
from leafscan.sensors.rededge.capture import (
    CAMERA_NAME,
    Capture,
    capture_name,
    files_of_capture,
    find_captures,
    read_capture,
)
from leafscan.sensors.rededge.view import common_view

_CARD_FOLDER = re.compile(r"\d{3}|\d{4}SET", re.IGNORECASE)
Group = tuple[Path, ...]  # one capture's files


def _card_in(capture: Capture, options: Options, named: bool = False) -> Sighting:
    if options.panel_reflectance is None:
        return Sighting()
    return sight_card(common_view(exposure_of(capture, options)), options, named)


def named_panel(path: Path, options: Options) -> PanelCalibration:
    """The panel in the capture that the user named, or the first in the folder."""
    groups = find_captures(_camera_files(path)) if path.is_dir() else []
    refusal = None
    for files in groups or [files_of_capture(path)]:
        capture = read_capture(files)
        sighting = None if options.panel_region else glance(capture, options).sighting
        sighting = sighting or _card_in(capture, options, named=True)
        if sighting.calibration:
            return sighting.calibration
        refusal = refusal or sighting.refusal
    raise refusal or CalibrationError(
        f"No panel was found in {path}",
        "A MicaSense panel needs its QR code in view. A plain card needs --panel-reflectance "
        "and, where it is not found, --panel-region LEFT,TOP,WIDTH,HEIGHT.",
    )


def _camera_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if CAMERA_NAME.fullmatch(path.name)]


def _folder_of(folder: Path) -> Path:
    """The camera's numbered folders count as one."""
    while _CARD_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder


@dataclass(frozen=True)
class _Look:
    camera: str = ""
    seen: Glance | None = None


def _looker(
    read: Callable[[Group], Capture], look: Callable[[Capture], Glance]
) -> Callable[[Group], _Look]:
    @cache
    def look_once(group: Group) -> _Look:
        try:
            return _Look(read(group).serial, look(read(group)))
        except LeafscanError:
            return _Look()  # it is reported when its own turn comes

    return look_once


@dataclass
class _Shelf:
    """Captures in the camera's order, searched for a panel only as far as needed."""

    groups: list[Group]
    look: Callable[[Group], _Look]
    latest: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    first: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    def panel(self, index: int, camera: str) -> PanelCalibration | None:
        look = self.look(self.groups[index])
        if not (look.seen and (sighting := look.seen.sighting)) or look.camera != camera:
            return None
        if sighting.refusal:
            self.refusals[camera] = str(sighting.refusal)
        return sighting.calibration

    def around(self, index: int, camera: str) -> Iterator[PanelCalibration]:
        """The last panel before a capture, then the first after it. Ask in rising order."""
        searched, before = self.latest.get(camera, (0, None))
        earlier = (i for i in range(index - 1, searched - 1, -1) if self.panel(i, camera))
        before = next(earlier, before)
        self.latest[camera] = (index, before)
        if before is not None and (panel := self.panel(before, camera)):
            yield panel
        start, after = self.first.get(camera, (-1, -1))
        if start < 0 or (after is not None and after < index):
            after = next((i for i in range(index, len(self.groups)) if self.panel(i, camera)), None)
            self.first[camera] = (index, after)
        if after is not None and (panel := self.panel(after, camera)):
            yield panel


def _shelves(groups: list[Group], look: Callable[[Group], _Look]) -> list[list[tuple[_Shelf, int]]]:
    """For each capture, its place among those of its folder, and then among all."""
    everything = _Shelf(groups, look)
    folders: dict[Path, _Shelf] = {}
    places = []
    for index, group in enumerate(groups):
        own = folders.setdefault(_folder_of(group[0].parent), _Shelf([], look))
        places.append([(own, len(own.groups)), (everything, index)])
        own.groups.append(group)
    return places if len(folders) > 1 else [place[:1] for place in places]


def plan(files: list[Path], options: Options) -> Iterator[Job | Failure]:
    named = named_panel(options.panel, options) if options.panel else None
    sheet = options.flat and capture_name(files_of_capture(options.flat)[0].resolve())
    wanted = {capture_name(path) for path in files}
    beside = [path for folder in {path.parent for path in files} for path in _camera_files(folder)]
    groups = [tuple(group) for group in find_captures({*files, *beside})]
    read = lru_cache(maxsize=4)(read_capture)
    look = _looker(read, partial(glance, options=options))
    searches = [_shelves(groups, look)]
    if options.panel_reflectance is not None:
        # Anything plain can pass for a card, so one is looked for only where there is no panel.
        look_for_card = _looker(read, lambda capture: Glance((), _card_in(capture, options)))
        searches.append(_shelves(groups, look_for_card))
    for index, group in enumerate(groups):
        name = capture_name(group[0])
        if name not in wanted or (sheet and capture_name(group[0].resolve()) == sheet):
            continue
        try:
            capture = read(group)
        except LeafscanError as error:
            yield Failure(group[0], error)
            continue
        if named and not named.bands_for(capture):
            cause = f"The capture given as --panel lacks bands that {group[0].name} has"
            yield Failure(group[0], CalibrationError(cause, "Use a panel capture by this camera."))
        elif named or options.panel_region:
            yield CaptureJob(capture, named)
        else:
            seen = look(group).seen
            shelves = [place for search in searches for place in search[index]]
            panel = _choose(capture, shelves)
            refusals = (shelf.refusals.get(capture.serial) for shelf, _ in shelves)
            yield CaptureJob(capture, panel, next(filter(None, refusals), ""), seen)


def _choose(capture: Capture, shelves: list[tuple[_Shelf, int]]) -> PanelCalibration | None:
    """From the capture's own folder if possible, and not hours old if another is at hand."""
    old = None
    for shelf, index in shelves:
        for panel in shelf.around(index, capture.serial):
            if panel.bands_for(capture):
                if not panel.is_old_for(capture):
                    return panel
                old = old or panel
    return old
