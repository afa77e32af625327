"""The rig's geometry: where a point of the common view falls in each lens."""

from functools import lru_cache

import cv2
import numpy as np

from leafscan.sensors.rededge.capture import GREEN_NM, Capture
from leafscan.sensors.rededge.tags import BandFile, Lens

GRID = 4  # geometry is kept at a quarter of the camera's resolution
MARGIN = 24  # grid pixels beyond the frame that a lens may still see

# Metres, x right and y down, in file order: blue, green, red, near infrared, red edge. A point at
# distance Z lies at its red-edge position plus baseline · f / Z.
BASELINES = np.array([[-15.3, 10.8], [15.3, 10.8], [15.3, -10.8], [-15.3, -10.8], [0, 0]]) / 1000


def has_known_baseline(band: BandFile) -> bool:
    """True for a RedEdge-M or MX, and so for the first camera of a Dual."""
    measured_housing = band.model in ("RedEdge-M", "RedEdge-MX")
    return measured_housing and band.rig_index < 5 and band.lens.rotation_deg is not None


def common_focal_px(capture: Capture) -> float:
    """The focal length of the distortion-free camera that all bands are drawn into."""
    focal = capture.bands[capture.index(GREEN_NM)].lens.focal_px
    return 1450.0 if abs(focal - 1450) < 50 else focal


def camera_model(lens: Lens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """OpenCV's camera matrix, distortion and rectifying rotation for the lens."""
    (x, y), focal = lens.centre_px, lens.focal_px
    k1, k2, k3, p1, p2 = lens.distortion
    angles = np.diag(np.radians(lens.rotation_deg or (0, 0, 0)))
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in angles)
    matrix = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
    return matrix, np.array([k1, k2, p1, p2, k3]), about_x @ about_y @ about_z


def common_camera(size: tuple[int, int], focal_px: float) -> np.ndarray:
    return np.array([[focal_px, 0, (size[0] - 1) / 2], [0, focal_px, (size[1] - 1) / 2], [0, 0, 1]])


@lru_cache(maxsize=10)
def lookup(lens: Lens, focal_px: float) -> np.ndarray:
    """x and y in the lens's full frame, for each grid pixel of the common view and its margin."""
    camera = common_camera(lens.size, focal_px)
    camera[:2] /= GRID
    camera[:2, 2] += MARGIN - (GRID - 1) / (2 * GRID)
    size = tuple(length // GRID + 2 * MARGIN for length in lens.size)
    return np.stack(cv2.initUndistortRectifyMap(*camera_model(lens), camera, size, cv2.CV_32FC1))


def to_common(points: np.ndarray, lens: Lens, focal_px: float) -> np.ndarray:
    """Full-frame points of one lens, freed of its distortion and rotation."""
    matrix, distortion, rotation = camera_model(lens)
    camera = common_camera(lens.size, focal_px)
    points = np.ascontiguousarray(points, np.float32).reshape(-1, 1, 2)
    return cv2.undistortPoints(points, matrix, distortion, R=rotation, P=camera).reshape(-1, 2)


def from_common(points: np.ndarray, lens: Lens, focal_px: float) -> np.ndarray:
    matrix, distortion, rotation = camera_model(lens)
    rays = np.c_[points, np.ones(len(points))] @ np.linalg.inv(common_camera(lens.size, focal_px)).T
    still = np.zeros(3)
    return cv2.projectPoints(rays @ rotation, still, still, matrix, distortion)[0].reshape(-1, 2)
