import errno
import gzip
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan.errors import InputError
from leafscan.predict.model import load_model
from leafscan.records import parcels
from leafscan.records.log import Log
from leafscan.runtime import shipped_model
from leafscan.service.sync_models import active_models
from records_support import check_card, csv_rows, everything, fill, jsonl, make_scan


@pytest.fixture
def card(cli, tmp_path):
    assert cli("prepare", tmp_path / "card", "--raw")[0] == 0
    return tmp_path / "card"


@pytest.fixture
def merges_whole(cli, log, tmp_path):
    numbers = itertools.count()

    def check(card):
        folder = tmp_path / f"laptop{next(numbers)}"
        assert cli("merge", card, "--data", folder)[0] == 0
        with Log(folder) as laptop:
            assert everything(laptop) == everything(log)

    return check


def status(card):
    return next(card.glob("leafscan/STATUS*")).read_text("utf-8")


def stamps(folder):
    return {p: p.stat().st_mtime_ns for p in folder.rglob("*") if p.is_file()}


def keep_frames(log):
    (folder := log.folder / "frames" / "00000001").mkdir(parents=True)
    for band in (1, 2):
        (folder / f"IMG_{band}.tif").write_bytes(os.urandom(5000))


def model_bytes(**changes):
    model = onnx.load(shipped_model("spad.onnx"))
    [entry] = [entry for entry in model.metadata_props if entry.key == "leafscan"]
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return model.SerializeToString()


def test_only_what_is_new_is_written(cli, log, card, merges_whole):
    fill(log, 4, plot="样地 3")
    keep_frames(log)
    assert cli("sync", card)[0] == 0
    assert status(card).startswith("OK") and "4 new scans" in status(card)
    home = card / "leafscan" / log.scanner
    before = stamps(home)
    assert cli("sync", card)[0] == 0
    assert stamps(home) == before
    assert (log.state("sync")["ok"], log.state("sync")["n"]) == (True, 2)
    log.add_scan(make_scan("CON", time="2026-07-01T12:00:00+00:00"), b"upper")
    log.add_scan(make_scan("con", time="2026-07-01T12:00:00+00:00"), b"lower")
    cli("sync", card)
    assert [p.name for p, t in before.items() if p.stat().st_mtime_ns != t] == [".made-from"]
    check_card(card, log)
    merges_whole(card)


def test_tables_on_the_card_follow_later_readings(cli, log, card):
    log.add_scan(make_scan("a"), series="s", plot="7")
    log.add_scan(make_scan("b", time="2026-06-16T12:00:00+00:00"), series="s")
    cli("sync", card)
    for region in (1, 2, 3):
        log.add_reading("spad", 25 + 10 * region, scan="b", region=region)
    cli("sync", card)
    table = next(card.rglob("2026-06-15.csv"))
    assert csv_rows(table.read_text())[0]["spad_pred"] == "35.0"
    table.unlink()
    cli("sync", card)
    assert table.exists()


def test_an_unprepared_card_is_left_alone(cli, log, tmp_path):
    (tmp_path / "stick").mkdir()
    code, _, err = cli("sync", tmp_path / "stick")
    assert (code, list((tmp_path / "stick").iterdir()), log.state("sync")) == (1, [], None)
    assert "leafscan prepare" in err


KILLED_AT = """
import os, signal, sys
from leafscan.cli import main
left, fsync = int(sys.argv[2]), os.fsync
def counted(descriptor):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    fsync(descriptor)
os.fsync = counted
main(["sync", sys.argv[1]])
"""


def test_killed_syncs_are_finished_by_the_next(cli, log, card, merges_whole):
    fill(log, 12)
    keep_frames(log)
    for steps in (6, 12, 13, 14, 15):
        child = subprocess.run([sys.executable, "-c", KILLED_AT, card, str(steps)])
        assert child.returncode == -signal.SIGKILL
        assert status(card).startswith("NOT FINISHED")
        check_card(card, log)
    assert cli("sync", card)[0] == 0
    assert not list(card.rglob("*.part"))
    merges_whole(card)


