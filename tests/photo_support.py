"""Saving rendered photos, and measuring them."""

import numpy as np
from PIL import Image

from leafscan.pipeline.jobs import Failure, Options
from leafscan.pipeline.photo import plan
from leafscan.sensors.photo_calibration import to_linear, to_srgb


def save(path, rgb, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **settings)
    return path


def measure(path, **settings):
    options = Options(**settings)
    (job,) = plan([path], options)
    if isinstance(job, Failure):
        raise job.error
    return job.measure(options)


def relit(rgb, gains):
    return to_srgb(to_linear(rgb) * gains).round().astype(np.uint8)


def overlap(found, true):
    found = np.asarray(Image.fromarray(found > 0).resize(true.shape[::-1]))
    return (found & (true > 0)).sum() / (found | (true > 0)).sum()


def colours(measurement):
    names = ("red", "green", "blue")
    return np.array([[r.values[name] for name in names] for r in measurement.scan.regions])
