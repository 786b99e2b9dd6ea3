import gzip
import json
import tracemalloc
from collections import deque
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs import InputSettings, read_file, read_table
from stream_al.messages import NumericRow
from tests.inputs.reading import read, rejected, rows

PLAIN = "mass,drift,kind,label\n1234.5,-0.25,A,good\n2000,1.125,B b,bad\n"
ROWS = [
    ({"mass": 1234.5, "drift": -0.25, "kind": "A"}, "good"),
    ({"mass": 2000, "drift": 1.125, "kind": "B b"}, "bad"),
]
SAVED_AS = {
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r").rstrip(),
    "gzip": gzip.compress(PLAIN.encode()),
    "tabs": PLAIN.replace(",", "\t"),
    "sep line": "sep=|\n" + PLAIN.replace(",", "|"),
    "german": "mass;drift;kind;label\n1.234,5;-0,25;A;good\n2.000;1,125;B b;bad\n",
    "german tabs": "mass\tdrift\tkind\tlabel\n1.234,5\t-0,25\tA\tgood\n2.000\t1,125\tB b\tbad\n",
    "accountant": 'mass,drift,kind,label\n"1,234.5",(0.25),A,good\n"2,000",1.125,"B b",bad\n',
    "typed": "mass, drift, kind, Label \n1 234.5 kg, −0.25, A, good\n2000kg, 1.125, B b, bad\n",
    "titles": "Report, March\n# By: state office\n,,,\nValues,,Details,\n" + PLAIN,
    "gaps": PLAIN.replace("good\n", "good\n\n,,,\n  \nmass,drift,kind,label\n"),
    "index column": ",mass,drift,kind,label,\n0,1234.5,-0.25,A,good,\n1,2000,1.125,B b,bad,\n",
    "flat objects": "\n".join(json.dumps(row | {"label": label}) for row, label in ROWS),
    "events": "\n\n".join(json.dumps({"features": row, "label": label}) + "," for row, label in ROWS),
    "one list": json.dumps([row | {"label": label} for row, label in ROWS]),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


def log(*times):
    return "Timestamp,Machine,State\n" + "".join(f"{time},fill,Lack\n" for time in times)


def times(items):
    return [item.event.timestamp.isoformat()[:16] for item in items]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it(write, form):
    items = read(write(SAVED_AS[form]))
    assert (rows(items), rejected(items)) == (ROWS, {})


def test_numeric_rows_share_their_names(write):
    first, second = read(write("id,a,Time Stamp,b,stream,label\n7,1,1772432049,1e300,s,1.0\n,2,,nan,,NA\n"))
    assert isinstance(first.event.features, NumericRow)
    assert first.event.features.names is second.event.features.names
    assert rows([first, second]) == [({"a": 1, "b": None}, "1"), ({"a": 2, "b": None}, None)]
    assert (first.line, first.event.id, first.event.stream, first.event.timestamp.year) == (2, "7", "s", 2026)
    assert (second.event.id, second.event.stream, second.event.timestamp) == (None, "default", None)


def test_missing_cells_and_stray_text(write, caplog):
    cells = ["1", "2", "3", "4", "5", "6", "7", "", "N/A", "#DIV/0!", "TRUE", "about 3", "1_0"]
    found = rows(read(write("a,label\n" + "".join(f"{cell},x\n" for cell in cells))))
    assert [row["a"] for row, _ in found[6:]] == [7, None, None, None, 1, "about 3", "1_0"]
    assert caplog.messages == [
        "line 13: column 'a' holds numbers, but 'about 3' is not a number; such text is read as a category"
    ]


def test_columns_may_be_named_by_numbers_or_twice(write):
    assert rows(read(write("400.5,t,t,label\n1,2,3,x\n"))) == [({"400.5": 1, "t": 2, "t.3": 3}, "x")]


def test_a_bad_row_costs_only_itself(write):
    lines = [
        b"id,a,b,label",
        b",kg,m,",
        b"p,1,2,x",
        b"p,1,x",
        b"p,1,2,3,x",
        b'p,"1,2,x',
        b"p,1,2,x",
        b'p,1,2,"two\nlines"',
        b"p,1,2," + b"x" * 2 * limits.MESSAGE_BYTES,
        b"p,1,2,x",
        b"Total,4,8,",
    ]
    items = read(write(b"\n".join(lines)))
    expected = {
        2: "units",
        4: "3 cells",
        5: "5 cells",
        6: "quoted",
        9: "longer",
        11: "totals",
    }
    assert rejected(items).keys() == expected.keys()
    assert all(word in rejected(items)[line] for line, word in expected.items())
    assert [label for _, label in rows(items)] == ["x", "x", "two\nlines", "x"]


def test_a_total_is_noticed_among_plain_numbers(write):
    assert rejected(read(write("id,a,label\np,1,x\nTotal,1,\n"))) == {3: "a row of totals"}


def test_the_rest_of_the_file_settles_a_number(write):
    doubtful = "a;label\n" + "1,234;x\n" * 100
    assert rows(read(write(doubtful + "0,5;x\n")))[0] == ({"a": 1.234}, "x")
    assert rows(read(write(doubtful + "0.5;x\n")))[0] == ({"a": 1234}, "x")
    assert rows(read(write(doubtful), decimal_mark="comma"))[0] == ({"a": 1.234}, "x")


def test_the_rest_of_the_file_settles_a_date(write):
    doubtful = ["01/02/2026 06:00"] * 100
    assert times(read(write(log(*doubtful, "13/02/2026 06:00"))))[0] == "2026-02-01T06:00"
    assert times(read(write(log(*doubtful, "2/13/2026 6:00 PM"))))[0] == "2026-01-02T06:00"
    assert times(read(write(log(*doubtful)), date_order="day-first"))[0] == "2026-02-01T06:00"
    assert list(rejected(read(write(log("13/02/2026", "02/14/2026"))))) == [3]


def test_times_as_numbers(write):
    assert times(read(write(log(46092.25)), time_unit="excel")) == ["2026-03-11T06:00"]
    assert times(read(write(log(46080, 90000)))) == ["1970-01-01T12:48", "1970-01-02T01:00"]


def test_a_local_log_runs_through_the_end_of_summer_time(write):
    path = write(log(*(f"25.10.2026 {clock}" for clock in ["02:10", "02:50", "02:10", "02:50", "03:10"])))
    found = [time[-5:] for time in times(read(path, "Europe/Berlin"))]
    assert found == ["00:10", "00:50", "01:10", "01:50", "02:10"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        ("a;label\n1;x\n1.234;x\n", "line 3: '1.234' .* --decimal-mark"),
        (log("01/02/2026 06:00"), "line 2: timestamp: '01/02/2026 06:00' .*--date-order"),
        ('{"timestamp": "01/02/2026", "a": 1}', "line 1: .*--date-order"),
        (log(46092.25), "line 2: timestamp: '46092.25' .*--time-unit"),
        ("machine,state\nfill,lack\n", "line 1: .*needs a timestamp column"),
        ("a,label,Label\n1,x,y\n", "line 1: two columns are named label"),
        ("id,label\n1,x\n", "line 1: the table has no feature column"),
        ("1.5,2.5,x\n1.5,2.5,y\n", "line 1: expected a header"),
        (",".join(f"c{i}" for i in range(limits.FEATURES + 1)), "the limit is"),
        (PLAIN.encode("utf-16"), "--encoding"),
        (PLAIN.encode("utf-16-le"), "--encoding"),
        (PLAIN.encode("utf-16-be"), "--encoding"),
        (("a,label\r\n" + "1,x\r\n" * 5000 + "2,é").encode("cp1252"), "line 5002: .*--encoding"),
        (PLAIN.replace("mass", "größe").encode("cp1252"), "line 1: .*--encoding"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-12], "ended before"),
        ('[\n  {"a": 1}\n]', "one JSON object a line"),
        (b"PK\3\4 not a workbook", "not an xlsx"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_file_names_the_cause(write, content, expected):
    with pytest.raises(StreamALError, match=f"data.csv: .*{expected}"):
        read(write(content))


def test_a_missing_file(tmp_path):
    with pytest.raises(StreamALError, match=r"absent\.csv: No such file"):
        read(tmp_path / "absent.csv")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding(write, encoding):
    assert rows(read(write("größe,label\n1,é\n".encode(encoding)), encoding=encoding)) == [
        ({"größe": 1}, "é")
    ]


def test_a_log_with_codes(write):
    path = write(
        "time;machine;state;label\n1772432049;label;8;label\n1772432050;fill;128\n1772432051;fill;;\n"
    )
    for settings in (
        {"state_table": "weihenstephan"},
        {"sources": [{"preset": "kepware", "state_table": "weihenstephan"}]},
    ):
        first, second, third = read(path, **settings)
        assert (first.event.machine, first.event.state, first.label) == ("label", "lack", "label")
        assert (second.event.state, second.label) == ("productive", None)
        assert third == (4, "state: missing")
    assert "--state-table" in rejected(read(path))[2]


def test_a_source_maps_the_columns_of_a_log(write):
    path = write("unit,ts,StateCurrent,EquipmentStarved\nC1,1772432049120,5,TRUE\n")
    ((_, event, _),) = read(path, sources=[{"state_table": "packml", "rename": {"c1": "capper"}}])
    assert (event.machine, event.state, event.starved) == ("capper", "suspended", True)


def test_a_broken_event_does_not_pass_for_a_flat_row(write):
    good = json.dumps({"timestamp": 1772432049, "machine": "fill", "state": "lack", "label": "wash"})
    items = read(write("\n".join([good, '{"machine": "fill", "timestamp": 5}', good[:20], good, "[]", good])))
    assert list(rejected(items)) == [2, 3, 5]
    assert items[0].label == "wash"


def test_a_kcat_dump_gives_sources_the_key_and_headers(write):
    dump = {
        "topic": "umh.messages",
        "partition": 0,
        "offset": 4,
        "ts": 1772432049120,
        "payload": '{"value":6}',
    }
    tag = dump | {"key": "umh.v1.a.l2.filler._raw.state"}
    lines = [tag, tag | {"headers": ["opcua_attr_statuscode", "Bad"]}, dump | {"key": "umh.v1.a._raw.speed"}]
    items = read(
        write("\n".join(map(json.dumps, lines))), sources=[{"preset": "umh-core", "state_table": "packml"}]
    )
    assert [(item.event.machine, item.event.state) for item in items] == [
        ("filler", "productive"),
        ("filler", "unknown"),
    ]


def test_a_workbook(tmp_path):
    data = [
        ["Line 7"],
        [],
        ["Timestamp", "true", "typed", "Label"],
        [datetime(2026, 3, 2, 7), 1.234, "1.234", 1],
        [None, True, "0,5", 1.0],
        [None, 2],
    ]
    items = read(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=data), "Europe/Berlin")
    assert [(row["true"], row["typed"], label) for row, label in rows(items)] == [
        (1.234, 1234, "1"),
        (1, 0.5, "1"),
        (2, None, None),
    ]
    assert (items[0].line, items[0].event.timestamp) == (4, datetime(2026, 3, 2, 6, tzinfo=UTC))


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=[["a", "label"], [5, "x"]], June=[["a", "label"], [6, "x"]])
    assert rows(read(path, sheet="june")) == [({"a": 6}, "x")]
    with pytest.raises(StreamALError, match=r"\(May, June\); name one with --sheet"):
        read(path)
    with pytest.raises(StreamALError, match="no sheet is named 'July'"):
        read(path, sheet="July")


def test_a_whole_table_keeps_its_cells_as_written(write):
    table = read_table(write("Title\n a ;Label\n0,50;x \n1;2;3\n"), InputSettings())
    assert (table.header, table.delimiter) == ([" a ", "Label"], ";")
    assert [(row.line, row.cells, row.entry.label) for row in table.rows] == [(3, ["0,50", "x "], "x")]
    assert [row.line for row in table.rejected] == [4]
    table = read_table(write(SAVED_AS["events"]), InputSettings())
    assert dict(zip(table.header, table.rows[0].cells, strict=True)) == {
        "label": "good",
        "mass": "1234.5",
        "drift": "-0.25",
        "kind": "A",
    }


def test_a_long_file_shows_progress_and_is_not_held_in_memory(write):
    path = write("a,label\n" + f"1.5,{'x' * 200}\n" * 10_000)
    shares = []
    tracemalloc.start()
    try:
        deque(read_file(path, InputSettings(), lambda _: ZoneInfo("UTC"), shares.append), maxlen=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert shares == sorted(shares)
    assert (shares[0] < 0.1, shares[-1]) == (True, 1)
