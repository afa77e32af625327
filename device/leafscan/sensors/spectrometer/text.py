"""The text files of Spectra Vista and Spectral Evolution: named fields, then rows of numbers.

A field with two values gives the white reference's first and the target's second.
"""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from leafscan.errors import InputError
from leafscan.sensors.spectrometer.spectrum import (
    COPY_AGAIN,
    TAKE_A_REFERENCE,
    Spectrum,
    as_fraction,
    over_reference,
    without_overlaps,
)

_Lines = list[tuple[int, str]]  # with their numbers in the file
# Spectra Vista follows the computer's locale, so 8/6/2015 is a date only beside AM or PM.
_PLAIN_TIMES = (
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
)
_SED_TIMES = (*_PLAIN_TIMES, "%m/%d/%Y %H:%M:%S")


def parse_sig(content: bytes) -> Spectrum:
    fields, lines = _split(content, "=", "Spectra Vista")
    wavelengths, _, _, percent = _numbers(lines, 4)
    return Spectrum(
        *without_overlaps(wavelengths, percent / 100),
        serial=_serial(fields),
        time=_time(_last(fields, "time"), _PLAIN_TIMES),
        latitude=_degrees(fields.get("latitude", ""), 90),
        longitude=_degrees(fields.get("longitude", ""), 180),
    )


def parse_sed(content: bytes) -> Spectrum:
    fields, lines = _split(content, ":", "Spectral Evolution")
    names = re.split(r"\s*\t\s*|\s{2,}", lines[0][1].lower())
    columns = dict(zip(names, _numbers(lines[1:], len(names)), strict=True))
    if "wvl" not in columns:
        raise InputError(f"Line {lines[0][0]} names no column Wvl", COPY_AGAIN)
    reflectance, notes = _sed_reflectance(columns, fields)
    channels = fields.get("channels", "")
    if channels.isdecimal() and reflectance.size < float(channels):
        shortfall = f"It holds {reflectance.size} of its {channels} channels."
        if not content.endswith((b"\n", b"\r")):  # so its last number may be cut too
            raise InputError(shortfall, COPY_AGAIN)
        notes += (shortfall,)
    return Spectrum(
        *without_overlaps(columns["wvl"], reflectance),
        serial=_serial(fields),
        time=_time(
            f"{_last(fields, 'date')} {_last(fields, 'time').partition('.')[0]}", _SED_TIMES
        ),
        latitude=_degrees(fields.get("latitude", ""), 90),
        longitude=_degrees(fields.get("longitude", ""), 180),
        notes=notes,
    )


def _sed_reflectance(
    columns: dict[str, np.ndarray], fields: dict[str, str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The instrument's own reflectance, which has its detectors matched, or else the ratio."""
    mode = fields.get("measurement", "").lower()
    if mode.startswith("transm"):
        raise InputError("It holds transmittance", TAKE_A_REFERENCE)
    for name, values in columns.items():
        if name.startswith(("reflect", "tgt./ref")):
            return values / 100 if "%" in name else as_fraction(values), ()
    integration = re.findall(r"[\d.]+", fields.get("integration", ""))
    same_exposure = integration[: len(integration) // 2] == integration[len(integration) // 2 :]
    for name, target in columns.items():
        partner = re.sub(r"target|tgt\.", "ref.", name)
        if partner != name and partner in columns:
            if not (same_exposure or name.startswith(("norm", "rad", "irr"))):
                raise InputError(
                    "It holds raw counts, and its white reference had another integration time",
                    TAKE_A_REFERENCE,
                )
            note = "It has no reflectance column, so it was divided by its white reference."
            return over_reference(target, columns[partner]), (note,)
    raise InputError(
        f"It has neither reflectance nor a white reference, only {', '.join(columns)[:200]}",
        TAKE_A_REFERENCE,
    )


def _split(content: bytes, mark: str, maker: str) -> tuple[dict[str, str], _Lines]:
    text = content.decode("utf-8-sig", errors="replace")
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    fields: dict[str, str] = {}
    for index, (_, line) in enumerate(lines[:-1]):
        key, _, value = (part.strip() for part in line.partition(mark))
        if key.lower() == "data":
            return fields, lines[index + 1 :]
        fields[key.lower()] = value
    raise InputError(f"It is not a {maker} file: no numbers follow a line `data{mark}`", COPY_AGAIN)


def _numbers(lines: _Lines, width: int) -> np.ndarray:
    """(columns, rows). Cells are parted by blanks, so a comma can only be a decimal one."""
    rows = []
    for number, line in lines:
        try:
            rows.append([float(cell) for cell in line.replace(",", ".").split()])
        except ValueError:
            rows.append([])
        if len(rows[-1]) != width:
            raise InputError(
                f"Line {number} should hold {width} numbers, and reads {line[:60]!r}", COPY_AGAIN
            )
    return np.array(rows).reshape(-1, width).T


def _last(fields: dict[str, str], name: str) -> str:
    return fields.get(name, "").rpartition(",")[2].strip()


def _serial(fields: dict[str, str]) -> str:
    """From `HI: 1152050 (HR-1024i)` or `PSR+3500_SN1566060 [3]`."""
    match = re.search(r"(?:SN|: *)(\w+)", fields.get("instrument", ""))
    return match[1] if match else ""


def _time(text: str, spellings: tuple[str, ...]) -> datetime | None:
    for spelling in spellings:
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None


def _degrees(text: str, limit: float) -> float | None:
    """The last position in a field: signed degrees, or NMEA's degrees and minutes (4640.75N)."""
    found = re.findall(r"(-?)(\d{1,5})[.,](\d{2,15}) ?°? ?([NSEW]?)", text)
    if not found:
        return None
    sign, whole, fraction, side = found[-1]
    value = float(f"{whole}.{fraction}")
    if len(whole) > 3:
        value = value // 100 + value % 100 / 60
    return round(-value if sign or side in ("S", "W") else value, 7) if value <= limit else None
