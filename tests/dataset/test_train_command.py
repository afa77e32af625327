import csv
import json
import re
import shlex
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from leafscan.predict.model import load_model
from models_support import leaf_spectrum, leaves, write_csv

QUICK = """
[split]
folds = 3
inner_folds = 3
[[candidate]]
model = "{model}"
select = "{select}"
search = {{ method = "pso", population = 4, rounds = 3 }}
"""
ODD_NAME = "<b>冬青 $x^$ & _"


@pytest.fixture
def train(cli, tmp_path):
    def run(table, target, *words, model="svr", select="entropy"):
        (tmp_path / "quick.toml").write_text(QUICK.format(model=model, select=select))
        table = write_csv(tmp_path / "t.csv", table) if isinstance(table, list) else table
        status, out, err = cli(
            *("train", table, "--target", target, "--out", tmp_path / "out/mine.onnx"),
            *("--recipe", tmp_path / "quick.toml", "--format", "jsonl", "--jobs", 1, *words),
        )
        return status, json.loads(out or "null"), err

    return run


def figure_texts(folder):
    return {
        path.stem: " ".join(ElementTree.parse(path).getroot().itertext())
        for path in folder.glob("*.svg")
    }


def test_a_run_leaves_a_model_a_report_figures_and_predictions(train, cli, tmp_path):
    rows = [
        row | {"treatment": (ODD_NAME, "dry")[i % 2], "date": f"2025-06-{10 + i % 3}"}
        for i, row in enumerate(leaves(48))
    ]
    status, summary, _ = train(rows, "spad", "--healthy", 30, 50)
    assert (status, summary["rows"], summary["beats_baseline"]) == (0, 48, True)
    assert summary["r2"] > 0.9
    assert summary["sensitivity"] > 0.7

    out = tmp_path / "out"
    held = list(csv.DictReader((out / "mine-held-out.csv").read_text("utf-8-sig").splitlines()))
    misses = [float(row["spad_pred"]) - float(row["spad"]) for row in held]
    assert np.sqrt(np.mean(np.square(misses))) == pytest.approx(summary["rmse"], rel=1e-4)

    figures, page = figure_texts(out / "mine-figures"), (out / "mine.html").read_text("utf-8")
    assert set(figures) == {
        *("predicted-against-measured", "residuals-by-group", "over-time", "correlation"),
        *("spectra", "selection-entropy", "candidates", "search-surface", "fitness"),
    }
    assert ODD_NAME in figures["over-time"]
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * len(figures)
    assert "<b>" not in page

    _, printed, _ = cli(
        "predict", tmp_path / "t.csv", "--model", out / "mine.onnx", "--format", "csv"
    )
    assert {row["spad_status"] for row in csv.DictReader(printed.splitlines())} == {
        "low",
        "fine",
        "high",
    }

    first = (out / "mine.onnx").read_bytes()
    (out / "mine.onnx").unlink()
    assert cli(*shlex.split(re.search("<pre>leafscan (.*)</pre>", page)[1]), "--jobs", 1)[0] == 0
    assert (out / "mine.onnx").read_bytes() == first


def test_classes_get_their_own_figures_and_those_of_an_earlier_run_go(train, tmp_path):
    folder = tmp_path / "out/mine-figures"
    folder.mkdir(parents=True)
    for name in ("fitness", "over-time", "my-own"):
        (folder / f"{name}.svg").write_text("<svg/>")
    (folder / ".figures").write_text("fitness\nover-time")
    rng, grid = np.random.default_rng(0), range(450, 900, 15)
    rows = [
        {"species": ("ash", "oak", ODD_NAME)[i % 3]}
        | dict(
            zip(
                grid, leaf_spectrum(grid, 0.05 + i % 3 / 20) + rng.normal(0, 0.002, 30), strict=True
            )
        )
        for i in range(45)
    ]
    status, summary, _ = train(rows, "species", model="svm", select="pearson")
    assert (status, summary["f1"] > 0.9) == (0, True)
    figures = figure_texts(folder)
    assert {"confusion-matrix", "roc", "spectra", "my-own"} <= set(figures)
    assert "over-time" not in figures
    page = (tmp_path / "out/mine.html").read_text("utf-8")
    assert "<td>ash</td><td>15</td>" in page
    assert "bands chosen" in page
    assert "<b>" not in page


def test_a_folder_is_scanned_first_and_a_broken_file_costs_only_itself(train, tmp_path):
    (tmp_path / "photos").mkdir()
    for plant in range(12):
        for view in range(2):
            image = np.full((120, 160, 3), 235, np.uint8)
            cv2.ellipse(image, (80, 60), (50, 30 + view), 0, 0, 360, (40, 170 - 7 * plant, 60), -1)
            cv2.imwrite(str(tmp_path / f"photos/P{plant}_{view}.png"), image)
    (tmp_path / "photos/broken.jpg").write_bytes(b"half a file")
    sheet = write_csv(tmp_path / "s.csv", [{"plant": f"P{i}", "spad": 20 + i} for i in range(12)])
    status, summary, err = train(tmp_path / "photos", "spad", "--labels", sheet, model="ridge")
    assert (status, summary["rows"], summary["group"]) == (1, 12, "plant")
    assert summary["r2"] > 0.8
    assert "broken.jpg" in err

    grey = ("--panel-region", "0,0,20,20", "--panel-reflectance", "0.4")
    train(
        tmp_path / "photos", "spad", "--labels", sheet, "--regions", "canopy", *grey, model="ridge"
    )
    assert load_model(tmp_path / "out/mine.onnx").info.scan == {"regions": "canopy"}
    assert "grey_in_frame" in (tmp_path / "out/mine-held-out.csv").read_text("utf-8")
    page = (tmp_path / "out/mine.html").read_text("utf-8")
    assert "--panel-reflectance 0.4 --panel-region 0,0,20,20" in page

    _, _, err = train(tmp_path / "photos", "sapd", "--labels", sheet)
    assert ("Did you mean 'spad'" in err, "broken.jpg" in err) == (True, False)


def test_a_model_that_learns_nothing_is_called_that(train, tmp_path):
    rows = [
        row | {"spad": other["spad"]} for row, other in zip(leaves(), leaves(seed=1), strict=True)
    ]
    _, summary, err = train(rows, "spad", model="ridge")
    assert not summary["beats_baseline"]
    assert "does not beat" in err
    assert "does not beat" in (tmp_path / "out/mine.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--out", "t.csv"], 2, "not a model's name"),
        (["--healthy", 65, 50], 2, "the low end and then"),
        (["--where", "site"], 2, "not like species=holly"),
        (["--regions", "held"], 2, "is for scanning a folder"),
        (["--target", "sapd"], 1, "Did you mean 'spad'"),
    ],
)
def test_wrong_usage_writes_nothing(train, tmp_path, words, status, cause):
    found, _, err = train(leaves(), "spad", *words)
    assert (found, cause in err, (tmp_path / "out").exists()) == (status, True, False)
