"""An ENVI header and the file of numbers that it describes, read a few lines at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscan.errors import InputError

DATA_SUFFIXES = (".raw", ".bil", ".bip", ".bsq", ".img", ".dat", ".bin", ".cube", ".hyspex")
MAX_HEADER_BYTES = 2_000_000
MAX_BANDS = 10_000
MAX_LINE_VALUES = 20_000_000
_PIECE_VALUES = 2_000_000
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_FIELD = re.compile(r"^([^=\n]+)=[ \t]*(?:\n?[ \t]*\{([^{}]*)\}|(.*))", re.MULTILINE)
_FIX_HEADER = "Correct the header, or export the cube again."


@dataclass(frozen=True)
class Header:
    path: Path
    fields: dict[str, str]

    def fault(self, what: str) -> InputError:
        return InputError(f"{self.path.name} {what}", _FIX_HEADER)

    def numbers(self, name: str, count: int) -> np.ndarray | None:
        if not (text := self.fields.get(name)):
            return None
        try:
            text = text.replace(",", "." if count == 1 else " ")
            values = np.array(text.split(), dtype=float)
        except ValueError as error:
            raise self.fault(f"has text where `{name}` needs a number ({error})") from error
        if values.size != count:
            raise self.fault(f"has {values.size} values of `{name}`, and needs {count}")
        return values

    def number(self, name: str) -> float | None:
        values = self.numbers(name, 1)
        return None if values is None else float(values[0])

    def whole(self, name: str, default: int | None = None, least: int = 0) -> int:
        value = self.number(name)
        if value is None and default is not None:
            return default
        if value is None or not value.is_integer() or value < least:
            raise self.fault(f"needs a whole number of at least {least} for `{name}`")
        return int(value)


@dataclass(frozen=True)
class Cube:
    header: Header
    data: Path
    lines: int
    bands: int
    columns: int
    dtype: np.dtype
    interleave: str
    offset: int

    @property
    def name(self) -> str:
        return self.header.path.name

    def wavelengths(self) -> np.ndarray:
        """In nm, in the file's order. Headers misname the unit too often for it to be trusted."""
        values = self.header.numbers("wavelength", self.bands)
        if values is None:  # GDAL moves them into the band names
            names = self.header.fields.get("band names", "")
            found = re.findall(r"(?<![\d.])(\d+(?:\.\d*)?) ?(?:n|micro|[uµ])", names, re.IGNORECASE)
            values = np.array(found, dtype=float)
        if values.size != self.bands or not (np.isfinite(values) & (values > 0)).all():
            raise self.header.fault("does not give each band's wavelength")
        unit = self.header.fields.get("wavelength units", "").lower()
        if unit == "index" or np.array_equal(values, np.arange(self.bands) + 1):
            raise self.header.fault("numbers its bands, and does not give their wavelengths")
        if unit.startswith("wavenumber"):
            values = 1e7 / values
        elif unit.startswith("angstrom"):
            values = values / 10
        while np.median(values) < 100:  # micrometres, millimetres or metres
            values = values * 1000
        return values.round(3)

    def read(self, start: int, stop: int) -> np.ndarray:
        """(lines, bands, columns). A memory map would count every page that it touched as ours."""
        count, size = stop - start, self.dtype.itemsize
        planes = self.bands if self.interleave == "bsq" else 1
        line_values = self.columns * self.bands // planes
        values = np.empty((planes, count * line_values), self.dtype)
        try:
            with self.data.open("rb") as stream:
                for index, plane in enumerate(values):
                    stream.seek(self.offset + (index * self.lines + start) * line_values * size)
                    if stream.readinto(plane.view(np.uint8).data) < plane.nbytes:
                        raise InputError(f"{self.data.name} was cut short while it was read")
        except OSError as error:
            raise InputError(f"Cannot read {self.data.name}: {error.strerror}") from error
        values = values.astype(self.dtype.newbyteorder("="), copy=False)
        if self.interleave == "bsq":
            return values.reshape(self.bands, count, self.columns).swapaxes(0, 1)
        if self.interleave == "bip":
            return values.reshape(count, self.columns, self.bands).swapaxes(1, 2)
        return values.reshape(count, self.bands, self.columns)

    def pieces(self, multiple: int = 1) -> Iterator[tuple[int, int]]:
        """The first and past-the-last line of each piece. Pieces start at multiples."""
        count = multiple * max(1, _PIECE_VALUES // (self.bands * self.columns * multiple))
        return ((start, min(start + count, self.lines)) for start in range(0, self.lines, count))


def header_of(path: Path) -> Path | None:
    """The header of a cube that is named by either of its files."""
    if path.suffix.lower() == ".hdr":
        return path
    return _first_file(path.parent, (path.name, path.stem), (".hdr",))


def open_cube(path: Path) -> Cube:
    """Read the header, and check it against the size of the data file."""
    try:
        path.stat()
        if (header_path := header_of(path)) is None:
            raise InputError(f"{path.name} has no header", f"Put {path.stem}.hdr beside it.")
        with header_path.open("rb") as stream:
            header = parse_header(stream.read(MAX_HEADER_BYTES + 1), header_path)
        endings = ("", *DATA_SUFFIXES)
        data = path if path != header_path else _first_file(path.parent, (path.stem,), endings)
        if data is None:
            raise InputError(f"{path.name} has no data file", f"Put {path.stem}.raw beside it.")
        return _checked(header, data, data.stat().st_size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}", "Check the name.") from error


def parse_header(content: bytes, path: Path) -> Header:
    lines = [line.strip() for line in content.decode("utf-8-sig", errors="replace").splitlines()]
    text = "\n".join(line for line in lines if line and not line.startswith(";"))
    if len(content) > MAX_HEADER_BYTES or text[:4].upper() != "ENVI":
        raise InputError(
            f"{path.name} is not an ENVI header",
            f"One starts with the word ENVI, and is under {MAX_HEADER_BYTES / 1e6:g} MB.",
        )
    fields = {
        " ".join(name.lower().split()): (listed or single).strip()
        for name, listed, single in _FIELD.findall(text)
    }
    return Header(path, fields)


def _checked(header: Header, data: Path, size: int) -> Cube:
    lines, bands, columns = (header.whole(name, least=1) for name in ("lines", "bands", "samples"))
    code, order = header.whole("data type"), header.whole("byte order", 0)
    interleave = header.fields.get("interleave", "bsq" if bands == 1 else "").lower()
    if code not in _TYPES:
        raise header.fault(f"has data type {code}, which is not a real number")
    if order > 1 or interleave not in ("bil", "bip", "bsq"):
        raise header.fault("needs an `interleave` of bil, bip or bsq, and a `byte order` of 0 or 1")
    if header.whole("file compression", 0):
        raise InputError(f"{data.name} is compressed", "Export the cube without compression.")
    dtype, offset = np.dtype("<>"[order] + _TYPES[code]), header.whole("header offset", 0)
    promised = offset + lines * bands * columns * dtype.itemsize
    # A whole column or band too many means a wrong size, which would shear every spectrum.
    if size < promised or size - promised >= max(
        lines * min(bands, columns) * dtype.itemsize, 4096
    ):
        raise InputError(
            f"{header.path.name} promises {promised:,} bytes ({lines} lines, {columns} samples, "
            f"{bands} bands of {dtype.name}), but {data.name} holds {size:,}",
            "Copy the cube again, or correct its header.",
        )
    if bands > MAX_BANDS or bands * columns > MAX_LINE_VALUES:
        raise InputError(
            f"{header.path.name} has over {MAX_BANDS:,} bands or {MAX_LINE_VALUES:,} values a line",
            "Split the cube.",
        )
    return Cube(header, data, lines, bands, columns, dtype, interleave, offset)


def _first_file(folder: Path, stems: tuple[str, ...], endings: tuple[str, ...]) -> Path | None:
    names = (stem + case for stem in stems for end in endings for case in (end, end.upper()))
    return next((folder / name for name in names if (folder / name).is_file()), None)
