"""The Raspberry Pi camera, with exposure, gain and white balance locked and checked."""

import io
import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

import msgspec
import numpy as np

from leafscan.errors import DeviceError
from leafscan.flags import threshold

T = TypeVar("T")
Positive = Annotated[float, msgspec.Meta(gt=0, le=600)]
_TRIES = 6  # frames to wait for the controls to take hold


class PiCameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    number: Annotated[int, msgspec.Meta(ge=0)] = 0  # which camera, on a Pi with two
    # picamera2 takes an exposure of 0 microseconds to mean automatic.
    exposure_s: Annotated[float, msgspec.Meta(ge=1e-5, le=10)] = 0.008
    gain: Annotated[float, msgspec.Meta(ge=1, le=64)] = 1.0
    colour_gains: tuple[Positive, Positive] = (1.8, 1.6)  # red, blue
    focus_m: Positive = 0.4  # for modules with a focus motor
    timeout_s: Positive = 10.0


@dataclass(frozen=True)
class Frame:
    jpeg: bytes  # a photo file that the pipeline reads like any other
    flags: tuple[str, ...] = ()


def _real_camera(number: int) -> Any:
    try:
        from picamera2 import Picamera2
    except Exception as error:  # a numpy newer than apt's raises ValueError
        raise DeviceError(
            f"picamera2 cannot be loaded ({error})",
            "Install python3-picamera2 with apt, make the environment with "
            "--system-site-packages, and on Bookworm keep numpy below 2.",
        ) from error
    return Picamera2(number)


def _shut(camera: Any) -> None:
    # Closing waits behind any job that timed out. Older releases cannot cancel one.
    with suppress(AttributeError):
        camera.cancel_all_and_flush()
    camera.close()


class PiCamera:
    """Opens on the first capture, and again on the one after a fault.

    `backend` stands in for the `Picamera2` class.
    """

    def __init__(
        self, settings: PiCameraSettings, backend: Callable[[int], Any] | None = None
    ) -> None:
        self.settings = settings
        self._backend = backend or _real_camera
        self._camera: Any = None
        self._locked: dict[str, Any] = {
            "ExposureTime": round(settings.exposure_s * 1e6),
            "AnalogueGain": settings.gain,
            "ColourGains": settings.colour_gains,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        if self._camera is None:
            self._camera = self._in_time("open", self._start, if_late=_shut)

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera is not None:
            with suppress(DeviceError):
                self._in_time("close", lambda: _shut(camera))

    def capture(self) -> Frame:
        """A frame whose exposure began after this call, flagged if the lock never held."""
        self.open()
        camera = self._camera
        try:
            rgb, metadata = self._in_time("deliver a frame", lambda: self._locked_frame(camera))
        except DeviceError:
            self.close()
            raise
        flags = () if self._holds(metadata) else ("exposure_drifted",)
        return Frame(_as_jpeg(rgb, camera.camera_properties, self._locked | metadata), flags)

    def _start(self) -> Any:
        camera = self._backend(self.settings.number)
        try:
            controls = self._locked | {"AwbEnable": False}
            if "AfMode" in camera.camera_controls:
                controls |= {"AfMode": 0, "LensPosition": 1 / self.settings.focus_m}
            # picamera2 names formats backwards: BGR888 gives R, G, B.
            main = {"format": "BGR888"}
            camera.configure(camera.create_still_configuration(main=main, controls=controls))
            camera.start()
        except Exception:
            _shut(camera)
            raise
        return camera

    def _locked_frame(self, camera: Any) -> tuple[np.ndarray, dict[str, Any]]:
        for remaining in reversed(range(_TRIES)):
            request = camera.capture_request(wait=self.settings.timeout_s, flush=True)
            try:
                metadata = request.get_metadata()
                if self._holds(metadata) or not remaining:
                    rgb = request.make_array("main")
                    break
            finally:
                request.release()
        return rgb, metadata

    def _holds(self, metadata: Mapping[str, Any]) -> bool:
        """A value that the camera does not report cannot be checked, and passes."""
        return all(
            np.allclose(metadata[name], wanted, rtol=threshold("exposure_drifted"))
            for name, wanted in self._locked.items()
            if name in metadata
        )

    def _in_time(
        self, action: str, call: Callable[[], T], if_late: Callable[[T], None] | None = None
    ) -> T:
        """Most picamera2 calls take no timeout, so each runs in a thread that can be left."""
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True, name="picamera").start()
        try:
            return outcome.result(self.settings.timeout_s)
        except DeviceError:
            raise
        except Exception as error:  # libcamera's faults come as several builtin types
            if if_late:
                outcome.add_done_callback(lambda late: late.exception() or if_late(late.result()))
            reason = str(error) or f"no answer in {self.settings.timeout_s:g} s"
            raise DeviceError(
                f"The Pi camera did not {action} ({reason})",
                "Check its ribbon cable, and that no other program is using it.",
            ) from error


def _as_jpeg(rgb: np.ndarray, properties: Mapping[str, Any], metadata: Mapping[str, Any]) -> bytes:
    from PIL import ExifTags, Image

    tag = ExifTags.Base
    exif = Image.Exif()
    exif[tag.Make], exif[tag.Model] = "Raspberry Pi", str(properties.get("Model", ""))
    exif[ExifTags.IFD.Exif] = {
        tag.ExposureTime: metadata["ExposureTime"] / 1e6,
        tag.ISOSpeedRatings: round(100 * metadata["AnalogueGain"]),
        tag.ImageUniqueID: uuid.uuid4().hex,  # a scan's id follows from the file's bytes
    }
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=95, exif=exif)
    return stream.getvalue()
