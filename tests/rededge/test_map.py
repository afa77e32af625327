import numpy as np

from leafscan.pipeline.inputs import find_inputs
from leafscan.pipeline.jobs import Options
from leafscan.pipeline.overlay import trait_map
from leafscan.pipeline.scanner import Scanner
from leafscan.predict.model import default_model


def test_the_map_covers_fine_foliage_too(real_data):
    (job,) = find_inputs([real_data / "captures/rededge-m-field/IMG_0007_1.tif"]).plan(Options())
    model, found = default_model(), job.measure(Options())
    picture = trait_map(found, Scanner([model]).finish(found).scan, model, found.labels.shape[::-1])
    assert (np.ptp(picture, axis=2) > 0)[found.labels > 0].mean() > 0.98
