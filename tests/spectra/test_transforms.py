import numpy as np
import pytest
import scipy.interpolate
import scipy.signal
import scipy.stats
import spectral
from hypothesis import given
from hypothesis import strategies as st
from vmdpy import VMD

from leafscan.errors import InputError, LeafscanError, UsageError
from leafscan.measure.transforms import apply_chain, resample
from leafscan.measure.transforms.vmd import decompose
from spectra_support import leaf_spectra

GRID = np.arange(400.0, 1000, 2)
UNEVEN = 400 + np.cumsum(np.linspace(1, 3, 300))
STEPS = ["savgol", "derivative", "log", "continuum", "snv", "vmd"]


def run(spectra, step, grid=GRID, **settings):
    return apply_chain([{"step": step, **settings}], grid, spectra)[1]


def assert_modes_agree(ours, spectra, tolerance=1e-3):
    """vmdpy copies its last coefficient into the Nyquist bin, which adds a faint zigzag."""
    gap = ours - [VMD(leaf, 2000, 0, 8, 0, 1, tolerance)[0] for leaf in spectra]
    zigzag = (-1) ** np.arange(gap.shape[-1])
    np.testing.assert_allclose(gap, 0, atol=2e-4)
    np.testing.assert_allclose(gap - gap[..., :1] * zigzag, 0, atol=1e-10)


@pytest.fixture(scope="module")
def leaves():
    return leaf_spectra(GRID, 6, noise=0.002)


@pytest.mark.parametrize(
    ("window_nm", "samples", "order", "derivative"),
    [(14, 7, 2, 0), (22, 11, 3, 1), (30, 15, 2, 2), (1, 3, 2, 1)],
)
def test_savgol_agrees_with_scipy(leaves, window_nm, samples, order, derivative):
    ours = run(leaves, "savgol", window_nm=window_nm, order=order, derivative=derivative)
    theirs = scipy.signal.savgol_filter(leaves, samples, order, derivative, delta=2)
    np.testing.assert_allclose(ours, theirs, atol=1e-11)


@pytest.mark.parametrize("step", [{"step": "savgol", "derivative": 1}, {"step": "derivative"}])
def test_derivatives_are_per_nm_on_an_uneven_grid(step):
    slope = apply_chain([step], UNEVEN, [(UNEVEN / 1000) ** 2])[1]
    np.testing.assert_allclose(slope[0, 1:-1], 2e-6 * UNEVEN[1:-1], rtol=1e-8)


@pytest.mark.parametrize("grid", [GRID, UNEVEN])
def test_continuum_agrees_with_spectral_python(leaves, grid):
    theirs = spectral.remove_continuum(leaves, grid)
    np.testing.assert_allclose(run(leaves, "continuum", grid), theirs, atol=1e-10)


def test_snv_agrees_with_scipy(leaves):
    np.testing.assert_allclose(run(leaves, "snv"), scipy.stats.zscore(leaves, axis=1, ddof=1))


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_vmd_agrees_with_vmdpy(leaves, tolerance):
    modes = decompose(leaves, tolerance=tolerance)
    assert_modes_agree(modes, leaves, tolerance)
    np.testing.assert_array_equal(run(leaves, "vmd", tolerance=tolerance), modes[:, 3])


def test_real_leaves_agree_with_the_peers(real_data):
    table = real_data / "spectra" / "forest.csv"
    grid = np.array(table.read_text().partition("\n")[0].split(",")[8:], dtype=float)[:-1]
    spectra = np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(8, 8 + grid.size))[::70]
    theirs = spectral.remove_continuum(spectra, grid)
    np.testing.assert_allclose(run(spectra, "continuum", grid), theirs, atol=1e-10)
    assert_modes_agree(decompose(spectra), spectra)


@pytest.mark.parametrize("step", STEPS)
def test_a_spectrum_is_not_moved_by_its_neighbours(leaves, step):
    holed = leaves[1].copy()
    holed[100] = np.nan
    together = run([np.zeros(GRID.size), holed, leaves[0], 50 * leaves[2]], step)
    np.testing.assert_allclose(together[2], run(leaves[:1], step)[0], atol=1e-12)
    assert np.isfinite(together[0]).all()
    assert np.isnan(together[1]).any()


@pytest.mark.parametrize("grid", [GRID, UNEVEN])
def test_resampling_agrees_with_a_scipy_spline(grid):
    targets, spectra = np.arange(404.3, 990, 3.1), leaf_spectra(grid, 3)
    theirs = scipy.interpolate.CubicSpline(grid, spectra, axis=1)(targets)
    np.testing.assert_allclose(resample(grid, spectra, targets), theirs, atol=5e-6)


def test_resampling_does_not_swing_at_a_detector_step():
    grid, spectrum = [990, 994, 998, 998.1, 1002], np.array([[0.4, 0.4, 0.4, 0.45, 0.45]])
    np.testing.assert_allclose(resample(grid, spectrum, [989, 996, 1000]), [[0.4, 0.4, 0.45]])


def test_crop_and_resample_leave_a_hole_open(leaves):
    keep = (GRID <= 600) | (GRID >= 700)
    chain = [{"step": "crop", "low_nm": 565, "high_nm": 720}, {"step": "resample", "step_nm": 10}]
    grid, spectra = apply_chain(chain, GRID[keep], leaves[:, keep])
    assert grid.tolist() == [570, 580, 590, 600, 700, 710, 720]
    np.testing.assert_allclose(spectra, leaves[:, np.isin(GRID, grid)])


def test_a_missing_range_is_named(leaves):
    keep = (GRID <= 600) | (GRID >= 700)
    with pytest.raises(InputError, match="not cover 610 to 690 nm, 1010 to 1090 nm"):
        resample(GRID[keep], leaves[:, keep], np.arange(400, 1100, 10))
    with pytest.raises(InputError, match="400 to 998 nm"):
        run(leaves, "crop", low_nm=1200)


@pytest.mark.parametrize(
    "step",
    [{"step": "smooth"}, {"step": "savgol", "window": 7}, {"step": "vmd", "mode": 9}, {}],
)
def test_a_wrong_step_lists_the_right_ones(leaves, step):
    with pytest.raises(UsageError, match=r"savgol \(window_nm, order, derivative\)"):
        apply_chain([step], GRID, leaves)


@given(
    st.lists(
        st.builds(
            lambda step, settings: {"step": step, **settings},
            st.sampled_from([*STEPS, "crop", "resample"]),
            st.dictionaries(
                st.sampled_from(["window_nm", "order", "step_nm", "low_nm", "mode"]),
                st.integers(-1, 9) | st.floats(),
                max_size=1,
            ),
        ),
        max_size=3,
    )
)
def test_any_chain_gives_numbers_or_a_message(chain):
    try:
        grid, spectra = apply_chain(chain, GRID[:40], leaf_spectra(GRID[:40], 2))
    except LeafscanError:
        return
    assert spectra.shape == (2, grid.size)
    assert np.isfinite(spectra).all()
