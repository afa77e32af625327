"""A photo's pixels as sRGB. In Display P3, which phones save, the same leaf reads duller."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from leafscan.errors import InputError
from leafscan.sensors.photo_calibration import to_linear, to_srgb
from leafscan.sensors.photo_card import PATCHES

# A HEIC may name its colour space by the numbers of ITU-T H.273, in place of a profile.
_HDR_CURVES = (16, 18)  # PQ and HLG
_TO_SRGB = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),  # 2020
    12: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),  # Display P3
}


def in_srgb(image: Image.Image, info: Mapping[Any, Any]) -> np.ndarray:
    """`info` is what Pillow says of the file."""
    if profile := info.get("icc_profile"):
        transform = _transform(profile)
        return np.array(transform.apply(image) if transform else image)
    named = info.get("nclx_profile") or {}
    if named.get("transfer_characteristics") in _HDR_CURVES:
        raise InputError("The photo has an HDR tone curve", "Export it as a JPEG.")
    rgb = np.array(image)
    if matrix := _TO_SRGB.get(named.get("color_primaries", 1)):
        for strip in np.array_split(rgb, 16):
            strip[:] = to_srgb(to_linear(strip) @ np.transpose(matrix)).round()
    return rgb


@lru_cache(maxsize=4)
def _transform(profile: bytes) -> Any:
    """None where the profile is damaged or changes nothing.

    Its name is no guide: some phones call Display P3 "DCI-P3 D65 Gamut with sRGB Transfer".
    """
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, "RGB", "RGB")
    except ImageCms.PyCMSError:
        return None
    tried = transform.apply(Image.fromarray(PATCHES[None].astype(np.uint8)))
    return transform if abs(np.asarray(tried) - PATCHES).max() > 2 else None
