import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from leafscan.errors import InputError, StorageError
from leafscan.records.log import Log
from leafscan.records.rows import leaf_rows
from leafscan.records.selection import Selection
from records_support import leaf, make_scan


def entries(log):
    return log.store.value("SELECT count(*) FROM entries")


def measured(log):
    return {row["region"]: row["spad"] for row in leaf_rows(log) if "spad" in row}


def test_the_same_scan_adds_nothing_even_from_another_folder(log):
    assert log.add_scan(make_scan("a"), b"picture")
    before = entries(log)
    assert not log.add_scan(make_scan("a", source="copy/a_1.tif"), b"picture")
    assert entries(log) == before
    assert log.scan("a").scan == make_scan("a")


def test_a_trigger_is_completed_by_its_scan(log):
    id = log.add_trigger(time="2026-06-15T12:00:00+00:00", plot="7", series="s", boot_id="b")
    log.update_trigger(id, details={"capture": "x"})
    log.update_trigger(id, details={"index": 3})
    assert [t.details for t in log.waiting_triggers()] == [{"capture": "x", "index": 3}]
    log.add_scan(make_scan("a"), trigger=id)
    assert (log.count_waiting(), log.trigger(id).state) == (0, "done")
    assert (log.scan("a").place.plot, log.scan("a").place.series) == ("7", "s")
    assert (log.scans_of_trigger(id), log.trigger_of_scan("a")) == (["a"], id)


def test_the_scan_of_an_undone_trigger_arrives_undone(log):
    id = log.add_trigger()
    log.update_trigger(id, "undone")
    log.add_scan(make_scan("a"), trigger=id)
    assert log.count_scans() == 0


def test_a_redo_keeps_what_only_the_device_knew(log):
    first = make_scan("a", latitude=48.0, longitude=9.0, flags=("exposure_drifted",))
    log.add_scan(first, b"old", trigger=log.add_trigger(plot="7"))
    assert log.add_scan(make_scan("a", (31, 41), time=None, flags=("clock_unset",)))
    redone = log.scan("a")
    assert (redone.scan.time, redone.scan.latitude) == (first.time, 48.0)
    assert (redone.scan.flags, redone.place.plot) == (("exposure_drifted",), "7")
    assert log.overlay("a") is None  # its numbers would be those of other leaves
    assert log.count_scans() == 1


def test_a_capture_read_again_without_its_panel_keeps_its_values(log):
    log.add_scan(make_scan("a"))
    assert not log.add_scan(make_scan("a", (), calibration="none", flags=("no_calibration",)))
    assert log.scan("a").scan == make_scan("a")


def test_readings_stay_with_their_leaves_when_numbers_change(log):
    log.add_scan(make_scan("a", regions=(leaf(1, 30, slot=2), leaf(2, 40, slot=3))))
    log.add_reading("spad", 31, scan="a", region=1, raw=b"\xff31\r")
    lost = log.add_reading("spad", 41, scan="a", region=2)
    log.add_scan(make_scan("a", regions=(leaf(1, 20), leaf(2, 30, slot=2.05))))
    assert measured(log) == {2: 31}
    assert [r.id for r in log.readings(unpaired=True)] == [lost]
    assert log.readings()[0].raw == b"\xff31\r"
    log.add_scan(make_scan("a"))
    assert measured(log) == {2: 31, 3: 41}


def test_a_leaf_reading_never_passes_to_the_canopy(log):
    log.add_scan(make_scan("a", (30,)))
    log.add_reading("spad", 31, scan="a")
    log.add_scan(make_scan("a", (30,), scale="canopy"))
    assert measured(log) == {}


def test_readings_are_averaged_moved_and_undone(log):
    log.add_scan(make_scan("a"))
    ids = [log.add_reading("spad", value, scan="a", region=1) for value in (30, 32, 90)]
    log.move_reading(ids[2], scan="a", region=3)
    assert measured(log) == {1: 31, 3: 90}
    log.undo_reading(ids[2])
    assert measured(log) == {1: 31}
    log.place_scans(["a"], undone=True)
    assert len(log.readings(unpaired=True)) == 2
    log.place_scans(["a"], undone=False)
    assert measured(log) == {1: 31}


