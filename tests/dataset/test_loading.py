import numpy as np
import pytest

from leafscan.errors import InputError, LeafscanError
from leafscan_training.dataset_loading import load_dataset
from models_support import FIVE, leaf_spectrum, leaves, write_csv


@pytest.fixture
def load(tmp_path):
    return lambda rows, target="spad", **options: load_dataset(
        write_csv(tmp_path / "t.csv", rows), target, **options
    )


def changed(rows, **cells):
    """`spad={3: "x"}` changes one row, and `plot=lambda row: ...` all."""
    for name, change in cells.items():
        for index in range(len(rows)) if callable(change) else change:
            rows[index][name] = change(index) if callable(change) else change[index]
    return rows


def test_only_measurements_become_inputs(load):
    others = dict.fromkeys(("id", "chl", "spad_pred", "ndvi", "r717_sd", "area_cm2"), lambda i: i)
    found = load(changed(leaves(), **others))
    assert (found.source, found.sensor, found.unit) == (FIVE, "rededge", "SPAD")
    assert found.y.tolist() == [row["spad"] for row in leaves()]
    chosen = load(changed(leaves(), **others), inputs=["CHL", "r717"])
    assert chosen.source.names == ("chl", "r717")


def test_percent_and_two_names_for_one_band_give_the_same_rows(load):
    rows = [{k: v if k == "spad" else 100 * v for k, v in row.items()} for row in leaves()]
    for row in rows[::2]:
        row["840 nm"] = row.pop("r842")
    np.testing.assert_allclose(load(rows).x, load(leaves()).x)


def test_a_sensor_resamples_spectra(load):
    rows = [
        {"spad": i, **{f"X{nm}": leaf_spectrum(nm, i / 100) for nm in range(400, 1000, 4)}}
        for i in range(12)
    ]
    assert load(rows).x.shape == (12, 150)
    found = load(rows, sensor="rededge")
    assert found.x[0] == pytest.approx(leaf_spectrum(FIVE.wavelengths, 0), abs=0.003)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (leaves(), {"target": "spda"}, "no column 'spda'. Did you mean 'spad'"),
        (leaves(), {"group": "plot"}, "no column 'plot'"),
        (leaves(), {"sensor": "sequoia"}, "Choose from rededge"),
        (leaves(), {"inputs": ["spad"]}, "is the target"),
        (leaves(9), {}, "Too few rows: t.csv has 9 that can be used for 'spad'"),
        (changed(leaves(), spad=lambda i: 40), {}, "'spad' is constant"),
        (changed(leaves(), spad=lambda i: ""), {}, "'spad' of t.csv has no reading"),
        (changed(leaves(), spad={3: "4o.2"}), {}, "line 5, column 'spad'"),
        (changed(leaves(), r717={3: "high"}), {}, "line 5, column 'r717'"),
        (changed(leaves(), r717=lambda i: 30 + i), {}, "717 nm are too high"),
        (changed(leaves(), flags=lambda i: "misaligned"), {}, r"Too few.*\(misaligned 24\)"),
        (changed(leaves(), site=lambda i: "x"), {"group": "site"}, "'site' gives 1 group"),
        (changed(leaves(), site=lambda i: "x"), {"where": [("site", "y")]}, "holds: x"),
        (changed(leaves(), X717=lambda i: 0.3), {}, "Two columns hold reflectance at 717"),
        ([{"spad": i, "height": i} for i in range(20)], {}, "no column of measurements"),
    ],
    ids=range(15),
)
def test_a_refusal_names_the_column_or_row(load, rows, options, words):
    with pytest.raises(LeafscanError, match=words):
        load(rows, **options)


@pytest.mark.parametrize(
    ("cells", "left", "words"),
    [
        ({"spad": {3: "n/a"}}, 23, "'n/a' in column 'spad' is no reading: t.csv, line 5"),
        ({"spad": {3: -9999}}, 23, "-9999 for 'spad' is no reading: t.csv, line 5"),
        ({"spad": {3: -453}}, 24, "Check 'spad' in t.csv, line 5"),
        ({"r717": {3: "n/a"}}, 23, "1 row with no number in r717: t.csv, line 5"),
        ({"flags": {3: "misaligned", 4: "outside_training;no_gps"}}, 23, "(misaligned 1)"),
        ({"scale": {3: "canopy"}}, 23, "not at leaf scale"),
        ({name: {3: 0.18} for name in FIVE.names}, 23, "not reflecting like a leaf"),
        ({"r842": {3: 0.8}}, 23, "too bright"),
    ],
    ids=range(8),
)
def test_what_is_left_out_is_counted_and_named(load, cells, left, words):
    found = load(changed(leaves(), **cells))
    assert len(found) == left
    assert words in " ".join(found.notes)


