import json
import time
import tracemalloc
from html import escape

import cv2
import numpy as np
import openpyxl
import pytest

from leafscan.records.tables import read_table, write_rows
from records_support import csv_rows, fill, jsonl, leaf, make_scan

NAMES = ["=1+1", "<b>x</b>", "007", "样地 3"]
LATER = "2026-06-22T12:00:00+00:00"


@pytest.fixture
def trial(cli, log, tmp_path):
    listed = [
        {"plot_id": name, "row": 1, "column": index, "treatment": NAMES[index // 2]}
        for index, name in enumerate(NAMES)
    ]
    write_rows(listed, None, tmp_path / "plots.xlsx")
    cli("plots", "load", tmp_path / "plots.xlsx")
    picture = bytes(cv2.imencode(".jpg", np.full((96, 128, 3), 90, np.uint8))[1])
    for index, name in enumerate(NAMES):
        regions = (leaf(1, 30 + index), leaf(2, 40 + index), leaf(3, 90, ["misaligned"]))
        scan = make_scan(f"s{index}", regions=regions, latitude=48.5, longitude=9 + index / 1e4)
        log.add_scan(scan, picture, plot=name, series="trial")
    return log


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "words",
    [
        ["--by", "leaf"],
        ["--by", "scan"],
        ["--by", "plot"],
        ["--format", "fieldbook-database"],
        ["--format", "fieldbook-table"],
        ["--format", "sheet"],
    ],
)
def test_plot_names_stay_text_and_read_back(cli, trial, tmp_path, words, ending):
    out = tmp_path / f"out{ending}"
    assert cli("export", *words, "--out", out)[0] == 0
    table = read_table(out)
    assert set(table.texts(table.find("plot", "plot_id"))) == set(NAMES)
    if ending == ".csv":
        rows = csv_rows(out.read_text("utf-8-sig"))
        assert not any(cell.startswith("=") for row in rows for cell in row.values())
    else:
        cells = [cell for row in openpyxl.load_workbook(out).active for cell in row]
        assert {cell.data_type for cell in cells if cell.value in NAMES} == {"s"}


def test_geojson(cli, trial):
    trial.add_scan(make_scan("nowhere", (30,)))
    features = json.loads(cli("export", "--format", "geojson", "--by", "scan")[1])["features"]
    assert [feature["properties"]["plot"] for feature in features] == [*NAMES, None]
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [9, 48.5]}
    assert features[-1]["geometry"] is None


def test_means_leave_the_doubtful_out_and_count_them(cli, trial):
    trial.add_reading("spad", 31, scan="s2", region=1)
    words = ("export", "--by", "plot", "--plot", "007", "--format", "jsonl")
    [row] = jsonl(cli(*words)[1])
    assert (row["spad_pred"], row["spad_pred_n"], row["left_out"]) == (37, 2, 1)
    assert (row["spad"], row["area_cm2"], row["flags"]) == (31, 11.5, "")
    assert row["spad_pred_sd"] == pytest.approx(50**0.5)
    [row] = jsonl(cli(*words, "--keep-doubtful")[1])
    assert (row["spad_pred_n"], row["flags"]) == (3, "misaligned")


def test_a_scan_with_nothing_to_trust_says_why(cli, log):
    log.add_scan(make_scan("a", flags=("light_changed",)))
    log.add_scan(make_scan("b", (), flags=("no_leaves",)))
    rows = jsonl(cli("export", "--by", "scan", "--format", "jsonl")[1])
    assert [(row.get("spad_pred"), row["flags"]) for row in rows] == [
        (None, "light_changed"),
        (None, "no_leaves"),
    ]
    assert "having no plot: 2" in cli("export", "--by", "plot")[2]


def test_days_are_local(cli, log, monkeypatch):
    log.add_scan(make_scan("dawn", (30,), time="2026-06-14T22:30:00+00:00"))
    log.add_scan(make_scan("unset", (30,), time=None))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        days = ("2026-06-14", "2026/6/15", "undated")
        found = [jsonl(cli("export", "--day", day, "--format", "jsonl")[1]) for day in days]
    time.tzset()
    assert [[row["scan"] for row in rows] for rows in found] == [[], ["dawn"], ["unset"]]
    assert cli("export", "--day", "03/04/2026")[0] == 2


