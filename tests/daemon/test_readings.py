import pytest

from daemon_support import running, wait_for
from leafscan.hardware.controls import Signal
from leafscan.records.plots import Plot, PlotList
from leafscan.service.config import Readings, Triggers


def test_a_skipped_reading_shifts_nothing_on_a_tray_of_ten(tmp_path):
    with running(tmp_path, leaves=10) as bench:
        bench.scan(panel=True)
        (scan,) = bench.log.scans_of_trigger(bench.scan().id)
        values = [30.0 + leaf for leaf in range(1, 11) if leaf != 4]
        for value in values:
            bench.clamp(value)
        assert set(bench.measured()) == {None}
        assert "9 of 10" in bench.lines[-1]
        bench.control.choose_leaf(scan, 4)
        bench.control.skip_leaf()
        assert bench.measured()[1:] == [*values[:3], None, *values[3:]]
        assert bench.log.readings()[0].raw == b"N=1 SPAD 31.0"


def test_a_tray_is_paired_only_while_the_count_is_right(tmp_path):
    with running(tmp_path, readings=Readings(per_leaf=2)) as bench:
        control = bench.control
        (scan,) = bench.log.scans_of_trigger(bench.scan().id)
        for value in ("30", "32", "40", "42", "50", "52,0"):
            control.type_reading(value)
        assert (bench.measured(), bench.signals[-1]) == ([31, 41, 51], Signal.DONE)
        control.type_reading("60")
        assert (bench.measured(), bench.signals[-1]) == ([None] * 3, Signal.DOUBTFUL)
        control.undo()
        control.move_reading(bench.log.readings()[0].id, scan, 3)
        control.choose_leaf(scan, 2)
        control.type_reading("44")
        assert bench.measured() == [32, 42, 44]
        for wrong in ("417", "nan", "forty"):
            control.type_reading(wrong)
            assert bench.signals[-1] == Signal.FAILED
        assert len(bench.log.readings()) == 7


def test_one_leaf_takes_its_readings_until_the_next_scan_even_a_failed_one(tmp_path):
    with running(tmp_path, leaves=1) as bench:
        bench.clamp(10)
        bench.scan()
        bench.clamp(40)
        bench.clamp(42)
        bench.camera.missed_triggers = 1
        assert bench.scan().state == "not_fired"
        bench.clamp(20)
        assert bench.measured() == [41]
        assert [reading.value for reading in bench.log.readings(unpaired=True)] == [10, 20]
        for _ in range(5):
            bench.control.undo()
        assert bench.measured() == []


def test_the_clamp_triggers_once_a_leaf(tmp_path):
    settings = {"triggers": Triggers(clamp=True), "readings": Readings(per_leaf=2)}
    with running(tmp_path, leaves=1, **settings) as bench:
        for value in (30, 32, 50, 52):
            bench.clamp(value)
            bench.idle()
        assert (bench.measured(), len(bench.camera.exposures)) == ([31, 51], 2)


def test_a_cart_scans_the_canopy_by_distance_and_readings_go_to_the_plot(tmp_path):
    with running(tmp_path, triggers=Triggers(distance_m=2)) as bench:
        log, control = bench.log, bench.control
        wait_for(lambda: log.count_scans() == 1)
        control.press()
        plots = [Plot(f"00{n}", {}, 48.5 + n * 10 / 111_320, 9.25) for n in range(3)]
        log.set_plot_list(PlotList("trial", "id", tuple(plots)))
        bench.rig.gps.north_m = 10
        wait_for(lambda: control.plots.current == "001")
        bench.clamp(44)
        assert len(bench.camera.exposures) == 1
        control.press()
        bench.rig.gps.north_m = 19
        wait_for(lambda: control.plots.current == "002" and log.last_scans()[0].place.plot == "002")
        last = log.last_scans()[0].scan
        assert (last.scale, last.latitude) == ("canopy", pytest.approx(48.5 + 19 / 111_320))
        assert log.readings()[0].plot == "001"
        control.set_plot(1)
        assert "last plot" in bench.lines[-1]
        control.set_plot(-1)
        assert control.plots.current == "001"


def test_an_undone_panel_calibrates_no_later_scan(tmp_path):
    with running(tmp_path) as bench:
        bench.scan(panel=True)
        bench.control.undo()
        bench.told("with its panel")
        bench.scan()
        assert bench.log.last_scans()[0].scan.calibration != "panel"
        bench.scan(panel=True)
        bench.told("redone")
        assert next(bench.log.scans()).scan.calibration == "panel"
        bench.control.undo()
        bench.scan(panel=True)  # what the undone panel had redone is redone again
        wait_for(lambda: sum(line.startswith("redone") for line in bench.lines) == 2)