def test_doubtful_rows_can_be_kept_but_not_those_without_a_value(load):
    rows = changed(leaves(), flags={1: "misaligned", 2: "saturated"})
    assert len(load(rows, keep_doubtful=True)) == 23


def test_duplicate_ids_are_named_and_never_split(load):
    rows = changed(leaves(), sample_id=lambda i: f"s{i}")
    rows += [rows[0] | {"spad": rows[0]["spad"] + 2}, rows[1] | {"r717": 0.3}]
    found = load(rows)
    assert "2 duplicate ids in 'sample_id': 's0' (t.csv, lines 2, 26)" in found.notes[0]
    assert found.y[0] == pytest.approx(rows[0]["spad"] + 1)
    assert (len(found), len(set(found.ids)), len(set(found.groups))) == (25, 25, 24)
    assert found.groups[1] == found.groups[-1]


@pytest.mark.parametrize(
    ("cells", "by", "count"),
    [
        ({"plot": lambda i: i // 6, "plant": lambda i: i // 2}, "plot", 4),
        ({"plot": lambda i: "only", "plant": lambda i: i // 2}, "plant", 12),
        ({"plot": lambda i: "", "scan": lambda i: i // 4, "region": lambda i: i % 4}, "scan", 6),
        ({"plot": lambda i: i // 6 or "", "scan": lambda i: i // 3}, "plot", 5),
        ({"scan": lambda i: i, "region": lambda i: 1, "leaf_id": lambda i: i // 2}, "scan", 12),
        ({"scan": lambda i: i, "region": lambda i: 1, "leaf": lambda i: f"L{i // 3}"}, "scan", 8),
        ({"leaf": lambda i: f"L{i // 3}"}, None, 8),
        ({"leaf": lambda i: ("sun", "shade")[i % 2], "region": lambda i: f"r{i % 6}"}, None, 24),
        ({"plot": lambda i: i // 6, "sample": lambda i: i % 6}, "plot", 4),
        ({"plot": lambda i: i // 6, "sample": lambda i: i % 23}, "plot", 3),
        ({}, None, 24),
    ],
    ids=range(11),
)
def test_groups(load, cells, by, count):
    found = load(changed(leaves(), **cells))
    assert (found.group_by, len(set(found.groups))) == (by, count)


def test_copied_rows_stay_together_without_any_id(load):
    found = load(leaves() * 2)
    assert found.groups[:24].tolist() == found.groups[24:].tolist()


def test_an_exports_plot_reading_describes_the_plot_and_not_each_leaf(load):
    cells = {"plot": lambda i: i // 2, "spad": lambda i: i // 2, "spad_of": lambda i: "plot"}
    found = load(changed(leaves(), **cells))
    assert found.y.tolist() == list(range(12))
    np.testing.assert_allclose(found.x, load(leaves()).x.reshape(12, 2, 5).mean(axis=1))


def test_classes_merge_spellings_and_drop_the_rare(load):
    names = ["Oak"] * 9 + ["oak"] + ["ash"] * 10 + ["elm"] * 3 + ["n/a"]
    rows = changed(leaves(), species=lambda i: names[i], code=lambda i: i % 2)
    found = load(rows, "species")
    assert found.y.tolist() == ["Oak"] * 10 + ["ash"] * 10
    assert "elm (3)" in found.notes[-1]
    assert len(load(rows, "species", min_class_rows=3)) == 23
    assert load(rows, "code", as_classes=True).is_class
    with pytest.raises(InputError, match="fewer than two of its 3 classes have 11"):
        load(rows, "species", min_class_rows=11)


def test_a_class_that_lies_in_one_group_is_named(load):
    rows = changed(leaves(), plot=lambda i: i // 6, species=lambda i: "ash" if i < 6 else "oak")
    assert "score 0 when it is held out: ash." in load(rows, "species").notes[-1]


@pytest.mark.parametrize(("name", "count"), [("forest", 18), ("crops", 8)])
def test_real_tables_keep_their_common_species(real_data, name, count):
    assert len(set(load_dataset(real_data / "spectra" / f"{name}.csv", "species").y)) == count
