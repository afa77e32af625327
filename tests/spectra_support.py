"""Made-up leaf spectra, and the files that cameras and spectrometers would store them in."""

import struct

import numpy as np


def leaf_spectra(wavelengths, count, noise=0.0, seed=0):
    """(count, samples), from pale to dark green."""
    nm = np.asarray(wavelengths, dtype=float)
    green = np.linspace(1, 0, count)[:, None]

    def bump(centre, width):
        return np.exp(-(((nm - centre) / width) ** 2))

    edge = 1 / (1 + np.exp(-(nm - 720 + 12 * green) / 11))
    water = (1 - 0.55 * bump(1450, 70)) * (1 - 0.85 * bump(1940, 90)) * (1 - 0.8 * bump(2550, 450))
    spectra = 0.04 + (0.05 + 0.08 * green) * bump(552, 42) + 0.43 * edge * water
    return spectra + np.random.default_rng(seed).normal(0, noise, spectra.shape)


ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
AXES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}


def write_header(path, shape, wavelengths, dtype, interleave, **fields):
    dtype = np.dtype(dtype)
    fields = {
        **dict(zip(("lines", "samples", "bands"), shape, strict=True)),
        "data_type": ENVI_TYPES[dtype.str[1:]],
        "byte_order": int(dtype.str[0] == ">"),
        "interleave": interleave,
        "wavelength": wavelengths,
        **fields,
    }
    lines = ["ENVI"]
    for name, value in fields.items():
        if np.ndim(value):
            value = "{\n" + ",\n".join(map(str, value)) + "}"
        if value is not None:
            lines.append(f"{name.replace('_', ' ')} = {value}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_cube(path, values, wavelengths, dtype="<f4", interleave="bil", offset=0, **fields):
    """`values` is (lines, columns, bands), and `path` the header. Returns `path`."""
    numbers = values if np.dtype(dtype).kind == "f" else np.round(values)
    content = numbers.transpose(AXES[interleave]).astype(dtype).tobytes()
    path.with_suffix(".raw").write_bytes(b"\xff" * offset + content)
    return write_header(
        path, values.shape, wavelengths, dtype, interleave, header_offset=offset, **fields
    )


def leaf_labels(lines, columns, across=3, down=1):
    """Ellipses on a grid, numbered in reading order."""
    y, x = np.ogrid[:lines, :columns]
    y, x = y * down / lines, x * across / columns
    inside = (y % 1 - 0.5) ** 2 + (x % 1 - 0.5) ** 2 < 0.38**2
    return (inside * (y.astype(int) * across + x.astype(int) + 1)).astype(np.uint16)


def tray(wavelengths, lines=30, columns=66):
    """Three leaves on black: the cube's reflectance, its labels and the leaves' spectra."""
    labels, spectra = leaf_labels(lines, columns), leaf_spectra(wavelengths, 3)
    return np.vstack([np.full(len(wavelengths), 0.02), spectra])[labels], labels, spectra


def asd_bytes(target, reference=None, version=b"as8", kind=1, dtype="<f8", taken=True):
    header = bytearray(484)
    header[:3] = version
    struct.pack_into("<6h", header, 160, 30, 15, 9, 24, 6, 124)
    number_format = {"<f4": 0, "<i4": 1, "<f8": 2}[dtype]
    struct.pack_into("<B4xffB4xH", header, 186, kind, 350, 1, number_format, len(target))
    content = bytes(header) + np.asarray(target).astype(dtype).tobytes()
    if reference is not None:
        content += struct.pack("<h16xH", -taken, 4) + b"tile" + reference.astype(dtype).tobytes()
    return content


def sed_text(columns, **fields):
    fields = {
        "Version": "2.3",
        "Date": "07/24/2024,07/25/2024",
        "Time": "9:00:00,9:15:30",
        **fields,
    }
    lines = [*(f"{name}: {value}" for name, value in fields.items()), "Data:", "\t".join(columns)]
    lines += ["\t".join(f"{x:.6f}" for x in row) for row in zip(*columns.values(), strict=True)]
    return "\r\n".join(lines) + "\r\n"


def sig_text(wavelengths, reflectance):
    lines = ["/*** Spectra Vista SIG Data ***/", "units= Radiance, Radiance", "data= "]
    for nm, value in zip(wavelengths, reflectance, strict=True):
        lines.append(f"{nm:.1f}  1000.00  {1000 * value:.2f}  {100 * value:.2f}")
    return "\r\n".join(lines) + "\r\n"
