"""What a scan yields, as it passes from the pipeline to the log, the tables and the page."""

from dataclasses import dataclass, field

from leafscan.flags import join_flags

Cell = float | int | str | None
Row = dict[str, Cell]


@dataclass(frozen=True)
class Prediction:
    """One model's answer for one region. `value` is None where a flag forbids a number."""

    target: str
    model: str  # the file's stem and a short hash of its bytes
    value: float | str | None = None
    low: float | None = None  # the 90 % interval
    high: float | None = None
    probability: float | None = None
    status: str | None = None  # low, fine or high, where the model has a healthy range
    flags: tuple[str, ...] = ()
    is_class: bool = False
    healthy: tuple[float, float] | None = None  # the range behind `status`

    def cells(self) -> Row:
        cells: Row = {"pred": self.value}
        if self.is_class:
            cells["probability"] = self.probability
        else:
            cells |= {"low": self.low, "high": self.high}
        if self.status is not None:
            cells["status"] = self.status
        cells["model"] = self.model
        return {f"{self.target}_{name}": cell for name, cell in cells.items()}


@dataclass(frozen=True)
class Region:
    """A leaf, or the whole canopy, as named numbers. A missing number is None, never NaN."""

    number: int  # from 1, in reading order
    values: dict[str, float | None]
    flags: tuple[str, ...] = ()
    # Left, top, right and bottom as shares of the frame: what identifies a leaf when its scan
    # is redone, and where its picture is cut.
    box: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    predictions: tuple[Prediction, ...] = ()


@dataclass(frozen=True)
class Scan:
    id: str  # follows from the capture; letters, digits, - and _ only
    source: str
    sensor: str  # rededge, photo, cube or spectrometer
    calibration: str  # panel_in_frame, panel, light_sensor, none, ...
    time: str | None = None  # ISO 8601; None where the camera's clock was not set
    camera: str = ""  # its serial number
    scale: str = "leaf"  # or canopy
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    flags: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()  # QR texts in the frame, other than a panel's
    regions: tuple[Region, ...] = field(default=())

    def rows(self) -> list[Row]:
        """One row a region. A scan with no region still gets a row, whose flags say why."""
        return [self.row(region) for region in self.regions or (Region(0, {}),)]

    def row(self, region: Region) -> Row:
        row: Row = {
            "scan": self.id,
            "time": self.time,
            "source": self.source,
            "region": region.number or None,
        }
        flags = [*self.flags, *region.flags]
        for prediction in region.predictions:
            row |= prediction.cells()
            flags += prediction.flags
        return {
            **row,
            **region.values,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "altitude_m": self.altitude_m,
            "scale": self.scale,
            "calibration": self.calibration,
            "flags": join_flags(flags),
        }
