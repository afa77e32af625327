"""Spectrometer files as input to a scan: one file, one leaf."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leafscan.measure.spectrum_values import nameable, spectrum_values
from leafscan.pipeline.jobs import Failure, Job, Measurement, Options
from leafscan.results import Region, Scan
from leafscan.sensors.spectrometer import PARSERS, read_spectrum

SUFFIXES = tuple(PARSERS)


def plan(files: list[Path], options: Options) -> Iterator[Job | Failure]:
    return map(SpectrumJob, files)


@dataclass(frozen=True)
class SpectrumJob:
    source: Path

    def measure(self, options: Options) -> Measurement:
        spectrum = read_spectrum(self.source)
        kept = nameable(spectrum.wavelengths)
        ((values, flags),) = spectrum_values(
            spectrum.wavelengths[kept], spectrum.reflectance[None, kept]
        )
        reading = f"{spectrum.serial} {spectrum.time}".encode() + spectrum.reflectance.tobytes()
        scan = Scan(
            id=f"spectrum-{hashlib.sha256(reading).hexdigest()[:16]}",
            source=str(self.source),
            sensor="spectrometer",
            calibration="white",
            time=spectrum.time.isoformat() if spectrum.time else None,
            camera=spectrum.serial,
            scale="canopy" if options.regions == "canopy" else "leaf",
            latitude=spectrum.latitude,
            longitude=spectrum.longitude,
            regions=(Region(1, values, flags + ("saturated",) * spectrum.saturated),),
        )
        return Measurement(scan, messages=spectrum.notes)
