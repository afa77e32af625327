"""The size and outline of a region."""

import cv2
import numpy as np


def shape_features(mask: np.ndarray, pixel_size: float = 1.0) -> dict[str, float]:
    """`mask` is uint8 and may be in pieces. Each of its pixels is `pixel_size` of the photo's."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    # Outlines run through pixel centres: the hull of their corners encloses the whole pixels.
    centres = cv2.convexHull(np.concatenate(outlines)).reshape(-1, 1, 2)
    corners = centres + np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.int32)
    hull = cv2.convexHull(corners.reshape(-1, 2))
    width, length = sorted(cv2.minAreaRect(hull)[1])
    area = cv2.countNonZero(mask)
    perimeter = sum(cv2.arcLength(outline, True) + np.pi for outline in outlines)
    return {
        "area_px": area * pixel_size**2,
        "perimeter_px": perimeter * pixel_size,
        "length_px": length * pixel_size,
        "width_px": width * pixel_size,
        "rectangle_area_px": length * width * pixel_size**2,
        "rectangle_perimeter_px": 2 * (length + width) * pixel_size,
        "rectangularity": area / (length * width),
        "solidity": area / cv2.contourArea(hull),
        "circularity": min(1.0, 4 * np.pi * area / perimeter**2),
    }
