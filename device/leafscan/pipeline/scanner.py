"""The pipeline that the folder command, the daemon and the Python API all call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2

from leafscan.errors import LeafscanError, UsageError
from leafscan.measure.bands import band_name
from leafscan.pipeline.jobs import Job, Measurement, Options
from leafscan.pipeline.overlay import outlined
from leafscan.pipeline.rededge import CaptureJob
from leafscan.predict.model import Model
from leafscan.results import Prediction, Row, Scan
from leafscan.sensors.rededge.calibration import PanelCalibration
from leafscan.sensors.rededge.capture import read_capture

PREVIEW_PX = 640


@dataclass(frozen=True)
class Result:
    scan: Scan  # with its predictions
    measurement: Measurement
    models: tuple[Model, ...]  # those that suit this input
    unsuited: tuple[LeafscanError, ...]  # for each target that no model could give, why

    @property
    def panel(self) -> PanelCalibration | None:
        """The calibration from a good panel in this frame."""
        return self.measurement.panel

    @property
    def messages(self) -> tuple[str, ...]:
        return self.measurement.messages

    def rows(self) -> list[Row]:
        """As the scan's, with the usual columns left empty where there is no region."""
        if self.scan.regions:
            return self.scan.rows()
        row = self.scan.rows()[0]
        blank = dict.fromkeys(("scan", "time", "source", "region"))
        for model in self.models:
            nothing = Prediction(model.info.target, "", is_class=bool(model.info.classes))
            blank |= dict.fromkeys(nothing.cells())
        return [blank | dict.fromkeys(map(band_name, self.measurement.wavelengths)) | row]

    def overlay_jpeg(self) -> bytes | None:
        if self.measurement.picture is None:
            return None
        picture = cv2.cvtColor(outlined(self.measurement, self.scan, PREVIEW_PX), cv2.COLOR_RGB2BGR)
        return bytes(cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 80))[1])


@dataclass(frozen=True)
class Scanner:
    models: Sequence[Model]
    options: Options = field(default_factory=Options)

    def scan_capture(self, files: Sequence[Path], panel: PanelCalibration | None = None) -> Result:
        """One RedEdge capture. `panel` calibrates it unless a good panel is in the frame."""
        return self.scan_job(CaptureJob(read_capture(files), panel))

    def scan_job(self, job: Job) -> Result:
        options, usual = self.options, Options()
        if not isinstance(job, CaptureJob):
            # A photo model's features hold only if its photos are segmented as in training.
            for name, value in (pair for m in self.models for pair in m.info.scan.items()):
                if name in ("regions", "segmentation") and vars(options)[name] == vars(usual)[name]:
                    options = replace(options, **{name: value})  # type: ignore[arg-type]
        return self.finish(job.measure(options))

    def finish(self, measurement: Measurement) -> Result:
        scan = measurement.scan
        rows = scan.rows() if scan.regions else []
        columns = list(rows[0]) if rows else [band_name(nm) for nm in measurement.wavelengths]
        suited: dict[str, Model] = {}
        unsuited: dict[str, LeafscanError] = {}
        for model in self.models:
            target = model.info.target
            try:
                model.check(columns)
            except LeafscanError as error:
                unsuited.setdefault(target, error)
                continue
            if suited.setdefault(target, model) is not model:
                raise UsageError(
                    f"Two models give {target} for this input, and a row has one column for it",
                    "Scan with one, and compare the other with `leafscan predict`.",
                )
        answers = [model.predict(rows) for model in suited.values() if rows]
        unanswered = [
            error for target, error in unsuited.items() if columns and target not in suited
        ]
        regions = tuple(
            replace(region, predictions=tuple(answer[index] for answer in answers))
            for index, region in enumerate(scan.regions)
        )
        scan = replace(scan, regions=regions)
        return Result(scan, measurement, tuple(suited.values()), tuple(unanswered))
