import numpy as np
import pytest

from leafscan.predict.inputs import Measured, source_matrix
from leafscan.predict.leaf_checks import check_leaves
from leafscan.records.tables import read_table
from leafscan_training.disturb import disturbed
from models_support import FIVE, leaf_spectrum

LEAVES = {
    "green": (0.05, 0.14, 0.05, 0.30, 0.46),
    "dark green": (0.04, 0.05, 0.035, 0.16, 0.52),
    "yellow": (0.09, 0.40, 0.43, 0.45, 0.45),
    "golden": (0.06, 0.33, 0.42, 0.46, 0.50),
    "red": (0.04, 0.05, 0.36, 0.46, 0.50),
    "purple": (0.04, 0.04, 0.05, 0.28, 0.48),
}
OTHERS = {
    "grey card": (0.18,) * 5,
    "panel": (0.54, 0.54, 0.53, 0.53, 0.51),
    "white paper": (0.9, 0.82, 0.85, 0.86, 0.87),
    "black": (0.02,) * 5,
    "dry soil": (0.23, 0.26, 0.32, 0.34, 0.41),
    "loam": (0.08, 0.13, 0.19, 0.22, 0.27),
    "dark soil": (0.03, 0.045, 0.07, 0.085, 0.14),
    "red soil": (0.05, 0.12, 0.24, 0.28, 0.31),
    "sand": (0.25, 0.37, 0.44, 0.46, 0.49),
    "skin": (0.25, 0.30, 0.50, 0.55, 0.58),
    "water": (0.06, 0.05, 0.03, 0.02, 0.01),
    "717 and 842 swapped": (0.05, 0.14, 0.05, 0.46, 0.30),
    "raw counts": (3000, 9000, 3000, 20000, 30000),
}


def check(bands):
    return check_leaves(Measured(np.array(FIVE.wavelengths), np.atleast_2d(bands), {}))


@pytest.mark.parametrize("name", LEAVES)
def test_leaves_of_any_colour_pass_flat_tilted_or_glossy(name):
    copies = disturbed(np.tile(LEAVES[name], (200, 1)), np.random.default_rng(0))
    assert not check([LEAVES[name], *copies])[0].any()
    assert not check(LEAVES[name])[1].any()


@pytest.mark.parametrize("name", OTHERS)
def test_other_things_do_not_pass_in_any_light(name):
    assert check(np.outer([0.5, 1, 1.3], OTHERS[name]))[0].all()


def test_a_noisy_card_and_an_empty_input_do_not_pass():
    noisy = np.random.default_rng(0).normal(0.18, 0.005, (500, 5))
    assert check([*noisy, np.zeros(5)])[0].all()
    flat = Measured(np.arange(1000.0, 2400, 10), np.full((1, 140), 0.5), {})
    assert check_leaves(flat)[0].all()


def test_a_field_spectrum_passes_with_nonsense_in_its_water_bands():
    grid = np.arange(350.0, 2500, 5)
    spectrum = np.where((grid > 1800) & (grid < 1950), 9 * np.sin(grid), leaf_spectrum(grid))
    assert not np.any(check_leaves(Measured(grid, spectrum[None], {})))


@pytest.mark.parametrize("name", ["angers", "forest"])
def test_real_leaves_pass_and_are_flagged_on_white_paper(real_data, name):
    table = read_table(real_data / "spectra" / f"{name}.csv")
    measured = Measured.read(len(table), table.columns, table.floats)
    assert np.sum(check_leaves(measured)) <= 1  # a white leaf, and a thick mat of needles
    bands = source_matrix(FIVE, measured)
    through = np.clip(0.96 - bands[:, 4:], 0, 1) * bands / bands[:, 4:]
    on_paper = bands + through**2 * 0.85 / (1 - 0.85 * bands)
    assert check(on_paper)[1].all()
