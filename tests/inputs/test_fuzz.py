import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.errors import RefusedError, StreamALError
from stream_al.messages import FeatureEvent, to_json
from tests.inputs.reading import decoder, read, record, rows
from tests.inputs.test_sources import EXAMPLES, EXPECTED

pytestmark = pytest.mark.filterwarnings("error:Pydantic serializer warnings")

TIMES = ["2026-03-02", "1/2/2026", "31.2.26 25:00", "2026-03-02 06:00+99:00", "1 Jan 2026 1e999", "9" * 60]
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.text("0123456789:./-+ TZAPM,e", max_size=24),
    st.sampled_from([*TIMES, "lack", "n/a", "\ud800", "x" * 700, 10**400, "²", "a.b.State"]),
)
values = scalars | st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
ROW = {"stream": "s", "id": "1", "timestamp": 5, "features": {"a": 1, "b": "x"}}
STATE = {"timestamp": TIMES[0], "machine": "m", "state": "lack", "starved": True, "planned": False}


@st.composite
def damaged(draw, message):
    """The message with one value, at any depth, replaced or dropped."""
    if not isinstance(message, dict | list) or not message or draw(st.integers(0, 9)) == 9:
        return draw(values)
    copy = message.copy()
    place = draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if draw(st.integers(0, 5)) == 5:
        del copy[place]
    else:
        copy[place] = draw(damaged(copy[place]))
    return copy


def assert_safe(outcomes):
    for outcome in outcomes:
        if isinstance(outcome, RefusedError):
            assert len(str(outcome).encode()) < 1000
            continue
        assert json.loads(to_json(outcome))["stream"].strip()
        assert outcome.timestamp is None or 1970 <= outcome.timestamp.year < 2200
        if isinstance(outcome, FeatureEvent):
            for value in outcome.features.values():
                assert isinstance(value, str | None) or abs(value) <= limits.MAGNITUDE


@given(st.binary(max_size=40), st.binary(max_size=8))
def test_any_bytes(data, key):
    assert_safe(decoder().events(record(data, key)))
    assert_safe(decoder().events(record(STATE, key)))


@settings(max_examples=400)
@given(damaged(ROW) | damaged(STATE))
def test_damaged_events_read_the_same_alone_and_in_a_batch(message):
    """Alone, they take the compiled way; in a batch, the general one."""
    reader = decoder("Europe/Berlin", date_order="day-first")
    alone = reader.events(record(message))
    assert_safe(alone)
    if isinstance(message, dict):
        (batched,) = reader.events(record([message]))
        assert batched == alone[0] or batched.reason == alone[0].reason


@given(damaged({"stream": "s", "id": "1", "label": "x", "labeller": "b", "source": "rule", "timestamp": 5}))
def test_damaged_labels(message):
    try:
        outcome = decoder().label(record(message))
    except RefusedError as error:
        outcome = error
    assert_safe([outcome])


@pytest.mark.parametrize("title", EXAMPLES)
@settings(max_examples=60)
@given(data=st.data())
def test_damaged_plant_messages(title, data):
    message, config = EXAMPLES[title]
    reader = decoder(sources=config["sources"])
    parts = {"topic": next(iter(reader.topics), None)} | EXPECTED[title][0]
    assert_safe(reader.events(record(data.draw(damaged(message)), **parts)))
    assert_safe(reader.events(record(message, **parts | {"key": data.draw(st.binary(max_size=8))})))


@settings(max_examples=300)
@given(
    st.sampled_from([b"", b"a,timestamp,label\n", b"timestamp;machine;state\n", b'{"a":1}\n']),
    st.lists(
        st.sampled_from([*(bytes([c]) for c in b',,;;\n\n"{}[] .-1a\0\xff\r\t'), b"label", b"1,5"]),
        max_size=30,
    ),
)
def test_any_file_is_read_or_refused(tmp_path_factory, header, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(header + b"".join(pieces))
    with suppress(StreamALError):
        lines = [item.line for item in read(path)]
        assert lines == sorted(lines)


cells = st.one_of(
    st.integers().map(str),
    st.floats().map(repr),
    st.sampled_from(["", "NA", "B", " 7 ", "1_0", "+.5", "1e", "#3", "0x1"]),
)


@given(st.lists(st.tuples(cells, cells), min_size=2, max_size=6), st.integers(1, 5))
def test_a_file_cut_in_two_reads_the_same(tmp_path_factory, table, cut):
    def found(part):
        path = tmp_path_factory.getbasetemp() / "part"
        path.write_text("a,b,label\n" + "".join(f"{a},{b},x\n" for a, b in part))
        return rows(read(path))

    assert len(found(table)) == len(table)
    assert found(table) == found(table[:cut]) + found(table[cut:])
