"""Planning RedEdge captures: which panel calibrates each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from leafscan.errors import CalibrationError, LeafscanError
from leafscan.pipeline.jobs import Failure, Job, Options
from leafscan.pipeline.rededge import CaptureJob, Sighting, exposure_of, green_codes, sight_panel
from leafscan.sensors.rededge.calibration import PanelCalibration
from leafscan.sensors.rededge.capture import (
    CAMERA_NAME,
    Capture,
    capture_name,
    files_of_capture,
    find_captures,
    read_capture,
)
from leafscan.sensors.rededge.codes import parse_panel

_CARD_FOLDER = re.compile(r"\d{3}|\d{4}SET", re.IGNORECASE)


def look_for_panel(capture: Capture, options: Options, named: bool = False) -> Sighting:
    codes = green_codes(capture)
    if options.panel_reflectance is None and not any(parse_panel(code.text) for code in codes):
        return Sighting()
    return sight_panel(exposure_of(capture, options), codes, options, None, named)


def named_panel(path: Path, options: Options) -> PanelCalibration:
    """The panel in the capture that the user named, or the first in the folder."""
    groups = find_captures(_camera_files(path)) if path.is_dir() else []
    refusal = None
    for files in groups or [files_of_capture(path)]:
        sighting = look_for_panel(read_capture(files), options, named=True)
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


def _card_of(folder: Path) -> Path:
    """The camera's numbered folders count as one."""
    while _CARD_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder


@dataclass
class _Shelf:
    """Captures in the camera's order, each searched for a panel once, and only when needed."""

    groups: list[list[Path]]
    options: Options
    seen: dict[int, tuple[str, Sighting] | None] = field(default_factory=dict)
    latest: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    first: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    def panel(self, index: int, camera: str) -> PanelCalibration | None:
        if index not in self.seen:
            self.seen[index] = None
            try:
                capture = read_capture(self.groups[index])
                sighting = look_for_panel(capture, self.options)
            except LeafscanError:
                return None  # it is reported when its own turn comes
            if sighting.calibration:
                self.seen[index] = (capture.serial, sighting)
            elif sighting.refusal:
                self.refusals[capture.serial] = str(sighting.refusal)
        found = self.seen[index]
        return found[1].calibration if found and found[0] == camera else None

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


def plan(files: list[Path], options: Options) -> Iterator[Job | Failure]:
    named = named_panel(options.panel, options) if options.panel else None
    sheet = options.flat and capture_name(files_of_capture(options.flat)[0].resolve())
    wanted = {capture_name(path) for path in files}
    beside = [path for folder in {path.parent for path in files} for path in _camera_files(folder)]
    everything = _Shelf(find_captures({*files, *beside}), options)
    cards: dict[Path, _Shelf] = {}
    places = []
    for group in everything.groups:
        card = cards.setdefault(_card_of(group[0].parent), _Shelf([], options))
        places.append((card, len(card.groups)))
        card.groups.append(group)
    for index, group in enumerate(everything.groups):
        if capture_name(group[0]) not in wanted:
            continue
        if sheet and capture_name(group[0].resolve()) == sheet:
            continue
        try:
            capture = read_capture(group)
        except LeafscanError as error:
            yield Failure(group[0], error)
            continue
        if named and not named.bands_for(capture):
            cause = f"The capture given as --panel lacks bands that {group[0].name} has"
            yield Failure(group[0], CalibrationError(cause, "Use a panel capture by this camera."))
        elif named:
            yield CaptureJob(capture, named)
        else:
            shelves = [places[index]] + [(everything, index)] * (len(cards) > 1)
            refusals = places[index][0].refusals
            yield CaptureJob(capture, _choose(capture, shelves), refusals.get(capture.serial, ""))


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
