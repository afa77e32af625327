"""One check for each part of a scanner. A check returns what it found, or raises what to fix."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from leafscan.errors import DeviceError, LeafscanError, StorageError
from leafscan.hardware.clock import UNSET, Clock
from leafscan.hardware.controls import Controls, Pins, Signal
from leafscan.hardware.gps import Gps
from leafscan.hardware.meters import Meter, MeterSettings
from leafscan.hardware.picamera import PiCamera, PiCameraSettings
from leafscan.hardware.rededge import CameraSettings, RedEdge
from leafscan.hardware.serial_link import PortSettings
from leafscan.predict.model import default_model, load_model
from leafscan.records.log import Log
from leafscan.records.store import FILE_NAME
from leafscan.service.config import Config
from leafscan.service.frames import GB
from leafscan.service.sync_models import active_models

GPS_WAIT_S = 4


def examine(config: Config, data: Path) -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it is fine, and the finding or the remedy."""
    clock = Clock(config.trust_clock)
    models = [Path(name) for name in config.models]
    checks: list[tuple[str, Any, Callable[[Any], str]]] = [
        ("configuration", config, _configuration),
        ("disk", data, partial(_disk, config.storage.reserve_gb)),
        ("log", (data / FILE_NAME).exists() and data, partial(_log, models)),
        ("models", True, lambda _: _models(models)),
        ("camera", config.camera, partial(_camera, clock)),
        ("Pi camera", config.picamera, _picamera),
        ("meter", config.meter, _meter),
        ("GPS", config.gps, partial(_gps, clock)),
        ("pins", config.pins != Pins() and config.pins, _pins),
        ("clock", clock, _clock),
    ]
    for part, settings, check in checks:
        try:
            if settings:
                yield part, True, check(settings)
        except (LeafscanError, OSError) as error:
            yield part, False, str(error)


def _configuration(config: Config) -> str:
    config.check_devices()
    if config.scan.flat and not Path(config.scan.flat).exists():
        raise StorageError(f"There is no {config.scan.flat}", "Check scan.flat.")
    return f"regions: {config.regions}; page on {config.page.listen}:{config.page.port}"


def _disk(reserve_gb: float, data: Path) -> str:
    folder = next(path for path in (data.absolute(), *data.absolute().parents) if path.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise StorageError(f"{folder} cannot be written", "Run this as `sudo -u leafscan`.")
    if (free_gb := shutil.disk_usage(folder).free / GB) < reserve_gb:
        raise StorageError(f"Only {free_gb:.2f} GB are free in {folder}", "Free some space.")
    return f"{free_gb:.1f} GB free for {data}"


def _log(models: list[Path], data: Path) -> str:
    with Log(data, create=False) as log:
        models += active_models(log)
        return f"{log.count_scans()} scans, {log.count_waiting()} triggers waiting for frames"


def _models(paths: list[Path]) -> str:
    return ", ".join(load_model(path).name for path in paths) or default_model().name


def _camera(clock: Clock, settings: CameraSettings) -> str:
    with closing(RedEdge(settings)) as camera:
        if moment := camera.check():
            clock.set(moment, "camera")
        if not camera.http:
            return "heartbeat heard; with no address, scans wait for the camera's card"
        status = camera.http.status()
        version, stored = (
            camera.http.ask(path, dict[str, Any]) for path in ("/version", "/config")
        )
    bands = stored.get("enabled_bands_raw")
    faults = {
        "Its card is full or missing: give it an empty one": status.sd_status != "Ok",
        "Set its raw format to TIFF": stored.get("raw_format", "TIFF") != "TIFF",
        "Let it save all bands as raw": isinstance(bands, int) and bands & 31 != 31,
        "Switch its auto-capture off": stored.get("auto_cap_mode") in ("timer", "overlap"),
    }
    if found := [remedy for remedy, is_so in faults.items() if is_so]:
        raise DeviceError(". ".join(found), f"Its settings are at http://{settings.host()}/.")
    return (
        f"{version.get('serial')}, firmware {version.get('sw_version')}, "
        f"{status.sd_gb_free} GB free, light sensor {status.dls_status}"
    )


def _picamera(settings: PiCameraSettings) -> str:
    with PiCamera(settings) as camera:
        camera.open()
    return "opens with its exposure locked"


def _meter(settings: MeterSettings) -> str:
    with closing(Meter(settings, lambda heard: None)) as meter:
        if meter.problem:
            raise DeviceError(meter.problem)
    return f"the port opens; `leafscan meter {settings.port}` shows what it sends"


def _gps(clock: Clock, settings: PortSettings) -> str:
    with closing(Gps(settings, lambda moment: clock.set(moment, "gps"))) as gps:
        deadline = time.monotonic() + GPS_WAIT_S
        while not (gps.fix and clock.now()[1] == "gps") and time.monotonic() < deadline:
            time.sleep(0.05)
        if not (fix := gps.fix):
            raise DeviceError(gps.problem or "The GPS has no fix")
    return f"{fix.latitude:.5f}, {fix.longitude:.5f}"


def _pins(pins: Pins) -> str:
    with closing(Controls(pins, defaultdict(lambda: lambda: None))) as controls:
        if controls.problem:
            raise DeviceError(controls.problem)
        controls.signal(Signal.DONE)
        time.sleep(1)
    return "claimed; the buzzer and the LED should have signalled twice"


def _clock(clock: Clock) -> str:
    moment, source = clock.now()
    if source == UNSET:
        raise DeviceError(
            "Nothing sets the time, so scans will be flagged",
            "Add a GPS, open the page on a phone, or with a battery clock set trust_clock.",
        )
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}, from {source}; days begin by this zone"