def test_field_book_layouts(cli, trial):
    trial.add_scan(make_scan("later", (50,), time=LATER), plot="007", series="trial")
    assert cli("readings", "add", "44", "46,0", "--plot", "007", "--day", "2026-06-15")[0] == 0
    out = cli("export", "--format", "fieldbook-database", "--plot", "007")[1]
    assert out.splitlines()[0] == (
        "plot_id,row,column,treatment,trait,value,timestamp,person,location,number,"
        "attached_photo,attached_video,attached_audio,device_name"
    )
    assert [(row["trait"], row["value"], row["number"]) for row in csv_rows(out)] == [
        ("spad", "45.0", "1"),
        ("spad_pred", "32.0", "1"),
        ("spad_pred", "42.0", "2"),
        ("spad_pred", "50.0", "3"),
    ]
    assert csv_rows(out)[0]["location"] == "48.5;9.0002"
    [row] = csv_rows(cli("export", "--format", "fieldbook-table", "--plot", "007")[1])
    assert (row["spad_pred_2026-06-15"], row["spad_pred_2026-06-22"]) == ("37.0", "50.0")
    assert (row["spad_pred_n_2026-06-15"], row["spad_n_2026-06-15"]) == ("2", "2")


def test_the_sheet_comes_back_as_readings_even_after_a_redo(cli, trial, tmp_path):
    path = tmp_path / "sheet.xlsx"
    cli("export", "--format", "sheet", "--plot", "007", "--out", path)
    book = openpyxl.load_workbook(path)
    assert path.read_bytes().count(b"xl/media/image") >= 2
    assert [cell.value for cell in book.active[1]][:4] == ["scan", "region", "picture", "spad_1"]
    book.active["D3"], book.active["F3"] = 40, "43,0"
    book.save(path)
    trial.add_scan(make_scan("s2", regions=(leaf(1, 42, slot=2),)))
    assert "2 readings added" in cli("readings", "import", path)[2]
    book = openpyxl.load_workbook(path)
    book.active["D3"] = 41
    book.save(path)
    assert "0 readings added, 1 changed, 1 known" in cli("readings", "import", path)[2]
    [row] = jsonl(cli("export", "--plot", "007", "--format", "jsonl")[1])
    assert (row["region"], row["spad"], row["spad_readings"]) == (1, 42, 2)


def test_an_import_with_a_bad_row_takes_none(cli, trial, written):
    trial.add_scan(make_scan("later", (50,), time=LATER), plot="007", series="trial")
    table = "File;Leaf;Plot;SPAD\ns0_1.tif;1;;30,5\ns0_1.tif;9;;31\n;;007;32\n;;7;33\n"
    status, _, err = cli("readings", "import", written(table))
    assert (status, trial.readings()) == (1, [])
    assert "line 3: Scan s0 has 3 regions" in err
    assert "line 4: The log has 2 visits" in err
    assert "line 5: The log has no such scan of plot '7'" in err


def test_typed_readings_can_be_listed_moved_and_undone(cli, trial):
    for scan in ("s0", "s1", "last"):
        err = cli("readings", "add", 36, "--scan", scan, "--leaf", 1)[2]
    assert "spad by bias +4.67 from 3 pairs" in err
    cli("readings", "move", 1, "--plot", "=1+1")
    cli("readings", "undo", 2)
    rows = jsonl(cli("readings", "list", "--format", "jsonl")[1])
    assert [(row["scan"], row["plot"]) for row in rows] == [(None, "=1+1"), ("s3", None)]
    assert cli("readings", "add", "nan", "--scan", "s0", "--leaf", 1)[0] == 1


