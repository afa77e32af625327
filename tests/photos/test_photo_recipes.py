"""From a folder of photos and a sheet to a model. Rendered plants show only that the code works."""

import csv
import io
import json

import numpy as np

from leafscan.simulators.photo import canopy, leaves_on_sheet, potted_plant
from leafscan_training.recipe import load_recipe
from photo_support import save


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def write_sheet(path, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def shortened(name, folder, *changes):
    """The shipped recipe with less searching."""
    text = load_recipe(name).text
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (folder / "short.toml").write_text(text)
    return folder / "short.toml"


def train(cli, *words):
    status, out, err = cli("train", *words, "--format", "jsonl", "--jobs", 1)
    assert status == 0, err
    return json.loads(out)


def test_without_a_model_a_scan_gives_features_and_says_how_to_train(cli, tmp_path):
    path = save(tmp_path / "a.jpg", leaves_on_sheet(0).rgb)
    status, out, err = cli("scan", path, "--format", "csv")
    assert status == 0
    assert [row["region"] for row in rows_of(out) if row["dgci"]] == ["1", "2", "3", "4"]
    assert "spad_pred" not in out
    assert "leafscan train" in err


def test_the_agarwood_recipe_on_rendered_plants(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("leafscan_training.selection.elimination.TREES", 20)
    sheet = [("plant", "fresh_mass_g", "dry_mass_g")]
    for plant, water in enumerate(np.linspace(40, 75, 24), 1):
        sheet.append((f"P{plant}", 20, round(20 - water / 5, 2)))
        for view in range(2):
            rgb = potted_plant(plant, water, view).rgb
            save(tmp_path / f"photos/P{plant}/{view}.jpg", rgb, quality=92)
    labels, model = write_sheet(tmp_path / "masses.csv", sheet), tmp_path / "water.onnx"
    recipe = shortened("agarwood", tmp_path, "rounds = 50", "rounds = 1", "= 300", "= 30")
    summary = train(
        cli, tmp_path / "photos", "--labels", labels, "--target", "water", "--recipe", recipe,
        "--out", model,
    )  # fmt: skip
    assert summary["rows"] == 24
    assert summary["r2"] > 0.8
    for water in 44, 57, 71:
        save(tmp_path / f"new/{water}.jpg", potted_plant(100 + water, water).rgb, quality=92)
    _, out, _ = cli("scan", tmp_path / "new", "--model", model, "--format", "csv", "--jobs", 1)
    assert [row["water_status"] for row in rows_of(out)] == ["low", "fine", "high"]


def test_the_wheat_recipe_on_rendered_canopies(cli, tmp_path):
    sheet = [("image", "spad")]
    for plot, spad in enumerate(np.linspace(28, 55, 30).round(1)):
        sheet.append((save(tmp_path / f"photos/{plot}.png", canopy(plot, spad).rgb).name, spad))
    labels = write_sheet(tmp_path / "labels.csv", sheet)
    recipe = shortened("wheat", tmp_path, "folds = 10", "folds = 3")
    summary = train(
        cli, tmp_path / "photos", "--labels", labels, "--target", "spad", "--recipe", recipe,
        "--out", tmp_path / "wheat.onnx",
    )  # fmt: skip
    assert summary["rmse"] < 1.5