@pytest.mark.parametrize("fault", ["full", "gone"])
@pytest.mark.parametrize("steps", range(1, 40, 5))
def test_a_card_that_fills_up_or_vanishes(cli, log, card, merges_whole, monkeypatch, fault, steps):
    fill(log, 4)
    keep_frames(log)
    away, calls = card.with_name("away"), itertools.count()

    def fsync(_):
        call = next(calls)
        if fault == "full" and call >= steps:
            raise OSError(errno.ENOSPC, "No space left on device")
        if fault == "gone" and call == steps:
            card.rename(away)
            card.mkdir()  # the empty mount point

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        code, _, err = cli("sync", card)
    assert (code, log.state("sync")["ok"]) == (1, False)
    assert ("is full" if fault == "full" else "Put it in again") in err
    if fault == "gone":
        card.rmdir()
        away.rename(card)
    check_card(card, log)
    assert cli("sync", card)[0] == 0
    assert len(list(card.rglob("*.tif"))) == 2
    merges_whole(card)


def test_a_card_that_returns_other_bytes_gets_no_file(cli, log, card, monkeypatch):
    fill(log, 1)
    monkeypatch.setattr(os, "posix_fadvise", lambda descriptor, *_: os.pwrite(descriptor, b"!", 0))
    assert "Use another card" in cli("sync", card)[2]
    assert not list(card.rglob("*.jpg"))


@pytest.mark.parametrize("merged_first", [False, True])
@pytest.mark.parametrize("pattern", ["*.gz", "*.jpg"])
def test_damage_on_the_card_is_found_and_mended(cli, log, card, tmp_path, pattern, merged_first):
    fill(log, 3)
    cli("sync", card)
    path = next(card.rglob(pattern))
    path.write_bytes(bytes(path.stat().st_size))
    if merged_first:
        code, _, err = cli("merge", card, "--data", tmp_path / "laptop")
        assert code == 1 and "damaged" in err
    assert cli("sync", card)[0] == cli("merge", card, "--data", tmp_path / "laptop")[0] == 0
    with Log(tmp_path / "laptop") as laptop:
        assert everything(laptop) == everything(log)


@pytest.mark.parametrize("name", ["", "log", "overlays", "results", "frames"])
def test_links_on_the_card_are_not_followed(cli, log, card, tmp_path, name):
    fill(log, 1)
    keep_frames(log)
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine.txt").write_text("mine")
    link = card / "leafscan" / log.scanner / name
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(outside)
    for status_name in (f"STATUS-{log.scanner}.txt", f".STATUS-{log.scanner}.txt.part"):
        (card / "leafscan" / status_name).symlink_to(outside / "mine.txt")
    os.mkfifo(card / "leafscan" / "models" / "pipe.onnx")
    assert cli("sync", card)[0] == 1
    assert "not a plain folder" in status(card) and "not a plain file" in status(card)
    assert [path.read_text() for path in outside.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"not a model",
        lambda: model_bytes()[:-500],
        lambda: model_bytes(version=2),
        lambda: model_bytes(validation={"r2": -0.1}),
        lambda: model_bytes(target_range=[0.001, 0.002]),
    ],
)
def test_a_bad_model_never_replaces_a_good_one(cli, log, card, content):
    (path := card / "leafscan" / "models" / "mine.onnx").write_bytes(model_bytes())
    assert cli("sync", card)[0] == 0
    path.write_bytes(content())
    assert cli("sync", card)[0] == 1
    assert status(card).startswith("PROBLEM") and "mine.onnx was refused" in status(card)
    assert [path.read_bytes() for path in active_models(log)] == [model_bytes()]


def test_the_last_model_and_list_can_be_restored(cli, log, card, written):
    for name in ("first", "second"):
        model = written(model_bytes(credit=name), f"{name}.onnx")
        cli("prepare", card, "--model", model, "--plots", written(f"plot\n{name}\n", f"{name}.csv"))
        (card / "leafscan" / "models" / "._first.onnx").write_bytes(b"macOS")
        assert cli("sync", card)[0] == 0
        assert load_model(*active_models(log)).name == load_model(model).name
    cli("restore", "models"), cli("restore", "plots")
    (card / "leafscan" / "plots" / "twice.csv").write_text("plot\n1\n1\n")
    assert "repeats plot" in cli("sync", card)[2]
    assert (active_models(log)[0].name, log.plot_list().walk()) == ("first.onnx", ["first"])


