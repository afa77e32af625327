"""Run the scanner: trigger the camera, pair meter readings, log every scan, serve the page.

Prints a line with `scan=<id>` once a scan is safely on disk. Ctrl-C or SIGTERM stops it.
"""

import argparse
import os
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from leafscan.cli._shared import add_data, say
from leafscan.errors import DeviceError

if TYPE_CHECKING:
    from leafscan.service.config import Config
    from leafscan.service.daemon import Daemon

SIMULATED_DATA = Path("leafscan-simulated")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="default: /etc/leafscan/leafscan.toml"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument(
        "--simulate",
        action="store_true",
        help=f"use simulated devices; without --data, the log goes to ./{SIMULATED_DATA}",
    )
    parser.add_argument(
        "--replay",
        type=Path,
        metavar="DIR",
        help="have a simulated camera play back these captures, and stop after the last",
    )
    add_data(parser)
    parser.set_defaults(usual_data=parser.get_default("data"), data=None)
    parser.add_argument(
        "--interval", type=_seconds, metavar="SECONDS", help="scan this often, as a cart does"
    )


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def run(arguments: argparse.Namespace) -> int:
    if os.name != "posix":
        raise DeviceError(
            "The scanner and its simulators need Linux or macOS", "On Windows, use WSL."
        )
    # Installed before the slow imports, so that a stop during the start is clean too.
    stops: list[int] = []
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            before = signal.signal(number, lambda number, _: stops.append(number))
            stack.callback(signal.signal, number, before)

        import cv2
        from msgspec.structs import replace

        from leafscan.runtime import keep_freed_memory
        from leafscan.service.config import Config, load_config
        from leafscan.service.daemon import Daemon

        keep_freed_memory()
        cv2.setNumThreads(1)
        simulated = arguments.simulate or arguments.replay
        config = Config() if simulated and not arguments.config else load_config(arguments.config)
        if arguments.interval:
            triggers = replace(config.triggers, interval_s=arguments.interval)
            config = replace(config, triggers=triggers)
        data = arguments.data or (SIMULATED_DATA if simulated else arguments.usual_data)
        if arguments.replay:
            _replay(stack, config, data, arguments.replay, stops)
        elif simulated:
            _simulate(stack, config, data).run(until=lambda: bool(stops))
        else:
            stack.enter_context(Daemon(config, data)).run(until=lambda: bool(stops))
    return 0


def _simulate(stack: ExitStack, config: "Config", data: Path) -> "Daemon":
    from msgspec.structs import replace

    from leafscan.hardware.controls import Pins
    from leafscan.service.daemon import Daemon
    from leafscan.simulators.picamera import SimulatedPiCamera
    from leafscan.simulators.rig import Rig
    from leafscan.simulators.sources import Trays

    say(f"The devices and the leaves are simulated. The log is in {data}.")
    trays, camera = Trays(), config.camera
    rig = stack.enter_context(Rig(trays, serial=bool(camera and camera.port)))
    rig.meter.answer = trays.next_spad
    rig.gps.speed_m_s = 1.0 if config.is_cart else 0.0
    devices = rig.settings() | ({"camera": None} if config.picamera and not camera else {})
    config = replace(config, pins=Pins(), **devices)
    return stack.enter_context(Daemon(config, data, picamera_backend=SimulatedPiCamera()))


def _replay(stack: ExitStack, config: "Config", data: Path, folder: Path, stops: list[int]) -> None:
    from msgspec.structs import replace

    from leafscan.hardware.controls import Pins
    from leafscan.service.config import Triggers
    from leafscan.service.daemon import Daemon
    from leafscan.simulators.rig import Rig
    from leafscan.simulators.sources import Replay

    replay = Replay(folder, skip=say)
    rig = stack.enter_context(Rig(replay))
    config = replace(
        config,
        camera=rig.settings()["camera"],
        **dict.fromkeys(("picamera", "meter", "gps")),
        pins=Pins(),
        scan=replace(config.scan, regions=config.scan.regions or "leaves"),
        triggers=Triggers(interval_s=config.triggers.interval_s or 0.01),
    )
    daemon = stack.enter_context(Daemon(config, data))
    daemon.run(until=lambda: bool(stops) or not replay.left)
