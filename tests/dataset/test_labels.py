import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan.errors import InputError
from leafscan.records.tables import Table
from leafscan_training.dataset_loading import load_dataset
from leafscan_training.labels_keys import cells, match_files, plain
from models_support import leaves, write_csv

SPAD = [row["spad"] for row in leaves()]
R717 = np.array([row["r717"] for row in leaves()])


@pytest.fixture
def load(tmp_path):
    def run(rows, sheet, target="spad", **options):
        labels = write_csv(tmp_path / "sheet.csv", sheet)
        return load_dataset(write_csv(tmp_path / "t.csv", rows), target, labels, **options)

    return run


def scanned(**columns):
    """Twelve scans of two leaves."""
    return [
        {"scan": f"s{i // 2}", "region": i % 2 + 1, **row, "spad": ""}
        | {name: cell(i) for name, cell in columns.items()}
        for i, row in enumerate(leaves())
    ]


def by_leaf():
    return [{"Scan": f"S{i // 2}", "Leaf": i % 2 + 1, "SPAD": spad} for i, spad in enumerate(SPAD)]


def photos(name):
    return [
        {"source": name(i), "region": 1, "red": i, "green": 2 * i, "blue": i % 5, "area_px": 100}
        for i in range(24)
    ]


def test_by_scan_and_leaf_in_any_order(load):
    found = load(scanned(), by_leaf()[::-1])
    assert (found.y.tolist(), found.x[:, 3].tolist()) == (SPAD, R717.tolist())
    assert found.group_by == "scan"


def test_three_readings_and_repeated_rows_are_averaged(load):
    sheet = [
        {"scan": row["Scan"], "region": row["Leaf"], "spad_1": 30, "spad_2": 31 + i, "spad_3": ""}
        for i, row in enumerate(by_leaf())
    ]
    sheet[1] |= {"spad_1": "", "spad_2": ""}
    found = load(scanned(), [*sheet, sheet[0] | {"spad_1": 35, "spad_2": ""}])
    assert (len(found), found.y[0], found.y[1]) == (23, 32, 31.5)


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        (by_leaf()[1:], r"scan S0 has 2 regions, and the sheet leaves 2 \(sheet.csv, line 2\)"),
        ([*by_leaf(), {"Scan": "s3", "Leaf": 3, "SPAD": 40}], "S3 has 2 regions.*8, 9, 26"),
        ([{"scan": f"s{i // 2}", "spad": i} for i in range(24)], "2 readings and no leaf number"),
        ([{"scan": f"x{i}", "leaf": 1, "spad": i} for i in range(24)], "sheet has x0 1"),
        ([{"pot": i, "spad": i} for i in range(24)], "no column that names rows"),
    ],
    ids=range(5),
)
def test_a_join_that_would_be_a_guess_is_refused(load, sheet, words):
    with pytest.raises(InputError, match=words):
        load(scanned(), sheet)


@pytest.mark.parametrize("level", ["plant", "plot"])
def test_rows_are_combined_to_the_level_of_the_label(load, level):
    sheet = [{level: i, "spad": i, "treatment": "ab"[i % 2]} for i in range(13)]
    found = load(scanned(**{level: lambda i: f"{i // 2:03}"}), sheet)
    np.testing.assert_allclose(found.x[:, 3], R717.reshape(12, 2).mean(axis=1))
    assert found.columns["treatment"].tolist() == list("ab" * 6)
    assert "1 reading (sheet.csv, line 14)" in " ".join(found.notes)


