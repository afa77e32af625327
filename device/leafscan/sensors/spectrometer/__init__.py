"""Files of field spectrometers: ASD, Spectra Vista (.sig) and Spectral Evolution (.sed)."""

from pathlib import Path

from leafscan.errors import InputError
from leafscan.sensors.spectrometer.asd import VERSIONS, parse_asd
from leafscan.sensors.spectrometer.spectrum import Spectrum
from leafscan.sensors.spectrometer.text import parse_sed, parse_sig

MAX_BYTES = 10_000_000
PARSERS = {".asd": parse_asd, ".sed": parse_sed, ".sig": parse_sig}


def is_numbered_asd(path: Path) -> bool:
    """ASD's older software counts in the ending: leaf.000, leaf.001 and so on."""
    if not path.suffix[1:].isdecimal():
        return False
    try:
        with path.open("rb") as stream:
            return stream.read(3) in VERSIONS
    except OSError:
        return False


def read_spectrum(path: Path) -> Spectrum:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"It is over {MAX_BYTES / 1e6:g} MB, too large to be one spectrum")
        return PARSERS.get(path.suffix.lower(), parse_asd)(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"Cannot use {path.name}. {error.cause}", error.remedy) from error
