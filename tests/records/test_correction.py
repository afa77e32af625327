import numpy as np
import pytest
from scipy import stats

from leafscan.predict.correction import Pair, fit_correction, student_95
from leafscan.records.rows import leaf_rows
from leafscan.results import Prediction, Region
from records_support import leaf, make_scan


def pairs(xs, ys):
    return [Pair(float(x), float(y), margin=8.0) for x, y in zip(xs, ys, strict=True)]


def test_two_pairs_correct_nothing_and_three_outvote_a_wild_one():
    assert fit_correction(pairs([30, 40], [35, 45])) is None
    fit = fit_correction(pairs([30, 40, 50], [35.5, 44.5, 550]))
    assert (fit.bias, fit.slope, fit.wild) == (5, 1, 1)


@pytest.mark.parametrize("wild", [0, 5, 11])
def test_the_slope_survives_a_wild_reading(wild):
    xs = np.linspace(20, 60, 12)
    ys = 1.4 * xs - 6 + np.random.default_rng(0).normal(0, 1, 12)
    ys[wild] = 199.9
    fit = fit_correction(pairs(xs, ys))
    assert fit.slope == pytest.approx(1.4, abs=0.06)
    assert fit.value(40) == pytest.approx(50, abs=0.7)
    assert fit.half_width < 3


def test_leaves_that_are_all_alike_give_no_slope():
    random = np.random.default_rng(1)
    xs = random.normal(40, 0.3, 12)
    assert fit_correction(pairs(xs, random.normal(44, 2, 12))).slope == 1


def test_the_interval_is_that_of_refitting_without_each_pair():
    xs = np.linspace(20, 60, 10)
    ys = 1.3 * xs + np.random.default_rng(2).normal(0, 1.5, 10)
    misses = [
        ys[i] - np.polyval(np.polyfit(np.delete(xs, i), np.delete(ys, i), 1), xs[i])
        for i in range(10)
    ]
    expected = stats.t.ppf(0.95, 8) * np.sqrt(np.mean(np.square(misses)))
    assert fit_correction(pairs(xs, ys)).half_width == pytest.approx(expected, rel=2e-3)


def test_the_status_follows_the_corrected_value():
    fit = fit_correction(pairs([30, 40, 50], [35, 45, 55]))
    assert fit.apply(Prediction("spad", "m", 38.0, status="low", healthy=(40, 50))).status == "fine"


def test_students_t():
    for freedom in (1, 2, 3, 4, 10, 100):
        assert student_95(freedom) == pytest.approx(stats.t.ppf(0.95, freedom), rel=1e-3)


@pytest.mark.parametrize("count", [4, 10, 30])
def test_the_interval_covers_new_leaves(count):
    random, hits = np.random.default_rng(count), []
    for _ in range(300):
        xs = random.uniform(25, 55, count + 5)
        ys = 1.15 * xs - 2 + random.normal(0, 2, count + 5)
        fit = fit_correction(pairs(xs[:count], ys[:count]))
        for x, y in zip(xs[count:], ys[count:], strict=True):
            corrected = fit.apply(Prediction("spad", "m", float(x)))
            hits.append(corrected.low <= y <= corrected.high)
    assert 0.86 <= np.mean(hits) <= 0.95


def test_one_correction_covers_its_whole_series_and_nothing_else(log):
    log.add_scan(make_scan("early", (20,)), series="s", crop="maize")
    log.add_scan(make_scan("read"), series="s", crop="maize")
    for region, value in enumerate((34, 45, 56), 1):
        log.add_reading("spad", value, scan="read", region=region)
    log.add_scan(make_scan("late", (20,)), series="s", crop="maize")
    log.add_scan(make_scan("series", (20,)), series="t", crop="maize")
    log.add_scan(make_scan("crop", (20,)), series="s", crop="rice")
    log.add_scan(make_scan("scale", (20,), scale="canopy"), series="s", crop="maize")
    log.add_scan(make_scan("model", regions=(leaf(1, 20, model="m"),)), series="s", crop="maize")
    rows = {row["scan"]: row for row in leaf_rows(log) if row["scan"] != "read"}
    assert [name for name, row in rows.items() if row["spad_pred"] == 25] == ["early", "late"]
    assert sum(row["spad_pred"] == 20 for row in rows.values()) == 4
    assert rows["early"]["spad_uncorrected"] == 20
    assert log.scan("early").scan.regions[0].predictions[0].value == 20
    log.undo_reading(1)
    assert log.corrections("s") == []


def test_doubtful_leaves_do_not_correct(log):
    log.add_scan(make_scan("a", regions=(leaf(1, 30), leaf(2, 40), leaf(3, 50, ["misaligned"]))))
    for region in (1, 2, 3):
        log.add_reading("spad", 40, scan="a", region=region)
    assert log.corrections(log.scan("a").place.series) == []


def test_plot_readings_correct_a_canopy_even_if_read_before_the_scans(log):
    for plot, value in enumerate((30.0, 40.0, 50.0)):
        time = make_scan("").time
        log.add_reading("spad", value + 10 + plot, plot=str(plot), series="s", time=time)
        for offset in (-1, 1):
            prediction = Prediction("spad", "m", value + offset, flags=("leaf_model_on_canopy",))
            region = Region(1, {}, predictions=(prediction,))
            scan = make_scan(f"{plot}_{offset}", scale="canopy", regions=(region,))
            log.add_scan(scan, plot=str(plot), series="s")
    row = next(leaf_rows(log))
    assert (row["spad_pred"], row["flags"], log.corrections("s")[0].fit.pairs) == (40, "", 3)