def test_the_laptop_learns_the_plot_list_from_the_same_sync(cli, log, card, written, merges_whole):
    fill(log, 1, plot="7")
    cli("prepare", card, "--plots", written("plot,treatment\n7,N90\n"))
    cli("sync", card)
    assert csv_rows(next(card.rglob("2026-06-15.csv")).read_text())[0]["treatment"] == "N90"
    merges_whole(card)


def test_two_models_for_one_job_are_both_refused(cli, log, card):
    for name in "ab":
        (card / "leafscan" / "models" / f"{name}.onnx").write_bytes(model_bytes(credit=name))
    assert "Leave one on the card" in cli("sync", card)[2]
    assert active_models(log) == []


def test_scanners_days_and_clones_merge_once_in_any_order(cli, log, card, tmp_path):
    fill(log, 3, plot="1")
    cli("sync", card)
    shutil.copytree(card, tmp_path / "monday")
    shutil.copytree(log.folder, tmp_path / "clone")
    log.place_scans([log.last_scans()[0].scan.id], plot="2")
    log.undo_reading(1)
    for name in ("clone", "other"):
        with Log(tmp_path / name) as other:
            other.add_scan(make_scan(name))
    for folder in (log.folder, tmp_path / "clone", tmp_path / "other"):
        assert cli("sync", card, "--data", folder)[0] == 0
    laptop = ("--data", tmp_path / "laptop")
    newest = max((card / "leafscan" / log.scanner).rglob("*.gz"))
    assert "lacks entries" in cli("merge", newest, *laptop)[2]
    assert cli("merge", card, tmp_path / "monday", log.folder, card, *laptop)[0] == 0
    rows = jsonl(cli("export", "--by", "scan", "--format", "jsonl", *laptop)[1])
    assert sorted(str(row["plot"]) for row in rows) == ["1", "1", "2", "None", "None"]
    assert not any("spad" in row for row in rows)


def test_a_bad_source_costs_only_itself(cli, log, written, tmp_path):
    fill(log, 2)
    broken = written("not a database" * 99, "log.sqlite")
    code, _, err = cli("merge", broken, tmp_path / "none", log.folder, "--data", tmp_path / "all")
    assert code == 1
    assert all(words in err for words in ("has 2 scans", "not a database", "holds no results"))


def test_old_scans_are_predicted_again_and_keep_their_readings(cli, log, written):
    fill(log, 2)
    log.add_scan(make_scan("empty", ()))
    before, pictures = everything(log)
    model = written(model_bytes(), "new.onnx")
    assert "new predictions: 2" in cli("repredict", "--model", model)[2]
    assert "new predictions: 0" in cli("repredict", "--model", model)[2]
    after, kept = everything(log)
    rows = [row for row in after.values() if row["region"]]
    assert [row["spad_pred"] for row in rows] == [p.value for p in load_model(model).predict(rows)]
    assert [row.get("spad") for row in after.values()] == [r.get("spad") for r in before.values()]
    assert kept == pictures


@given(st.binary(max_size=60), st.booleans())
def test_any_bytes_as_a_parcel_get_a_message(content, packed):
    content = gzip.compress(content) if packed else content
    with pytest.raises(InputError, match="damaged"):
        parcels.unpack(parcels.Name(1, 2, len(content), parcels.digest_of(content)), content)


def test_adding_a_model_to_a_card_keeps_its_settings_and_undoes_no_list(cli, log, card, written):
    old = written("plot,name\n1,old\n")
    cli("prepare", card, "--plots", old, "--id-column", "name")
    cli("sync", card)
    cli("plots", "load", written("plot\nnew\n", "new.csv"))
    assert "raw frames" in cli("prepare", card, "--model", written(model_bytes(), "m.onnx"))[2]
    assert cli("sync", card)[0] == 0
    assert (len(active_models(log)), log.plot_list().walk()) == (1, ["new"])
    cli("prepare", card, "--plots", old, "--id-column", "name")
    cli("sync", card)
    assert log.plot_list().walk() == ["old"]