@pytest.mark.parametrize("region", [None, 4])
def test_a_reading_needs_a_leaf_that_exists(log, region):
    log.add_scan(make_scan("a"))
    with pytest.raises(InputError, match="has 3 regions"):
        log.add_reading("spad", 30, scan="a", region=region)


def test_a_plot_reading_covers_one_visit_by_either_clock(log):
    log.add_scan(make_scan("early", (30,)), plot="7", series="s")
    trigger = log.add_trigger(time="2020-01-01T08:00:00+00:00", plot="7", series="s")
    log.add_scan(make_scan("late", (40,), time="2026-07-15T12:00:00+00:00"), trigger=trigger)
    log.add_reading("spad", 33, plot="7", series="s", time="2026-06-15T13:00:00+00:00")
    log.add_reading("spad", 44, plot="7", series="s", time="2020-01-01T08:01:00+00:00")
    assert [(row["spad"], row["spad_of"]) for row in leaf_rows(log)] == [(33, "plot"), (44, "plot")]


def test_entries_cannot_be_rewritten_and_commits_are_synced(log):
    log.add_scan(make_scan("a"))
    for statement in ("UPDATE entries SET body = ''", "DELETE FROM entries"):
        with pytest.raises(StorageError, match="append-only"):
            log.store.query(statement)
    assert log.store.value("PRAGMA synchronous") == 2


def test_a_full_disk_costs_only_that_write(log):
    log.add_scan(make_scan("a"))
    log.store.query(f"PRAGMA max_page_count = {log.store.value('PRAGMA page_count')}")
    with pytest.raises(StorageError, match="full"):
        log.add_scan(make_scan("b"), bytes(100_000))
    log.store.query("PRAGMA max_page_count = 100000")
    assert log.add_scan(make_scan("b"), bytes(100_000))
    assert log.count_scans() == 2


def test_threads_and_connections_write_side_by_side(tmp_path):
    def write(worker):
        with Log(tmp_path / "new") as own:
            for index in range(5):
                own.add_scan(make_scan(f"{worker}-{index}"), trigger=own.add_trigger())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    with Log(tmp_path / "new") as log:
        assert (log.count_scans(), log.count_waiting()) == (20, 0)


def test_a_second_daemon_is_refused(log):
    with Log(log.folder) as first:
        first.claim()
        with pytest.raises(StorageError, match="Another daemon"):
            log.claim()
    log.claim()


def test_other_files_are_refused(log, tmp_path):
    log.store.query("PRAGMA user_version = 2")
    with pytest.raises(StorageError, match="Update leafscan"):
        Log(log.folder)
    with pytest.raises(StorageError, match="no log"):
        Log(tmp_path, create=False)
    other = sqlite3.connect(tmp_path / "log.sqlite")
    other.execute("CREATE TABLE t (x)")
    other.close()
    with pytest.raises(StorageError, match="not a leafscan log"):
        Log(tmp_path)


def test_the_pages_questions_cost_the_same_in_a_long_log(log):
    def steps(count):
        with log.transaction():
            for index in range(count):
                scan = replace(make_scan(f"{count}-{index}"), time="2026-01-01T00:00:00+00:00")
                log.add_scan(scan, b"x", trigger=log.add_trigger(plot=f"{count}-{index}"))
        taken = []
        log.store._db.set_progress_handler(lambda: taken.append(1), 1)
        last = log.last_scans(5)[0].scan.id
        list(leaf_rows(log, Selection(ids=(last,))))
        log.overlay(last), log.count_waiting(), log.last_triggers(), log.readings(unpaired=True)
        log.count_scans(Selection(since=1.8e9)), log.readings(trigger=log.trigger_of_scan(last))
        log.store._db.set_progress_handler(None, 1)
        return len(taken)

    assert 1.1 * steps(10) > steps(300)
