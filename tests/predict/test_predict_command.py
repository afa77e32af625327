import json

import pytest

from models_support import GREEN, leaf_spectrum, model_bytes, write_csv


@pytest.fixture
def predict(cli, tmp_path):
    (tmp_path / "mine.onnx").write_bytes(model_bytes())

    def run(rows, *words):
        table = write_csv(tmp_path / "table.csv", rows)
        model = ("--model", tmp_path / "mine.onnx")
        status, out, err = cli("predict", table, *model, "--format", "jsonl", *words)
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


def test_the_tables_own_columns_stay_as_they_were_written(predict):
    own = {"tag": "007", "plot": "1.10", "line": "12E3", "note": "=1+1", "spad": 31.5, "region": 2}
    status, (row,), _ = predict([own | GREEN])
    assert status == 0
    assert row.items() >= (own | GREEN | {"spad_pred": 30, "flags": ""}).items()


def test_a_spectrums_samples_are_not_repeated(predict):
    spectrum = {f"{nm} nm": 100 * leaf_spectrum(nm) for nm in range(400, 1000, 5)}
    _, (row,), _ = predict([{"id": "a", **spectrum}])
    assert [*row] == ["id", "spad_pred", "spad_low", "spad_high", "spad_model", "flags"]
    assert row["spad_pred"] == pytest.approx(29.3, abs=0.3)


def test_an_earlier_prediction_and_its_flags_are_replaced(predict):
    earlier = {"spad_pred": 9, "spad_correction": "+2", "flags": "simulated;outside_training"}
    _, (row,), _ = predict([GREEN | earlier])
    assert (row["spad_pred"], row["flags"]) == (30, "simulated")
    assert "spad_correction" not in row


def test_a_bad_cell_costs_only_its_row(predict):
    status, rows, err = predict([GREEN, GREEN | {"r717": "oops"}, dict.fromkeys(GREEN, 0.18)])
    assert status == 1
    assert [(row["spad_pred"], row["flags"]) for row in rows] == [
        (30, ""),
        (None, "missing_input"),
        (None, "not_a_leaf"),
    ]
    assert "line 3, column 'r717'" in err
    assert "1 of 3 rows, not_a_leaf" in err


@pytest.mark.parametrize("by", ["plant", "folder"])
def test_views_combine_without_their_doubtful_rows(predict, by):
    views = [("a", 0.2, ""), ("b", 0.3, "misaligned"), ("a", 0.3, ""), ("a", 0.4, "misaligned")]
    rows = [
        GREEN | {"plant": plant, "source": f"{plant}/{n}.jpg", "r717": value, "flags": flags}
        for n, (plant, value, flags) in enumerate(views)
    ]
    _, found, _ = predict(rows, "--combine", by)
    assert [(r[by], r["views"], r["spad_pred"], r["flags"]) for r in found] == [
        ("a", 2, 25, ""),
        ("b", 1, 30, "misaligned"),
    ]


def test_two_models_of_one_target_would_share_columns(predict, tmp_path):
    status, _, err = predict([GREEN], "--model", tmp_path / "mine.onnx")
    assert (status, "same target" in err) == (2, True)


def test_the_default_model_reads_real_spectra(cli, real_data):
    _, out, _ = cli("predict", real_data / "spectra" / "angers.csv", "--format", "jsonl")
    rows = [row for row in map(json.loads, out.splitlines()) if row["spad"] is not None]
    assert sum(row["spad_low"] <= row["spad"] <= row["spad_high"] for row in rows) > 0.85 * 254
