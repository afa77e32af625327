"""Files of field spectrometers: ASD, Spectra Vista (.sig) and Spectral Evolution (.sed)."""

from pathlib import Path

from leafscan.errors import InputError
from leafscan.sensors.spectrometer.asd import parse_asd
from leafscan.sensors.spectrometer.spectrum import Spectrum
from leafscan.sensors.spectrometer.text import parse_sed, parse_sig

MAX_BYTES = 10_000_000
PARSERS = {".asd": parse_asd, ".sed": parse_sed, ".sig": parse_sig}


def read_spectrum(path: Path) -> Spectrum:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"It is over {MAX_BYTES / 1e6:g} MB, too large to be one spectrum")
        return PARSERS[path.suffix.lower()](path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"Cannot use {path.name}. {error.cause}", error.remedy) from error
