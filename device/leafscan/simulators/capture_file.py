"""Writing one band as the camera would: a 16-bit TIFF with its XMP, EXIF and GPS tags."""

import io
import struct
from collections.abc import Sequence
from datetime import datetime
from xml.sax.saxutils import escape

import numpy as np
import tifffile

from leafscan.sensors.rededge.tags import EXIF, XMP, BandFile, parse_xmp

PX_PER_MM = 800 / 3
_DATE = "%Y:%m:%d %H:%M:%S"
Entry = tuple[int, int, int, bytes]  # code, type, count, value


def _text(code: int, text: str) -> Entry:
    return code, 2, len(text) + 1, text.encode() + b"\0"


def _short(code: int, *values: int) -> Entry:
    return code, 3, len(values), struct.pack(f"<{len(values)}H", *values)


def _long(code: int, value: int) -> Entry:
    return code, 4, 1, struct.pack("<I", value)


def _rational(code: int, *values: float, over: int = 10**6) -> Entry:
    pairs = b"".join(struct.pack("<II", round(value * over), over) for value in values)
    return code, 5, len(values), pairs


def _directory(entries: Sequence[Entry], offset: int) -> bytes:
    """A TIFF directory and its long values, for a place `offset` bytes into the file."""
    table, heap = struct.pack("<H", len(entries)), b""
    for code, kind, count, value in sorted(entries):
        field = value.ljust(4, b"\0")
        if len(value) > 4:
            field = struct.pack("<I", offset + 6 + 12 * len(entries) + len(heap))
            heap += value + b"\0" * (len(value) % 2)
        table += struct.pack("<HHI", code, kind, count) + field
    return table + bytes(4) + heap


def _xmp(band: BandFile) -> bytes:
    def listed(values: Sequence[float]) -> str:
        return "<rdf:Seq>" + "".join(f"<rdf:li>{v}</rdf:li>" for v in values) + "</rdf:Seq>"

    lens, vignette = band.lens, band.vignette
    tags: dict[str, object] = {
        "Camera:BandName": f"{band.wavelength_nm:g} nm",
        "Camera:CentralWavelength": f"{band.wavelength_nm:g}",
        "Camera:PrincipalPoint": ",".join(str(px / PX_PER_MM) for px in lens.centre_px),
        "Camera:PerspectiveFocalLength": lens.focal_px / PX_PER_MM,
        "Camera:PerspectiveFocalLengthUnits": "mm",
        "Camera:PerspectiveDistortion": listed(lens.distortion),
        "Camera:RigCameraIndex": band.rig_index,
        "MicaSense:RadiometricCalibration": listed(band.radiometric),
        "MicaSense:CaptureId": escape(band.capture_id),
        "MicaSense:Simulated": "leafscan",
        **{f"DLS:{name}": value for name, value in band.light_sensor.items()},
    }
    if vignette.centre:
        tags["Camera:VignettingCenter"] = listed(vignette.centre)
        tags["Camera:VignettingPolynomial"] = listed(vignette.coefficients)
    else:
        tags["Camera:VignettingPolynomial2D"] = listed(vignette.coefficients)
        tags["Camera:VignettingPolynomial2DName"] = listed(vignette.exponents)
    if lens.rotation_deg:
        tags["Camera:RigRelatives"] = ", ".join(map(str, lens.rotation_deg))
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:Camera="http://pix4d.com/camera/1.0" '
        'xmlns:MicaSense="http://micasense.com/MicaSense/1.0/" '
        'xmlns:DLS="http://micasense.com/DLS/1.0/">'
        + "".join(f"<{name}>{value}</{name}>" for name, value in tags.items())
        + "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def _gps(position: tuple[float, float, float | None] | None) -> list[Entry]:
    latitude, longitude, altitude = position or (0, 0, 0)
    return [
        _text(1, "S" if latitude < 0 else "N"),
        _rational(2, abs(latitude), 0, 0, over=10**7),
        _text(3, "W" if longitude < 0 else "E"),
        _rational(4, abs(longitude), 0, 0, over=10**7),
        _rational(6, altitude or 0, over=1000),
    ]


def band_bytes(band: BandFile, raw: np.ndarray) -> bytes:
    """Pixels first and tags last, as in the camera's own files."""
    clock = band.clock or datetime(1970, 1, 1)
    exif_at = 8 + raw.size * 2
    exif = _directory(
        [
            _rational(33434, band.exposure_s, over=10**9),
            _long(34867, round(band.gain * 100)),
            _text(36867, clock.strftime(_DATE)),
            _text(37520, f"{clock.microsecond:06d}000"),
            _rational(41486, PX_PER_MM),
            _text(42033, band.serial),
        ],
        exif_at,
    )
    gps = _directory(_gps(band.position), exif_at + len(exif))
    main_at, xmp = exif_at + len(exif) + len(gps), _xmp(band)
    main = [
        *(_long(256, raw.shape[1]), _long(257, raw.shape[0])),
        *(_short(258, 16), _short(259, 1), _short(262, 1), _short(277, 1)),
        *(_long(273, 8), _long(278, raw.shape[0]), _long(279, raw.size * 2)),
        *(_text(271, "MicaSense"), _text(272, band.model)),
        _text(305, "v" + ".".join(map(str, band.firmware))),
        (XMP, 7, len(xmp), xmp),
        *(_long(EXIF, exif_at), _long(34853, exif_at + len(exif))),
        _short(50714, *[round(band.black_level)] * 4),
    ]
    header = b"II*\0" + struct.pack("<I", main_at)
    return b"".join([header, raw.astype("<u2").tobytes(), exif, gps, _directory(main, main_at)])


def restamp(file_bytes: bytes, capture_id: str, time: datetime | None = None) -> bytes:
    """The same band file as a new exposure. The id must be as long as the old: 20 characters."""
    with tifffile.TiffFile(io.BytesIO(file_bytes)) as tiff:
        page = tiff.pages.first
        old_id, exif = parse_xmp(page.tags[XMP].value)["CaptureId"], page.tags[EXIF].value
        start = page.dataoffsets[-1] + page.databytecounts[-1]
    if len(capture_id) != len(old_id):
        raise ValueError(f"a capture id has {len(old_id)} characters, unlike {capture_id!r}")
    tags = file_bytes[start:].replace(old_id.encode(), capture_id.encode())
    if time:
        fraction = exif["SubsecTime"]
        digits = f"{time.microsecond:06d}".ljust(len(fraction), "0")[: len(fraction)]
        tags = tags.replace(exif["DateTimeOriginal"].encode(), time.strftime(_DATE).encode())
        tags = tags.replace(f"{fraction}\0".encode(), f"{digits}\0".encode())
    return file_bytes[:start] + tags
