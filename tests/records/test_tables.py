import math
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leafscan.errors import InputError
from leafscan.records import table_reader
from leafscan.records.tables import read_table, write_rows

reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "text",
    [
        "plot,spad,r550\nA,41.5,0.125\nB,38,0.25\n",
        "\ufeffPlot;SPAD;R550\r\nA;41,5;0,125\r\nB;38;0,25\r\n",
        "plot\tspad\tr550\rA\t41,5\t0,125\rB\t38\t0,25",
        "sep=;\nplot;spad;r550\nA;41.5;0.125\n;;\nB;38;0.25\n;;\n",
        "Trial 3, north field\nOperator,Li\n\nplot,spad,r550\n\nA,41.5,0.125\nB,38,0.25\n",
        'plot,spad,r550\nA,"41,5","0,125"\nB,38,"0,25"\n',
        ",plot , spad , r550,\n,A , 41.5 , 0.125,\n,B, 38, 2.5e-1,\n",
        "plot,spad,r550\n,units,-\nA,４１．５,0.125\nB,38,0.25\nMean,39.75,0.1875\n",
        "# made by a meter, model 3, v2\nplot,spad,r550\nA,41.5,0.125\nplot,spad,r550\nB,38,0.25\n",
    ],
)
def test_tables_as_people_save_them(written, text):
    table = read_table(written(text))
    assert table.texts("plot") == ["A", "B"]
    assert table.floats("spad") == [41.5, 38]
    assert table.floats("r550") == [0.125, 0.25]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("plant,x\n1,40\n2,38\n", [40, 38]),
        ("Trial\nplant,x\n1,40\n2,38\n", [40, 38]),
        ("x\n41,5\n38,25\n", [41.5, 38.25]),
        ("id;x\na;1.234,5\nb;1.234\n", [1234.5, 1234]),
        ('id,x\na,"1,234"\nb,0.5\n', [1234, 0.5]),
        ("id;x\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("id,x\na,−3\nb,65 %\n", [-3, 65]),
        ("id,x,flags\na,1,b;c;d\nb,2,b;c;d\n", [1, 2]),
        ("x,550,560\n1,0.1,0.2\n2,0.1,0.2\n", [1, 2]),
    ],
)
def test_numbers(written, text, values):
    assert read_table(written(text)).floats("x") == values


def test_missing_values_are_nan_and_can_be_named(written):
    table = read_table(written("id,x\na,n/a\n\nb,\nc,NA\nd,2\n"))
    assert list(map(math.isnan, table.floats("x"))) == [True, True, True, False]
    assert table.marked_missing("x") == [2, 5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id;x\na;1,234\n", "line 2.*may be 1234 or 1.234"),
        ("id,x\na,1\n\nb,about 4\n", "line 4, column 'x': 'about 4' is not a number"),
        ("id,x\na,inf\n", "not a number"),
        ("id,x\na,1_0\n", "not a number"),
        ("id,xs\na,1\n", "Did you mean 'xs'"),
        ("id,x\na,41,5\nb,38,2\n", "line 2 has more cells"),
        ("x,x\n1,2\n", "2 columns named 'x'"),
        ('id,x\n"a,1\nb,2\nc,3\n', "line 2.*quote"),
        ("\n\n", "is empty"),
        ("id,x\nMüller,1\n".encode("cp1252"), "CSV UTF-8"),
        (b"PK\x03\x04 cut short", "not a readable .xlsx"),
    ],
)
def test_faults_are_named(written, text, words):
    with pytest.raises(InputError, match=words):
        read_table(written(text)).floats("x")


def test_limits(written, tmp_path):
    with pytest.raises(InputError, match=r"more than 0\.001 MB"):
        read_table(written("x\n" * 1000), table_reader.Limits(bytes=1000))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_table(tmp_path / "big.xlsx", table_reader.Limits(bytes=1_000_000))
    with pytest.raises(InputError, match="more than 10 cells"):
        read_table(written("a,b\n" + "1,2\n" * 9), table_reader.Limits(cells=10))


def test_workbook_with_a_cover_a_title_and_padded_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Trial"], [], ["plot", "spad"], [7, 0.1 + 0.2], [12, 38]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.rows, table.lines) == ([["007", "0.3"], ["12", "38"]], [4, 5])


def test_columns_are_the_union_in_order(capsys):
    rows = [{"scan": "a", "flags": "=x"}, {"scan": "-1.5", "r": np.float32(0.5), "flags": math.nan}]
    write_rows(rows, "csv")
    assert capsys.readouterr().out.splitlines() == ["scan,r,flags", "a,,'=x", "-1.5,0.5,"]


def test_a_failed_export_leaves_the_old_file(written):
    def rows():
        yield {"a": 1}
        raise InputError("stop")

    path = written("old", "out.jsonl")
    with pytest.raises(InputError):
        write_rows(rows(), None, path)
    assert path.read_text() == "old"


@settings(reusing_folder, max_examples=25)
@given(st.lists(st.text("=+-@'\",;<>r/07 a样\n").map(str.strip), min_size=1, max_size=5))
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_text_reads_back_the_same(tmp_path, name, texts):
    write_rows([{"n": i, "text": t, "x": 0.5} for i, t in enumerate(texts)], None, tmp_path / name)
    assert read_table(tmp_path / name).texts("text") == texts


@reusing_folder
@given(st.text('ab1.,;\t"\n\r #-') | st.binary(max_size=40))
def test_any_file_gives_a_table_or_a_message(written, content):
    try:
        table = read_table(written(content))
        assert all(len(row) == len(table.columns) for row in table.rows)
        assert all(len(table.floats(name)) == len(table) for name in table.columns)
    except InputError as error:
        assert "table.csv" in str(error)
