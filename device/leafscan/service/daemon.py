"""The loop: it fires the cameras, watches the devices and keeps systemd informed."""

import queue
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from leafscan.errors import LeafscanError
from leafscan.hardware.controls import Controls, Signal
from leafscan.hardware.gps import Gps
from leafscan.hardware.meters import Meter
from leafscan.hardware.picamera import PiCamera
from leafscan.hardware.rededge import RedEdge
from leafscan.records.entries import Trigger
from leafscan.records.log import Log
from leafscan.service.acquisition import PhotoAcquisition, RedEdgeAcquisition
from leafscan.service.config import Config
from leafscan.service.controller import DISK_FULL, Controller
from leafscan.service.page.server import PageServer
from leafscan.service.status import Status
from leafscan.service.systemd import Notifier
from leafscan.service.triggers import Cart

TICK_S = 0.2
WATCH_S = 0.5


class Daemon:
    """Entering opens the log and the devices. A device that is absent is waited for."""

    def __init__(
        self,
        config: Config,
        data: Path,
        status: Status | None = None,
        picamera_backend: Callable[[int], Any] | None = None,
    ) -> None:
        config.check_devices()
        self.status = status or Status()
        self._config, self._data, self._backend = config, data, picamera_backend
        self._notifier = Notifier()
        self._watch_at_s = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._open(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._notifier.send("STOPPING=1")
        self._stack.close()

    def run(self, until: Callable[[], bool]) -> None:
        """A capture that has been logged is finished first."""
        control, cart = self.control, Cart(self._config.triggers)
        self._notifier.send("READY=1")
        self.status.tell("Ready.", Signal.DONE)
        while not until() or control.requests.unfinished_tasks:
            self._ping()
            try:
                if not control.requests.unfinished_tasks:
                    self._watch()
                    self._drive(cart)
                wait_s = 0.02 if control.is_busy else min(TICK_S, cart.wait_s())
                self._capture(control.requests.get(timeout=wait_s))
                self.status.set_problem("trigger log", None)
            except queue.Empty:
                pass
            except (LeafscanError, OSError) as error:
                self.status.set_problem("trigger log", error)
                time.sleep(TICK_S)

    def _open(self, stack: ExitStack) -> None:
        config, status = self._config, self.status

        def hold(thing: Any) -> Any:
            return stack.enter_context(closing(thing))

        log = self.log = stack.enter_context(Log(self._data))
        log.claim()
        control = self.control = Controller(config, log, status)
        with control.acting():
            log.set_state("configuration", config)  # card sync scans with the same settings
        self._last_sync = log.state("sync")
        buttons = {
            "scan": control.press,
            "undo": control.undo,
            "next": lambda: control.set_plot(1),
            "back": lambda: control.set_plot(-1),
            "meter": control.ask_meter,
        }
        self._cameras: list[RedEdgeAcquisition | PhotoAcquisition] = []
        shared = (log, control.frames, status, hold(control.processor).add)
        if config.camera:
            camera = hold(RedEdge(config.camera, self._ping))
            self._cameras.append(RedEdgeAcquisition(camera, *shared, control.clock))
        if config.picamera:
            picamera = hold(PiCamera(config.picamera, self._backend))
            self._cameras.append(PhotoAcquisition(picamera, *shared))
        control.cameras = [camera.name for camera in self._cameras]
        control.processor.start()
        if config.gps:
            control.gps = hold(Gps(config.gps, lambda moment: control.clock.set(moment, "gps")))
        if config.meter:
            control.meter = hold(Meter(config.meter, control.hear))
        controls = hold(Controls(config.pins, buttons))
        status.sound = controls.signal
        status.set_problem("button", controls.problem)
        self._gps_due_s = time.monotonic() + 3  # a receiver speaks about once a second
        try:
            self.page = hold(PageServer(control))
            status.tell(f"The page is at {self.page.url}")
        except OSError as error:
            problem = f"The page cannot be served ({error.strerror}). Check [page]."
            status.set_problem("page", problem, Signal.DOUBTFUL)

    def _ping(self) -> None:
        if self.control.processor.is_healthy:
            self._notifier.ping()

    def _capture(self, triggers: list[Trigger]) -> None:
        try:
            for camera, trigger in zip(self._cameras, triggers, strict=True):
                camera.fire(trigger)
        finally:
            try:
                for camera in self._cameras:
                    camera.collect()
            finally:
                self.control.requests.task_done()
                self.status.changed()

    def _drive(self, cart: Cart) -> None:
        control = self.control
        if control.is_busy or not (cause := cart.due(control.gps.fix if control.gps else None)):
            return
        if control.paused:
            return
        if "disk" in self.status.problems or self.status.problems.keys() >= set(control.cameras):
            self.status.sound(Signal.FAILED)  # told once in words, and each time by ear
        else:
            control.scan(cause)

    def _watch(self) -> None:
        if time.monotonic() < self._watch_at_s:
            return
        self._watch_at_s = time.monotonic() + WATCH_S
        control, status = self.control, self.status
        status.set_problem("disk", None if control.frames.make_room() else DISK_FULL)
        for camera in self._cameras:
            camera.tend()
        if control.meter:
            status.set_problem("meter", control.meter.problem)
        if control.gps and time.monotonic() > self._gps_due_s:
            status.set_problem("GPS", control.gps.problem, Signal.DOUBTFUL)
        control.follow_gps()
        if jump_s := control.clock.jump_s():
            source = control.clock.now()[1]
            status.tell(f"A clock jumped by {jump_s:+.0f} s. The time's source is: {source}.")
        if (sync := self.log.state("sync")) != self._last_sync:
            self._last_sync = sync
            status.tell(sync["message"], Signal.DONE if sync["ok"] else Signal.FAILED)
