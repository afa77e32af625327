"""What the operator can do, by button, meter or page. Any thread may call."""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from leafscan.errors import DeviceError, InputError, LeafscanError, StorageError
from leafscan.hardware.clock import Clock
from leafscan.hardware.controls import Signal
from leafscan.hardware.gps import Gps
from leafscan.hardware.meters import Heard, Meter
from leafscan.records.entries import Reading, Trigger, day_of
from leafscan.records.log import Log
from leafscan.service.config import Config
from leafscan.service.frames import Frames
from leafscan.service.pairing import Choice, Pairing
from leafscan.service.plot_choice import PlotChoice
from leafscan.service.processing import BACKLOG, Processor
from leafscan.service.status import Status

DISK_FULL = "The disk is full, so no scans are made. Sync to a card, then free some space."
UNDO_STEPS = 50


class Controller:
    def __init__(self, config: Config, log: Log, status: Status) -> None:
        self.config, self.log, self.status = config, log, status
        self.clock = Clock(config.trust_clock)
        self.frames = Frames(log.folder, config.storage.frames_gb, config.storage.reserve_gb)
        self.plots = PlotChoice(log, config.plots)
        self.pairing = Pairing(log, config, self.clock.boot)
        self.processor = Processor(config, log, self.frames, status, self.plots)
        self.cameras: list[str] = []
        self.meter: Meter | None = None
        self.gps: Gps | None = None
        self.paused = log.state("paused in boot") == self.clock.boot
        self.history: deque[Reading | list[Trigger]] = deque(maxlen=UNDO_STEPS)
        # One set of triggers at a time, logged and not yet fetched. The loop takes it from here.
        self.requests: queue.Queue[list[Trigger]] = queue.Queue(1)
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return bool(self.requests.unfinished_tasks) or self.processor.backlog >= BACKLOG

    @contextmanager
    def acting(self) -> Iterator[None]:
        """One action at a time. A refusal is told to the operator, not raised."""
        with self._lock:
            try:
                yield
            except (LeafscanError, OSError) as error:
                self.status.tell(str(error), Signal.FAILED)
        self.status.changed()

    def scan(self, cause: str, panel: bool = False) -> None:
        with self.acting():
            # Even a refused scan ends the last tray: the next reading is of another leaf.
            self.pairing.open(None)
            if not self.frames.make_room():
                raise StorageError(DISK_FULL)
            if self.is_busy:
                raise DeviceError("No scan was made: the last is not finished")
            self.follow_gps()
            triggers = self._log_triggers(cause, panel)
            self.pairing.open(triggers[0].id)
            self.history.append(triggers)
            self.requests.put_nowait(triggers)

    def press(self) -> None:
        if self.config.is_cart:
            self.pause(not self.paused)
        else:
            self.scan("button")

    def pause(self, paused: bool) -> None:
        with self.acting():
            self.paused = paused
            self.status.tell(*(("Paused.", Signal.DONE) if paused else ("Scanning.", Signal.TICK)))
            self.log.set_state("paused in boot", self.clock.boot if paused else None)

    def ask_meter(self) -> None:
        with self.acting():
            if not self.meter:
                raise DeviceError("No meter is configured")
            self.meter.ask()

    def hear(self, heard: Heard) -> None:
        with self.acting():
            if heard.value is None:
                sent = f" It sent {heard.raw[:200]!r}." if heard.raw else ""
                raise DeviceError(f"The meter gave no reading: {heard.why_not}.{sent}")
            if self.config.triggers.clamp and self.pairing.is_read():
                self.scan("clamp")
            self._add_reading(heard.value, "meter", heard.raw)

    def type_reading(self, text: str) -> None:
        with self.acting():
            try:
                value = float(text.replace(",", "."))
            except ValueError:
                raise InputError(f"{text[:20]!r} is not a number") from None
            self._add_reading(value, "typed", text.encode())

    def choose_leaf(self, scan: str, choice: Choice) -> None:
        with self.acting():
            self.pairing.choose(scan, choice)

    def skip_leaf(self) -> None:
        with self.acting():
            self.pairing.skip()

    def move_reading(self, reading: int, scan: str, leaf: int) -> None:
        with self.acting():
            self.pairing.move(reading, scan, leaf)
            self.status.tell(f"The reading now belongs to leaf {leaf}.", Signal.TICK)

    def undo(self) -> None:
        with self.acting():
            if not self.history:
                raise InputError("There is nothing to undo")
            if isinstance(last := self.history[-1], Reading):
                self.pairing.undo(last.id)
                self.status.tell(f"The reading {last.value:g} is undone.", Signal.DONE)
            else:
                message = "The last scan is undone."
                with self.log.transaction():
                    for trigger in last:
                        if self.processor.forget_panel(trigger.id):
                            message = "The last scan is undone, with its panel. Show that again."
                        self.log.place_scans(self.log.scans_of_trigger(trigger.id), undone=True)
                        self.log.update_trigger(trigger.id, "undone")
                self.pairing.open(None)
                self.status.tell(message, Signal.DONE)
            self.history.pop()

    def set_plot(self, plot: str | int) -> None:
        """By name, or by a number of steps."""
        with self.acting():
            if isinstance(plot, int):
                self.plots.step(plot)
            else:
                self.plots.choose(plot.strip())
            self._tell_plot()

    def follow_gps(self) -> None:
        with self._lock:
            if self.gps and self.plots.follow(self.gps.fix):
                self._tell_plot()

    def _tell_plot(self) -> None:
        plot = self.plots.current
        self.status.tell(f"Plot {plot}." if plot else "No plot is chosen.", Signal.TICK)

    def _log_triggers(self, cause: str, panel: bool) -> list[Trigger]:
        """One for each camera, since each can fail alone."""
        config, fix = self.config, self.gps and self.gps.fix
        moment, source = self.clock.now()
        details = {
            "panel": panel,
            "regions": config.regions,
            "per_leaf": config.readings.per_leaf,
            "serpentine": config.plots.serpentine,  # for mending a missed "next" on the laptop
            "flags": ["no_gps"] if self.gps and not fix else [],
        }
        fields = {
            "cause": cause,
            "time": moment.isoformat(timespec="milliseconds"),
            "time_source": source,
            "boot_id": self.clock.boot,
            "monotonic_s": time.monotonic(),
            "plot": self.plots.current,
            "series": config.series or day_of(moment.isoformat()),
            "crop": config.crop,
            **{n: getattr(fix, n, None) for n in ("latitude", "longitude", "altitude_m")},
        }
        numbers: list[int] = []
        with self.log.transaction():
            for camera in self.cameras:
                own = {"camera": camera} | ({"beside": numbers[0]} if numbers else {})
                numbers.append(self.log.add_trigger(**fields, details=details | own))
        return [self.log.trigger(number) for number in numbers]

    def _add_reading(self, value: float, source: str, raw: bytes) -> None:
        moment = self.clock.now()[0].isoformat(timespec="milliseconds")
        reading = self.pairing.add(value, self.plots.current, source=source, raw=raw, time=moment)
        self.history.append(reading)
        signal, (count, needed) = Signal.TICK, self.pairing.progress() or (0, 0)
        tray = self.pairing.tray
        if reading.plot:
            where = f"for plot {reading.plot}"
        elif reading.region and needed > 1 and reading.by == "order" and count == needed:
            signal, where = Signal.DONE, f"is the last of {needed}, and all are paired"
        elif reading.region:
            where = f"for leaf {reading.region}"
        elif count < needed:
            where = f"is {count} of {needed}"
        elif needed:
            signal, where = Signal.DOUBTFUL, f"makes {count} for {needed}, so all of them wait"
        elif reading.by == "order" and tray and self.log.trigger(tray).state == "waiting":
            where = "is kept with the scan"
        else:
            signal, where = Signal.DOUBTFUL, "has no leaf or plot, and waits"
        self.status.tell(f"Reading {value:g} {where}.", signal)
