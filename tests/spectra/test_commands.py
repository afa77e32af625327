"""From cubes and instrument files to a model and back, through the command line."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

from leafscan.measure.bands import REDEDGE, band_name, response_matrix
from leafscan.predict.model import default_model, load_model
from spectra_support import asd_bytes, leaf_labels, leaf_spectra, sig_text, tray, write_cube

FINE = np.arange(350.0, 1076)
GRID = np.arange(400.0, 1001, 4)


def rows_of(out):
    return [json.loads(line) for line in out.splitlines()]


def test_the_default_model_reads_one_leaf_alike_from_every_source(cli, tmp_path):
    leaf = leaf_spectra(FINE, 3)[1]
    (tmp_path / "a.asd").write_bytes(asd_bytes(9000 * leaf, np.full(FINE.size, 9000)))
    (tmp_path / "b.sig").write_text(sig_text(FINE[::3], leaf[::3]))
    write_cube(tmp_path / "c.hdr", tray(GRID)[0], GRID)
    bands = leaf @ response_matrix(FINE, REDEDGE)
    row = {band_name(band.centre_nm): x for band, x in zip(REDEDGE, bands, strict=True)}
    (expected,) = default_model().predict([row])

    pictures = tmp_path / "pictures"
    status, out, _ = cli("scan", tmp_path, "--format", "jsonl", "--overlays", pictures)
    values = {(row["source"][-5], row["region"]): row["spad_pred"] for row in rows_of(out)}
    assert status == 0
    assert [values["a", 1], values["b", 1], values["c", 2]] == pytest.approx(
        [expected.value] * 3, abs=0.2
    )
    assert values["c", 1] < values["c", 2] < values["c", 3]
    (overlay,) = pictures.iterdir()
    width, height = Image.open(overlay).size
    assert width / height == pytest.approx(2 * 66 / 30, abs=0.05)  # the trait map is beside it


def test_a_model_trained_on_a_cube_serves_another_grid_and_refuses_a_short_one(cli, tmp_path):
    labels = leaf_labels(60, 96, 8, 5)
    spectra = np.vstack([np.full(GRID.size, 0.02), leaf_spectra(GRID, 40, noise=3e-4)])
    cube = write_cube(tmp_path / "trees.hdr", spectra[labels], GRID)
    Image.fromarray(labels).save(tmp_path / "trees.png")
    table, sheet, model = (tmp_path / name for name in ("rows.csv", "sheet.csv", "spad.onnx"))
    assert cli("scan", cube, "--label-image", tmp_path / "trees.png", "--out", table)[0] == 0
    readings = [f"trees.hdr,{n},{20 + n}" for n in range(1, 41)]
    sheet.write_text("\n".join(["file,leaf,spad", *readings]))
    status, _, err = cli(
        "train", table, "--labels", sheet, "--target", "spad", "--out", model, "--jobs", 1
    )
    assert status == 0, err

    leaf = leaf_spectra(FINE, 40)[19]
    (tmp_path / "whole.sig").write_text(sig_text(FINE, leaf))
    (tmp_path / "short.sig").write_text(sig_text(FINE[:500], leaf[:500]))
    status, out, _ = cli("scan", tmp_path / "whole.sig", "--model", model, "--format", "jsonl")
    assert (status, rows_of(out)[0]["spad_pred"]) == (0, pytest.approx(40, abs=0.5))
    status, _, err = cli("scan", tmp_path / "short.sig", "--model", model)
    assert status == 1
    assert "does not cover 852 to 1000 nm" in err

    assert cli("scan", cube, "--model", model, "--overlays", tmp_path / "pictures")[0] == 0
    (overlay,) = (tmp_path / "pictures").iterdir()
    assert Image.open(overlay).width > 3 * Image.open(overlay).height


def test_a_broken_file_costs_only_itself(cli, tmp_path):
    write_cube(tmp_path / "good.hdr", tray(GRID)[0], GRID)
    write_cube(tmp_path / "cut.hdr", tray(GRID)[0], GRID, lines=10**9)
    status, out, err = cli("scan", tmp_path, "--format", "csv")
    assert (status, len(list(csv.DictReader(out.splitlines())))) == (1, 3)
    assert "cut.hdr promises" in err


@pytest.mark.parametrize(
    ("table", "target", "score", "least"),
    [("crops", "species", "f1", 0.85), ("angers", "ewt_g_cm2", "r2", 0.92)],
)
def test_the_default_recipes_on_real_leaves(cli, real_data, tmp_path, table, target, score, least):
    words = ("--target", target, "--out", tmp_path / "m.onnx", "--format", "jsonl", "--jobs", 1)
    status, out, _ = cli("train", real_data / "spectra" / f"{table}.csv", *words)
    assert status == 0
    assert rows_of(out)[0][score] > least
    assert load_model(tmp_path / "m.onnx").info.target == target
