"""From spooled frames to a logged scan, on a thread of its own, beside the next capture."""

import queue
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from leafscan.errors import LeafscanError, StorageError
from leafscan.files import write_durably
from leafscan.hardware.controls import Signal
from leafscan.pipeline import photo
from leafscan.pipeline.jobs import Failure, Options
from leafscan.pipeline.scanner import Result, Scanner
from leafscan.records.entries import Trigger
from leafscan.records.log import Log
from leafscan.records.rows import scan_rows
from leafscan.sensors.rededge.calibration import PanelCalibration
from leafscan.sensors.rededge.tags import read_band
from leafscan.service.announcement import journal_fields, verdict
from leafscan.service.config import Config
from leafscan.service.frames import Frames
from leafscan.service.model_set import ModelSet
from leafscan.service.plot_choice import PlotChoice
from leafscan.service.recording import record
from leafscan.service.status import Status

BACKLOG = 4  # captures; with more waiting, triggers are refused
HUNG_S = 45
FATAL_TRIES = 10  # frames that end the process this often are set aside
_COLOUR_CARD = "colour-card.jpg"
_WITHOUT_PANEL = ("none", "light_sensor")


class Processor:
    def __init__(
        self, config: Config, log: Log, frames: Frames, status: Status, plots: PlotChoice
    ) -> None:
        self._config, self._log, self._frames = config, log, frames
        self._status, self._plots = status, plots
        self.models = ModelSet(log, config.models)
        self._refresh_models()
        self._left_over = set(frames.spooled())
        self._queue: queue.Queue[int] = queue.Queue()
        for trigger in sorted(self._left_over):
            self._queue.put(trigger)
        # Scans made before the first panel, with their camera. They are redone once it is shown.
        self._early: deque[tuple[int, str]] = deque(maxlen=1000)
        self._redo: deque[int] = deque()
        self._redone_by: dict[int, list[tuple[int, str]]] = {}  # by the panel's trigger
        self._stopping = threading.Event()
        self._stirred_s = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="processor", daemon=True)

    @property
    def backlog(self) -> int:
        return self._queue.unfinished_tasks

    @property
    def is_healthy(self) -> bool:
        return time.monotonic() - self._stirred_s < HUNG_S

    def start(self) -> None:
        self._stirred_s = time.monotonic()
        self._thread.start()

    def add(self, trigger: int) -> None:
        self._queue.put(trigger)

    def close(self) -> None:
        """Finish what is queued. What time does not allow stays in the spool for the next start."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(HUNG_S)

    def forget_panel(self, trigger: int) -> bool:
        """Whether this trigger's scan had calibrated a camera, which now waits for a panel."""
        if camera := self._log.trigger(trigger).details.get("panel_of"):
            self._log.set_state(f"panel {camera}", None)
            self._log.set_state("last panel", None)
            self._early += self._redone_by.pop(trigger, [])
        return bool(camera)

    def _run(self) -> None:
        while self.backlog or self._redo or not self._stopping.is_set():
            self._stirred_s = time.monotonic()
            try:
                trigger = self._queue.get(timeout=0 if self._redo else 0.5)
            except queue.Empty:
                self._attempt(self._use_idle_time)
                continue
            while not self._attempt(partial(self._process, trigger)):
                self._stirred_s = time.monotonic()
                if self._stopping.wait(1):
                    return
            self._queue.task_done()
            self._status.changed()

    def _attempt(self, work: Callable[[], None]) -> bool:
        """False if the disk failed. The frames are safe, and wait for it."""
        try:
            self._refresh_models()
            work()
        except OSError as error:
            self._status.set_problem("log", error)
            return False
        except Exception as error:  # even after a bug, the next capture may be fine
            self._status.tell(f"A capture is set aside. {error}", Signal.FAILED)
            traceback.print_exc()
        return True

    def _use_idle_time(self) -> None:
        if self._redo and (files := self._frames.files(number := self._redo.popleft())):
            result = self._scan(self._log.trigger(number), files)
            self._log.add_scan(result.scan, result.overlay_jpeg())
            message = "An earlier scan now has the panel too."
            self._status.tell(message, journal=f"redone {result.scan.id}")

    def _refresh_models(self) -> None:
        if self.models.refresh():
            self._status.tell("Models: " + ", ".join(model.name for model in self.models.models))
        self._status.set_problem("model", self.models.problem)

    def _process(self, number: int) -> None:
        log, trigger = self._log, self._log.trigger(number)
        if log.scans_of_trigger(trigger.id):  # the last run ended between logging and tidying
            return self._frames.keep(trigger.id, trigger.details.get("calibrates", False))
        if trigger.id in self._left_over:
            if (tries := trigger.details.get("tries", 0)) >= FATAL_TRIES:
                return None
            log.update_trigger(trigger.id, details={"tries": tries + 1})
            self._left_over.remove(trigger.id)
        files = self._frames.files(trigger.id)
        try:
            result = self._scan(trigger, files)
        except StorageError:
            raise
        except (LeafscanError, OSError) as error:
            if trigger.state != "undone":
                log.update_trigger(trigger.id, "failed", details={"error": str(error)})
            return self._status.tell(f"Capture {trigger.id} gave no scan. {error}", Signal.FAILED)
        scan, overlay = result.scan, result.overlay_jpeg()
        is_card = scan.calibration == "card_in_frame" and "card_refused" not in scan.flags
        if is_card and log.trigger(trigger.id).state != "undone":
            write_durably(log.folder / _COLOUR_CARD, files[0].read_bytes())
        calibrates, is_new = bool(result.panel or is_card), log.scan(scan.id) is None
        source = self._frames.kept_folder(trigger.id, calibrates) / Path(scan.source).name
        with log.transaction():
            if calibrates := calibrates and log.trigger(trigger.id).state != "undone":
                camera = "photo" if is_card else scan.camera
                log.update_trigger(trigger.id, details={"calibrates": True, "panel_of": camera})
                log.set_state(f"panel {camera}", (trigger.boot_id, result.panel or True))
                log.set_state("last panel", (trigger.boot_id, trigger.monotonic_s))
            if plot := record(log, trigger, replace(scan, source=str(source)), overlay):
                self._plots.choose(plot)
        self._status.set_problem("log", None)
        self._announce(trigger, result, calibrates, is_new)
        self._frames.keep(trigger.id, calibrates)
        if result.panel and calibrates:
            if redone := [early for early in list(self._early) if early[1] == scan.camera]:
                self._redone_by[trigger.id] = redone
                self._redo += [number for number, _ in redone]
                for early in redone:
                    self._early.remove(early)
        elif scan.sensor != "photo" and scan.calibration in _WITHOUT_PANEL:
            self._early.append((trigger.id, scan.camera))

    def _scan(self, trigger: Trigger, files: list[Path]) -> Result:
        regions = trigger.details["regions"]
        if trigger.details["camera"] == "camera":
            kept = self._panel(read_band(files[0]).serial, trigger)
            panel = msgspec.convert(kept, PanelCalibration | None)
            return Scanner(self.models.models, self._config.options(regions)).scan_capture(
                files, panel
            )
        card = self._log.folder / _COLOUR_CARD if self._panel("photo", trigger) else None
        options = Options(regions, card)
        (job,) = photo.plan(files, options)
        if isinstance(job, Failure):
            raise job.error
        return Scanner(self.models.models, options).scan_job(job)

    def _panel(self, camera: str, trigger: Trigger) -> object:
        """A panel outlasts a restart of the daemon, but not of the Pi: that is another light."""
        boot, panel = self._log.state(f"panel {camera}") or (None, None)
        return panel if boot == trigger.boot_id else None

    def _announce(self, trigger: Trigger, result: Result, calibrates: bool, is_new: bool) -> None:
        if not (logged := self._log.scan(result.scan.id)):  # undone while it waited
            return
        rows = scan_rows(self._log, logged)
        # Beside a RedEdge, the panel is not meant for the Pi camera.
        panel_wanted = trigger.details["panel"] and "beside" not in trigger.details
        signal, words = verdict(rows, calibrates, panel_wanted)
        words += result.messages
        head = f"scan={result.scan.id}" if is_new else f"redone {result.scan.id}"
        journal = " ".join([head, *journal_fields(rows), *words])
        self._status.tell(" ".join(words) or "Good scan.", signal, journal)
