"""Sheets of readings as people type them. Each must give every leaf its own reading."""

import pytest

from leafscan.errors import InputError
from leafscan_training.dataset_loading import load_dataset
from models_support import leaves, write_csv

SPAD = [row["spad"] for row in leaves()]
THREE = "Image;Leaf;SPAD 1;SPAD 2;SPAD 3"
USUAL = "{file};{leaf};{a};{b};{c}"


def typed(form, index):
    """Eight captures of three leaves, from IMG_0001. The readings a, b and c average to SPAD."""
    capture, leaf = index // 3 + 1, index % 3 + 1
    a, b, c = (f"{SPAD[index] + step:.1f}".replace(".", ",") for step in (1, 0.5, -1.5))
    file, once = f"IMG_{capture:04}", leaf == 1
    names = {"n": capture, "count": index + 1, "once": file * once}
    treatment = ("wet", "dry")[capture > 4] * (index % 12 == 0)
    return form.format(file=file, leaf=leaf, a=a, b=b, c=c, treatment=treatment, **names)


@pytest.fixture
def load(tmp_path):
    def run(header, form=USUAL, odd=None, target="spad", flags="", **options):
        rows = [
            {"source": f"box/IMG_{i // 3 + 1:04}_1.tif", "region": i % 3 + 1, **row}
            | {"spad": "", "flags": flags}
            for i, row in enumerate(leaves())
        ]
        lines = [typed((odd or {}).get(i, form), i) for i in range(24)]
        (tmp_path / "sheet.csv").write_text("\n".join(["Trial 7", header, *lines]))
        table = write_csv(tmp_path / "t.csv", rows)
        return load_dataset(table, target, tmp_path / "sheet.csv", **options)

    return run


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Image;Leaf;SPAD a;SPAD b;SPAD c", USUAL),
        ("Image;Leaf;SPAD tip;SPAD middle;SPAD base", USUAL),
        ("Image;Leaf;Rep 1;Rep 2;Rep 3", USUAL),
        ("Image;Leaf;SPAD rep 1;SPAD rep 2;SPAD rep 3;SPAD mean;SPAD 30", USUAL + ";1;1"),
        ("Image;Leaf;SPAD;;;Notes", USUAL + ";fine"),
        ("Image;Leaf;SPAD;;;Notes\n;;1;2;3", USUAL),
        (";;SPAD;;;Notes\nImage;Leaf;1;2;3", USUAL),
        ("Image;Leaf;SPAD-502", "{file};{leaf};{a} / {b} / {c}"),
        ("Image;Leaf;SPAD", "{once};{leaf};{a}\n;;{b}\n;;{c}"),
        ("Image;Leaf;SPAD", "{once};{leaf};{a}\n;{leaf};{b}\n;{leaf};{c}"),
        (THREE, "{n};L{leaf};{a};{b};{c}"),
        (THREE, "img {n};{count};{a};{b};{c}"),
        (THREE.replace("Image", "Tray"), "{once};Leaf {leaf};{a};{b};{c}"),
        (THREE.replace("Image", "Sample"), USUAL),
    ],
)
def test_layouts(load, header, form):
    found = load(header, form)
    assert found.y == pytest.approx(SPAD)
    assert found.x[:, 3].tolist() == [row["r717"] for row in leaves()]
    assert "Unused" not in " ".join(found.notes)


def test_a_tenth_reading_counts(load):
    header = ";".join(["Image;Leaf", *(f"SPAD {n}" for n in range(1, 13))])
    assert load(header, "{file};{leaf}" + ";{a}" * 4 + ";{b}" * 4 + ";{c}" * 4).y == pytest.approx(
        SPAD
    )


def test_an_unnamed_column_of_something_else_is_no_repeat(load):
    found = load("Image;Leaf;SPAD;;Notes", "{file};{leaf};{b};{leaf};fine")
    assert found.y - 0.5 == pytest.approx(SPAD)


@pytest.mark.parametrize(
    "row", ["{file};{leaf};;;", "{file};{leaf};torn;;", "{file};{leaf};x;?;#DIV/0!"]
)
def test_a_missing_leaf_costs_only_itself(load, row):
    assert load(THREE, odd={4: row}).y == pytest.approx(SPAD[:4] + SPAD[5:])


def test_a_persons_own_count_of_trays_is_not_taken_for_the_cameras(load):
    with pytest.raises(InputError, match="such as IMG_0007"):
        load(THREE, "{n};{leaf};{a};{b};{c}", odd=dict.fromkeys([21, 22, 23], ""))


@pytest.mark.parametrize("slip", ["1.62", "61.2"])
def test_two_readings_outvote_a_slip(load, slip):
    found = load(THREE, odd={3: "{file};{leaf};{a};{c};" + slip.replace(".", ",")})
    assert found.y[3] == pytest.approx(SPAD[3] - 0.25)
    assert f"{slip} is far from its leaf's other readings" in found.notes[0]


def test_a_treatment_in_merged_cells_holds_for_all_its_leaves(load):
    found = load(f"{THREE};Treatment", USUAL + ";{treatment}", where=[("treatment", "dry")])
    assert found.y == pytest.approx(SPAD[12:])


def test_a_meters_readings_are_not_taken_for_water(load):
    found = load("Image;Leaf;Reading 1;FW;DW", "{file};{leaf};{a};100;{count}", target="water")
    assert found.y == pytest.approx(range(99, 75, -1))


def test_captures_that_nothing_calibrated_are_not_blamed_on_too_few_leaves(load):
    with pytest.raises(InputError, match=r"no_calibration 24.*--panel-reflectance"):
        load(THREE, flags="no_calibration")