def test_the_report(cli, trial, tmp_path):
    trial.add_scan(make_scan("later", (50,), time=LATER), plot="007", series="other")
    for index in range(3):
        trial.add_reading("spad", 35 + index, scan=f"s{index}", region=1)
    assert cli("report", "--out", tmp_path / "r.html")[0] == 0
    html = (tmp_path / "r.html").read_text("utf-8")
    assert all(f"<td>{escape(name)}</td>" in html for name in NAMES)
    assert not any(text in html for text in ("<b>", "<script", "http:", "https:"))
    assert "<td>=1+1</td><td>2</td><td>40.5</td><td>3.16</td>" in html  # plots 40 and 41
    assert "<td>The model alone</td><td>3</td><td>-5</td><td>5</td>" in html
    assert "no mean here includes: 4" in html
    assert "all are drawn without it" in html
    assert "Map of scans" in html
    assert cli("report", "--treatment", "dose", "--out", tmp_path / "r.html")[0] == 2


def test_memory_does_not_grow_with_the_log(cli, log, tmp_path):
    def peak():
        tracemalloc.start()
        cli("export", "--out", tmp_path / "out.csv")
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    fill(log, 250)
    small = min(peak(), peak())
    fill(log, 750, start=250)
    assert peak() < 1.3 * small


def test_the_log_is_never_the_output(cli, trial):
    assert cli("export", "--out", trial.store.path)[0] == 2
    assert trial.count_scans() == 4


@pytest.mark.parametrize(
    "table",
    [
        "plot,reading,SPAD\n007,1,40\n007,2,42\n",
        "plot,SPAD 1,SPAD 2,SPAD\n007,40,42,41\n",
        "plot,SPAD,SPAD 2\n007,40,42\n",
        "plot_id,trait,value\n007,SPAD,40\n007,height,95\n007,note,lodged\n007,SPAD,42\n",
        "plot,date,spad\n007,15.06.2026,40\n007,6/15/2026 9:30,42\n",
        "plot,date,spad\n007,15-Jun-26,40\n007,2026年6月15日,42\n",
    ],
)
def test_only_readings_are_taken_for_readings(cli, trial, written, table):
    assert cli("readings", "import", written(table))[0] == 0
    assert [(r.plot, r.value) for r in trial.readings()] == [("007", 40), ("007", 42)]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("2026-06-15,412", "line 2: A SPAD reading cannot be 412"),
        ("2026-06-15,-9999", "cannot be -9999"),
        ("03/04/2026,41", "may be 2026-03-04 or 2026-04-03"),
    ],
)
def test_a_slip_in_a_sheet_is_named(cli, trial, written, row, words):
    assert words in cli("readings", "import", written(f"plot,day,spad\n007,{row}\n"))[2]
    assert trial.readings() == []


def test_an_export_that_comes_back_adds_only_what_was_filled_in(cli, trial, tmp_path):
    cli("readings", "add", 40, "--plot", "007")
    rows = jsonl(cli("export", "--format", "jsonl")[1])
    rows[0]["spad"] = 33
    write_rows(rows, None, tmp_path / "back.csv")
    assert "show logged readings: 3" in cli("readings", "import", tmp_path / "back.csv")[2]
    assert [(r.scan, r.value) for r in trial.readings()] == [(None, 40), ("s0", 33)]


@pytest.mark.parametrize("words", [["--format", "sheet"], ["--plot", "a slip"]])
def test_an_export_empties_no_file(cli, trial, written, words):
    path = written("a day's work")
    assert cli("export", *words, "--out", path)[0] != 0
    assert path.read_text() == "a day's work"


def test_a_panel_is_no_visit_to_a_plot(cli, log):
    for plot in "ab":
        log.add_scan(make_scan(plot, (), flags=("panel_capture", "no_leaves")), plot=plot)
    log.add_scan(make_scan("leaves"), plot="b")
    rows = jsonl(cli("export", "--by", "plot", "--format", "jsonl")[1])
    assert [(row["plot"], row["scans"]) for row in rows] == [("b", 1)]
    assert cli("export", "--by", "scan")[1].splitlines()[-1].split()[:2] == ["3", "leaves"]
