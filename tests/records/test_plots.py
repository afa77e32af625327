import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leafscan.errors import InputError
from leafscan.records.plot_reader import read_plot_list
from records_support import jsonl, make_scan

FIELD_BOOK = """plot_id,row,column,plot,seed_name,geo_coordinates
a,1,1,1,Kharkof,9.0000;48.0000
b,1,2,2,Scout,9.0001;48.0000
c,2,1,1,Tam,9.0000;48.0001
d,2,2,2,Jagger,9.0001;48.0001
"""


def test_walking(written):
    plots = read_plot_list(written(FIELD_BOOK))
    assert (plots.walk(), plots.walk(serpentine=True)) == (list("abcd"), list("abdc"))
    steps = [(None, 1), ("b", 1), ("d", -1), ("c", 1), ("a", -1)]
    assert [plots.step(*step, serpentine=True) for step in steps] == ["a", "d", "b", None, None]


def test_labels_and_positions(written):
    plots = read_plot_list(written(FIELD_BOOK))
    assert [plots.from_codes(c) for c in (["x", "c"], ["a", "b"], [])] == ["c", None, None]
    assert plots.nearest(48.00001, 9.00008) == "b"
    assert plots.nearest(48.001, 9.0) is None


def test_other_headers(written):
    plots = read_plot_list(written("Trial\nName;Row;Lat;Lon\n007;B;48,5;9,25\n7;A;;\n"))
    assert [(p.id, p.row, p.latitude, p.longitude) for p in plots.plots] == [
        ("007", 1, 48.5, 9.25),
        ("7", 2, None, None),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("plot,x\n1,a\n2,b\n1,c\n", "line 4 repeats plot '1' of line 2"),
        ("plot,x\n1,a\n,b\n", "line 3 has no 'plot'"),
        ("plot,x\n", "lists 0 plots"),
        ("plot,geo_coordinates\n1,30.5;114.3\n", "longitude comes first"),
        ("plot\n" + "".join(f"p{i}\n" for i in range(100_001)), "more than 100,000 rows"),
    ],
    ids=range(5),
)
def test_bad_lists(written, text, words):
    with pytest.raises(InputError, match=words):
        read_plot_list(written(text))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("0123456789.;- x", max_size=14))
def test_any_coordinates_are_on_earth_or_refused(written, cell):
    try:
        [plot] = read_plot_list(written(f"plot,name,geo_coordinates\n1,a,{cell}\n")).plots
        assert plot.latitude is None or (abs(plot.latitude) <= 90 and abs(plot.longitude) <= 180)
    except InputError as error:
        assert "line 2" in str(error)


def test_a_missed_next_is_mended_with_its_readings(cli, log, written):
    cli("plots", "load", written(FIELD_BOOK))
    for index, plot in enumerate("aabc"):
        trigger = log.add_trigger(plot=plot, series="s")
        log.add_scan(make_scan(f"s{index}", (30,)), trigger=trigger)
        log.add_reading("spad", index + 1, plot=plot, trigger=trigger, time=make_scan("").time)
    assert cli("plots", "assign", "s1", "last", "--shift", 1)[0] == 0
    mended = cli("export", "--format", "jsonl")[1]
    assert [(row["plot"], row["seed_name"][0], row["spad"]) for row in jsonl(mended)] == list(
        zip("abcd", "KSTJ", range(1, 5), strict=True)
    )
    assert "list ends" in cli("plots", "assign", 1, 4, "--shift", 1)[2]
    assert "not in the plot list" in cli("plots", "assign", 1, "--plot", "e")[2]
    assert cli("export", "--format", "jsonl")[1] == mended


def test_old_scans_keep_the_list_of_their_own_trial(cli, log, written):
    for id in ("old", "new"):
        cli("plots", "load", written(f"plot,treatment,spad,X550\n1,{id},5,6\n"))
        log.add_scan(make_scan(id, (30,)), plot="1", series=id)
    rows = jsonl(cli("export", "--format", "jsonl")[1])
    assert [(row["treatment"], row["list_spad"]) for row in rows] == [("old", "5"), ("new", "5")]
    assert rows[0]["list_X550"] == "6"  # or training would take it for a band
    cli("plots", "load", written("plot,treatment\n1,mended\n"), "--series", "old")
    rows = jsonl(cli("export", "--format", "jsonl")[1])
    assert [row["treatment"] for row in rows] == ["mended", "new"]


def test_a_shift_follows_the_order_that_the_scanner_walked(cli, log, written):
    cli("plots", "load", written(FIELD_BOOK))
    trigger = log.add_trigger(plot="b", details={"serpentine": True})
    log.add_scan(make_scan("s"), trigger=trigger)
    assert "(b to d)" in cli("plots", "assign", "s", "--shift", 1)[2]
    assert "(d to c)" in cli("plots", "assign", "s", "--shift", -1, "--no-serpentine")[2]


def test_a_grid_of_rows_and_ranges_with_one_plot_outside_it(written):
    plots = read_plot_list(written("plot,row,range\nspare,,\na,1,1\nc,2,1\nd,2,2\nb,1,2\n"))
    assert plots.walk(serpentine=True) == ["a", "b", "d", "c", "spare"]
    assert plots.by_id["b"].column == 2