@pytest.mark.parametrize("outer", ["plot", "block"])
def test_plants_are_numbered_within_their_plot_or_block(load, outer):
    rows = scanned(plant=lambda i: i % 2, **{outer: lambda i: i // 2})
    sheet = [{outer: i // 2, "plant": i % 2, "spad": spad} for i, spad in enumerate(SPAD)]
    assert load(rows, sheet).y.tolist() == SPAD


def test_a_label_does_not_stretch_over_plots_or_days(load):
    sheet = [{"plant": i, "spad": i} for i in range(12)]
    with pytest.raises(InputError, match=r"several plots \(0, 1\) in t.csv, lines 2, 14"):
        load(scanned(plant=lambda i: i % 12, plot=lambda i: i // 12), sheet)
    rows = scanned(plant=lambda i: i % 12, time=lambda i: f"2025-06-{20 + i // 12}T10:00:{i:02}Z")
    with pytest.raises(InputError, match="Add a column `date`"):
        load(rows, sheet)
    dated = [
        {"plant": i % 12, "date": f"{20 + i // 12}/6/2025", "spad": SPAD[i]} for i in range(24)
    ]
    assert load(rows, dated).y.tolist() == SPAD
    assert load(rows, dated[12:]).x[:, 3].tolist() == R717[12:].tolist()


def test_files_match_by_the_end_of_their_path(load):
    rows = photos(lambda i: f"/data/{'ab'[i // 12]}/{i % 12}.JPG")
    sheet = [{"image": f"{'ab'[i // 12]}\\{i % 12}.jpg", "spad": SPAD[i]} for i in range(24)]
    assert load(rows, sheet).y.tolist() == SPAD
    assert load(rows[12:], sheet).y.tolist() == SPAD[12:]
    with pytest.raises(InputError, match="line 2 fits 2 files"):
        load(rows, [{"file": f"{i}.jpg", "spad": i} for i in range(12)])
    with pytest.raises(InputError, match="lines 2, 14 name different files"):
        load(photos(lambda i: f"{i}.jpg"), sheet)


def test_a_capture_is_named_by_any_of_its_band_files(load):
    rows = [row | {"source": f"000/IMG_{i:04}_1.tif", "spad": ""} for i, row in enumerate(leaves())]
    sheet = [{"file": f"IMG_{i:04}" + "_3.tif" * (i % 2), "spad": SPAD[i]} for i in range(24)]
    assert load(rows, sheet).y.tolist() == SPAD


def captures():
    return scanned(source=lambda i: f"card/IMG_{i // 2:04}_1.tif")


@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize(
    "headers",
    [
        ("Capture", "Leaf no.", "SPAD (1)"),
        ("Photo name", "Leaf #", "SPAD value"),
        ("Scan", "Leaf Nr", "SPAD reading 1"),
    ],
)
def test_a_sheet_as_a_person_writes_it(load, headers, once):
    rows = [
        ("" if once and i % 2 else f"IMG_{i // 2:04}", i % 2 + 1, spad)
        for i, spad in enumerate(SPAD)
    ]
    found = load(captures(), [dict(zip(headers, row, strict=True)) for row in rows], "SPAD")
    assert (found.y.tolist(), found.x[:, 3].tolist()) == (SPAD, R717.tolist())
    assert (found.target, found.unit) == ("spad", "SPAD")


def test_the_first_leafs_reading_is_not_taken_for_the_whole_captures(load):
    sheet = [{"file": "" if i % 2 else f"IMG_{i // 2:04}", "spad": s} for i, s in enumerate(SPAD)]
    with pytest.raises(InputError, match=r"IMG_0000 has 2 regions.*no leaf number"):
        load(captures(), sheet)


def test_a_sheet_of_other_scans_is_not_joined_by_its_file_names(load):
    sheet = [row | {"scan": f"other-{row['scan']}", "spad": 30} for row in captures()]
    with pytest.raises(InputError, match="by scan and leaf"):
        load(captures(), sheet)


def test_spad_that_lost_its_decimal_mark_is_no_reading(load):
    sheet = [row | {"SPAD": "", "spad_1": row["SPAD"], "spad_2": ""} for row in by_leaf()]
    sheet[0]["spad_2"] = 453
    found = load(scanned(), sheet)
    assert found.y.tolist() == SPAD
    assert any("453" in note and "line 2" in note for note in found.notes)


def test_a_photos_regions_count_by_their_area(load):
    rows = photos(lambda i: f"{i}.jpg")
    rows.append(rows[0] | {"region": 2, "red": 8, "area_px": 300})
    found = load(rows, [{"file": f"{i}.jpg", "spad": i} for i in range(24)])
    assert found.x[0, found.source.names.index("red")] == 6


@pytest.mark.parametrize("layout", ["column", "prefix", "folder"])
def test_views_of_one_plant_become_one_row_with_water_from_masses(load, layout):
    names = {"column": "{1}.jpg", "prefix": "x/P{0}_view{1}.jpg", "folder": "P{0}/{1}.jpg"}
    rows = photos(lambda i: names[layout].format(i // 2, i))
    sheet = [
        {"plant": f"P{i // 2}", "Fresh mass (g)": 10, "dry_mass_mg": 2000 + 100 * (i // 2)}
        | ({"photo": f"{i}.jpg"} if layout == "column" else {})
        for i in range(24)
    ]
    found = load(rows, sheet, "water")
    assert (found.unit, found.sensor) == ("%", "photo")
    assert found.y == pytest.approx(80 - np.arange(12))
    assert found.x[:, found.source.names.index("red")] == pytest.approx(np.arange(0.5, 24, 2))
    sheet[4]["dry_mass_mg"] = 11000
    with pytest.raises(InputError, match=r"not between 0 and .* sheet.csv, line 6"):
        load(rows, sheet, "water")


def one_column(name, texts):
    return Table("t.csv", [name], [[text] for text in texts], list(range(2, len(texts) + 2)))


@pytest.mark.parametrize(
    "text", ["14.6.2025", "6/14/25", "14 Jun 2025", "45822", "2025-06-14 9:05"]
)
def test_dates_as_spreadsheets_spell_them(text):
    assert cells(one_column("date", [text]), "day") == ["2025-06-14"]


def test_a_date_that_reads_two_ways_is_not_guessed(load):
    rows = scanned(plant=lambda i: i % 12, date=lambda i: f"2025-01-0{2 + i // 12}")
    sheet = [{"plant": i % 12, "date": f"1/{2 + i // 12}/2025", "spad": i} for i in range(24)]
    with pytest.raises(InputError, match="write dates like"):
        load(rows, sheet)


@given(st.lists(st.text("aB1./\\_ -:", min_size=1, max_size=8), min_size=1, max_size=5))
def test_any_name_matches_itself(names):
    ours, theirs = match_files(one_column("source", names), one_column("file", names))
    assert ours == theirs
    assert len(cells(one_column("date", names), "day")) == len(names)
    assert [plain(name.swapcase()) for name in names] == list(map(plain, names))
