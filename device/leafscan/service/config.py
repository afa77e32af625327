"""The daemon's configuration: one TOML file, checked as a whole before anything starts."""

import difflib
import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct

from leafscan.errors import UsageError
from leafscan.hardware.controls import Pins
from leafscan.hardware.meters import MeterSettings
from leafscan.hardware.picamera import PiCameraSettings
from leafscan.hardware.rededge import CameraSettings
from leafscan.hardware.serial_link import PortSettings
from leafscan.pipeline.jobs import Options

VERSION = 1
INSTALLED = Path("/etc/leafscan/leafscan.toml")
MAX_BYTES = 100_000
Amount = Annotated[float, Meta(ge=0, le=1e6)]
Reflectance = Annotated[float, Meta(gt=0, le=1)]
Pixels = Annotated[int, Meta(ge=0)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ScanSettings(_Table, frozen=True):
    regions: Literal["leaves", "canopy", "held"] | None = None
    panel_reflectance: (
        Reflectance | dict[Annotated[str, Meta(pattern=r"^\d{3,4}$")], Reflectance] | None
    ) = None
    panel_region: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    flat: str | None = None


class Triggers(_Table, frozen=True):
    clamp: bool = False
    interval_s: Amount = 0
    distance_m: Amount = 0


class Readings(_Table, frozen=True):
    target: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*$")] = "spad"
    per_leaf: Annotated[int, Meta(ge=1, le=30)] = 1


class Plots(_Table, frozen=True):
    serpentine: bool = False
    by_gps: bool = True


class Storage(_Table, frozen=True):
    frames_gb: Amount = 8
    reserve_gb: Annotated[float, Meta(ge=0.05, le=1e6)] = 0.5


class Page(_Table, frozen=True):
    listen: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080

    def __post_init__(self) -> None:
        try:
            ipaddress.IPv4Address(self.listen)
        except ValueError:
            raise ValueError("`listen` is an address such as 127.0.0.1 or 0.0.0.0") from None

    @property
    def is_open(self) -> bool:
        return not ipaddress.IPv4Address(self.listen).is_loopback


class Config(_Table, frozen=True):
    version: int = VERSION
    crop: str | None = None
    series: str | None = None
    models: tuple[str, ...] = ()
    trust_clock: bool = False
    camera: CameraSettings | None = None
    picamera: PiCameraSettings | None = None
    meter: MeterSettings | None = None
    gps: PortSettings | None = None
    pins: Pins = Pins()
    scan: ScanSettings = ScanSettings()
    triggers: Triggers = Triggers()
    readings: Readings = Readings()
    plots: Plots = Plots()
    storage: Storage = Storage()
    page: Page = Page()

    @property
    def is_cart(self) -> bool:
        return bool(self.triggers.interval_s or self.triggers.distance_m)

    @property
    def regions(self) -> str:
        usual = "canopy" if self.is_cart else "held" if self.triggers.clamp else "leaves"
        return self.scan.regions or usual

    def options(self, regions: str) -> Options:
        given = self.scan.panel_reflectance
        return Options(
            regions=regions,
            panel_reflectance=(
                tuple(sorted((float(nm), share) for nm, share in given.items()))
                if isinstance(given, dict)
                else given
            ),
            panel_region=self.scan.panel_region,
            flat=Path(self.scan.flat) if self.scan.flat else None,
        )

    def check_devices(self) -> None:
        if not (self.camera or self.picamera):
            raise UsageError(
                "No camera is configured",
                "Fill in [camera] or [picamera] in the file for --config, or try --simulate.",
            )
        if self.triggers.distance_m and not self.gps:
            raise UsageError("triggers.distance_m needs a GPS", "Fill in [gps].")
        if self.triggers.clamp and not self.meter:
            raise UsageError("triggers.clamp needs a meter", "Fill in [meter].")


def load_config(path: Path | None) -> Config:
    """The file, or else the installed one, or else the defaults."""
    if path is None and not INSTALLED.exists():
        return Config()
    path = path or INSTALLED
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        tables = tomllib.loads(content.decode("utf-8-sig"))
        if isinstance(version := tables.get("version"), int) and version > VERSION:
            raise UsageError(f"{path} has version {version}, which is newer", "Update leafscan.")
        _check_keys(tables, Config, "")
        config = msgspec.convert(tables, Config, strict=False)
    except UsageError:
        raise
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = re.sub(r"(.*) - at `\$\.(.*)`", r"in `\2`: \1", str(error))
        raise UsageError(f"{path} cannot be used: {cause}") from error

    def beside(name: str) -> str:
        return str(path.absolute().parent / Path(name).expanduser())

    scan = msgspec.structs.replace(config.scan, flat=config.scan.flat and beside(config.scan.flat))
    return msgspec.structs.replace(config, models=tuple(map(beside, config.models)), scan=scan)


def _keys(table: type[Struct], prefix: str) -> dict[str, type[Struct] | None]:
    """Each key's full name, and its own kind if it is a table."""
    return {
        prefix + name: next(
            (k for k in (hint, *get_args(hint)) if hasattr(k, "__struct_fields__")), None
        )
        for name, hint in get_type_hints(table).items()
        if name in table.__struct_fields__
    }


def _check_keys(given: dict[str, Any], table: type[Struct], prefix: str) -> None:
    keys = _keys(table, prefix)
    for name, value in given.items():
        if prefix + name not in keys:
            # The right key under the wrong heading is as common as a slip of the pen.
            everywhere = list(top := _keys(Config, ""))
            everywhere += [key for t, kind in top.items() if kind for key in _keys(kind, f"{t}.")]
            nearest = max(
                [*keys, *everywhere],
                key=lambda key: difflib.SequenceMatcher(
                    None, name.lower(), key.rpartition(".")[2]
                ).ratio(),
            )
            raise ValueError(f"`{prefix}{name}` is unknown. The nearest known key is `{nearest}`")
        if (kind := keys[prefix + name]) and isinstance(value, dict):
            _check_keys(value, kind, f"{name}.")
