"""From a logged trigger to frames on disk. A trigger is fired once; only fetching is retried."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from leafscan.errors import DeviceError, InputError, StorageError
from leafscan.hardware.clock import Clock
from leafscan.hardware.controls import Signal
from leafscan.hardware.picamera import PiCamera
from leafscan.hardware.rededge import Receipt, RedEdge
from leafscan.hardware.rededge_http import Refused, Unreachable
from leafscan.records.entries import Trigger
from leafscan.records.log import Log
from leafscan.sensors.rededge.capture import read_capture
from leafscan.service.card_matching import SAME_MOMENT_S
from leafscan.service.frames import Frames
from leafscan.service.status import Status

CHECK_S, RECHECK_S = 5.0, 1.0
FETCH_TRIES = 5
FRESH_S = 60  # for this long, the camera's newest capture is taken to be our last trigger's
RESUMED = 20  # of the triggers that an earlier run left waiting


@dataclass
class _Owed:
    """Frames that the camera still has to hand over."""

    receipt: Receipt
    fresh_until_s: float
    tries: int = 0


class RedEdgeAcquisition:
    name = "camera"

    def __init__(
        self,
        camera: RedEdge,
        log: Log,
        frames: Frames,
        status: Status,
        deliver: Callable[[int], None],
        clock: Clock,
    ) -> None:
        self._camera, self._log, self._frames = camera, log, frames
        self._status, self._clock, self._deliver = status, clock, deliver
        self._check_at_s = 0.0
        self._owed: dict[int, _Owed] = {}
        spooled = set(frames.spooled())
        ours = [t for t in log.last_triggers(RESUMED) if t.details.get("camera") == self.name]
        for trigger in reversed(ours) if camera.http else ():
            findable = trigger.details.keys() & {"capture", "after"}
            if trigger.state == "waiting" and findable and trigger.id not in spooled:
                last = trigger is ours[0] and trigger.boot_id == clock.boot
                until_s = (trigger.monotonic_s or 0) + FRESH_S if last else 0
                self._owed[trigger.id] = _Owed(trigger.details, until_s)

    def fire(self, trigger: Trigger) -> None:
        try:
            if self._owed or self.name in self._status.problems:
                self._check()
                self.collect()
            receipt = self._camera.prepare()
        except DeviceError as error:
            return self._not_fired(trigger, error)
        for owed in self._owed.values():
            owed.fresh_until_s = 0
        if receipt:
            self._log.update_trigger(trigger.id, details=receipt)
        try:
            receipt |= self._camera.fire(trigger.details["panel"])
        except (Unreachable, Refused) as error:
            return self._not_fired(trigger, error)
        except DeviceError as error:
            self._check_at_s = 0
            if not receipt:
                return self._leave_to_card(trigger.id, error)
        if self._camera.http:
            self._owed[trigger.id] = _Owed(receipt, time.monotonic() + FRESH_S)
        self._log.update_trigger(trigger.id, details=receipt)
        if not self._camera.http:
            message = f"Capture {trigger.id} is taken, and waits for the camera's card."
            self._status.tell(message, Signal.GOOD)

    def collect(self) -> None:
        """Fetch what is owed, now: the camera's cache holds only two captures."""
        for trigger, owed in list(self._owed.items()):
            while trigger in self._owed:
                try:
                    self._fetch(trigger, owed)
                except StorageError as error:
                    self._status.tell(f"{error} The camera keeps them meanwhile.", Signal.FAILED)
                    return
                except (DeviceError, InputError) as error:
                    if not self._may_retry(trigger, owed, error):
                        return

    def tend(self) -> None:
        """Between triggers: notice a camera that has gone or come back."""
        if time.monotonic() >= self._check_at_s:
            with contextlib.suppress(DeviceError):
                self._check()
                if self._owed and self._frames.make_room():
                    self.collect()

    def _fetch(self, trigger: int, owed: _Owed) -> None:
        def check(files: list[Path]) -> None:
            clock_s, confirmed_s = read_capture(files).clock_s, owed.receipt.get("clock_s")
            if clock_s and confirmed_s and abs(clock_s - confirmed_s) > SAME_MOMENT_S:
                raise InputError("The newest capture on the camera is not this trigger's")

        bands = self._camera.fetch(owed.receipt, time.monotonic() < owed.fresh_until_s)
        files = {f"IMG_{trigger:04}_{band}.tif": content for band, content in enumerate(bands, 1)}
        self._frames.spool(trigger, files, check)
        del self._owed[trigger]
        self._deliver(trigger)

    def _may_retry(self, trigger: int, owed: _Owed, error: DeviceError | InputError) -> bool:
        """False while the camera is away. Tries count only while it answers."""
        try:
            self._check()
        except DeviceError:
            return False
        owed.tries += 1
        if isinstance(error, InputError) and "capture" in owed.receipt:
            owed.fresh_until_s = 0  # the copy on the card may have tags that the cache's lacks
        if isinstance(error, Refused) or owed.tries >= FETCH_TRIES:
            del self._owed[trigger]
            self._leave_to_card(trigger, error)
        else:
            self._status.tell(f"{error.cause}. Fetching capture {trigger} again.")
        return True

    def _check(self) -> None:
        try:
            moment = self._camera.check()
        except DeviceError as error:
            self._check_at_s = time.monotonic() + RECHECK_S
            self._status.set_problem(self.name, error)
            raise
        self._check_at_s = time.monotonic() + CHECK_S
        self._status.set_problem(self.name, None)
        if moment:
            self._clock.set(moment, "camera")

    def _not_fired(self, trigger: Trigger, error: DeviceError) -> None:
        self._check_at_s = 0
        self._status.tell(f"No scan was made. {error}", Signal.FAILED)
        self._log.update_trigger(trigger.id, "not_fired", details={"error": error.cause})

    def _leave_to_card(self, trigger: int, error: DeviceError | InputError) -> None:
        message = f"{error.cause}. Capture {trigger}, if it was taken, waits for the camera's card."
        self._status.tell(message, Signal.FAILED)


class PhotoAcquisition:
    name = "Pi camera"

    def __init__(
        self,
        camera: PiCamera,
        log: Log,
        frames: Frames,
        status: Status,
        deliver: Callable[[int], None],
    ) -> None:
        self._camera, self._log, self._frames = camera, log, frames
        self._status, self._deliver = status, deliver
        self._check_at_s = 0.0
        # This camera keeps nothing, so a frame that did not reach the disk is gone.
        spooled = set(frames.spooled())
        for trigger in log.last_triggers(RESUMED):
            ours = trigger.details.get("camera") == self.name
            if ours and trigger.state == "waiting" and trigger.id not in spooled:
                log.update_trigger(trigger.id, "failed", details={"error": "interrupted"})

    def fire(self, trigger: Trigger) -> None:
        try:
            frame = self._camera.capture()
            if frame.flags:
                flags = [*trigger.details["flags"], *frame.flags]
                self._log.update_trigger(trigger.id, details={"flags": flags})
            self._frames.spool(trigger.id, {f"photo_{trigger.id:04}.jpg": frame.jpeg})
        except (DeviceError, StorageError) as error:
            self._status.tell(f"No photo was made. {error}", Signal.FAILED)
            self._log.update_trigger(trigger.id, "failed", details={"error": error.cause})
        else:
            self._deliver(trigger.id)

    def collect(self) -> None:
        pass

    def tend(self) -> None:
        if time.monotonic() >= self._check_at_s:
            try:
                self._camera.open()
                self._status.set_problem(self.name, None)
            except DeviceError as error:
                self._status.set_problem(self.name, error)
            self._check_at_s = time.monotonic() + CHECK_S
