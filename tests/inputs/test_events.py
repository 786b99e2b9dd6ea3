import json
from datetime import UTC, datetime

import pytest

from stream_al import limits
from stream_al.errors import RefusedError
from stream_al.messages import FeatureEvent, Label, StateEvent, to_json
from tests.inputs.reading import RECORD_MS, at, decoder, event, record, refusal

STATE = {"machine": "fill", "state": "lack"}
MS = 1_772_432_049_120


def nested(depth):
    return b'{"features":' + b'{"a":' * depth + b"1" + b"}" * (depth + 1)


def test_our_two_shapes_need_no_settings():
    state = {"stream": "line-7", "timestamp": "2026-03-02T06:14:09.120+00:00", "note": [1]} | STATE
    row = {"stream": "oven", "id": 881, "timestamp": MS, "label": "x", "features": {"t": 1.5, "r": "B"}}
    assert event(state) == StateEvent(stream="line-7", timestamp=at(MS), machine="fill", state="lack")
    assert event(row) == FeatureEvent(
        stream="oven", id="881", timestamp=at(MS), features={"t": 1.5, "r": "B"}
    )


def test_an_event_that_we_wrote_is_read_back():
    sent = StateEvent(stream="a", timestamp=at(MS), machine="fill", starved=True, planned=False)
    assert event(to_json(sent)) == sent


@pytest.mark.parametrize(
    ("key", "stream"),
    [(None, "default"), (b"l7", "l7"), (b'"l7"', "l7"), (b'{"schema":{},"payload":{"line":"l7"}}', "l7")],
)
def test_the_record_fills_in_stream_and_time(key, stream):
    found = event(STATE, key=key)
    assert (found.stream, found.timestamp) == (stream, at(RECORD_MS))


def test_a_binary_key_matters_only_where_it_must_name_the_stream():
    assert event(STATE | {"stream": "a"}, key=b"\xff\x01").stream == "a"
    assert refusal(STATE, key=b"\xff\x01") == "invalid: key: not UTF-8 text"


@pytest.mark.parametrize(
    "time",
    [
        *(MS / 1000, MS, MS * 1000, MS * 10**6, str(MS), "1772432049,12"),
        *("2026-03-02T06:14:09.12Z", "2026-03-02T11:44:09.120+0530", "2026-03-02 07:14:09.120"),
        *("02.03.2026 07:14:09,120", "2026/03/02 07:14:09.120", "2 March 2026 7:14:09.12 AM"),
        *("2026-03-02 07:14:09.120 CET", "2026-03-02 08:14:09.120 UTC+2", " 2026-03-02 06:14:09.120 UTC"),
    ],
)
def test_spellings_of_one_time(time):
    assert event(STATE | {"timestamp": time}, {"zone": "Europe/Berlin"}).timestamp == at(MS)


@pytest.mark.parametrize(
    "time",
    [-1, 1e308, 10**40, True, [], "soon", "06:14", "March 2026", "0001-01-01T00:00+05:00", "9999-12-31"],
)
def test_a_time_that_is_none_is_refused(time):
    assert refusal(STATE | {"timestamp": time}).startswith("bad-time: timestamp: ")


def test_a_feed_must_state_its_date_order():
    message = STATE | {"timestamp": "01/02/2026 06:00"}
    assert "--date-order" in refusal(message)
    assert event(message, {"date_order": "day-first"}).timestamp.month == 2
    assert event(message, {"date_order": "month-first"}).timestamp.month == 1


@pytest.mark.parametrize("hour", [0, 1])
def test_the_record_settles_the_hour_that_autumn_has_twice(hour):
    true = datetime(2026, 10, 25, hour, 30, tzinfo=UTC)
    message, sent = STATE | {"timestamp": "2026-10-25 02:30"}, int(true.timestamp() * 1000) + 900
    assert event(message, {"zone": "Europe/Berlin"}, timestamp=sent).timestamp == true


def test_feature_values():
    data = b"""{"features": {"n": 3, "yes": true, "text": " B ", "digits": "1e3", "code": "1_0", "null": null,
        "nan": NaN, "inf": -Infinity, "huge": 1e308, "beyond": 1e999, "na": "n/a", "word": "NaN"}}"""
    present = {"n": 3, "yes": 1, "text": "B", "digits": 1000, "code": "1_0"}
    missing = dict.fromkeys(["null", "nan", "inf", "huge", "beyond", "na", "word"])
    assert event(data).features == present | missing


def test_nested_features_are_flattened():
    found = event({"features": {"zone": [{"t": 1}, {"t": 10**400}], "a": {"b": "c"}}})
    assert found.features == {"zone.0.t": 1, "zone.1.t": None, "a.b": "c"}
    assert len(event(nested(limits.NESTING)).features) == 1


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (None, "tombstone"),
        (b"", "malformed"),
        (b'{"machine": "fill"', "malformed"),
        (b'{"features": {"a": "\\ud800"}}', "malformed"),
        (b'{"features": {"a": "\xff"}}', "malformed"),
        (b"\0\0\0\0\x2a\x0cfiller", "malformed: no JSON behind the schema-registry prefix"),
        (7, "invalid: expected a JSON object"),
        ({"temp": 3}, "invalid: expected features, or machine and state"),
        ({"features": "none"}, "invalid: features: expected an object"),
        ({"features": {" ": 1}}, "invalid: a feature's name: blank"),
        ({"features": {}, "id": {}}, "invalid: id: expected text"),
        ({"state": "lack"}, "invalid: machine: missing"),
        ({"machine": "fill"}, "invalid: state: missing"),
        (STATE | {"state": "asleep"}, "invalid: state: 'asleep' is none of productive"),
        (STATE | {"state": 8}, "invalid: state: 8 is a code, and no state table is set"),
        (STATE | {"starved": "maybe"}, "invalid: starved: expected true or false"),
        (STATE | {"machine": "m" * 100_000}, "limit: machine: "),
        (STATE | {"pad": "x" * limits.MESSAGE_BYTES}, "limit: the message is longer"),
        ({"features": {"a": "x" * 300}}, "limit: feature 'a'"),
        ({"features": {"a" * 300: 1}}, "limit: a feature's name"),
        ({"features": dict.fromkeys(map(str, range(limits.FEATURES + 1)), 1)}, "limit: features: more than"),
        ({"features": {"a": [[0] * 100] * 100}}, "limit: features: more than"),
        (nested(limits.NESTING + 1), "limit: features is nested"),
        (nested(50_000), "limit: the message is nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause_briefly(message, expected):
    reason = refusal(message)
    assert reason.startswith(expected)
    assert len(reason) < 200


def test_a_state_needs_a_time_from_somewhere():
    assert refusal(STATE, timestamp=-1).startswith("bad-time")
    assert event({"features": {}}, timestamp=-1).timestamp is None


@pytest.mark.parametrize("prefix", [b"\0\0\0\0\x2a", b"\xef\xbb\xbf"])
def test_a_prefix_and_an_envelope_are_taken_off(prefix):
    wrapped = {"schema": {}, "payload": STATE | {"state": " LACK"}}
    assert event(prefix + json.dumps(wrapped).encode()) == event(STATE)


def test_one_bad_item_does_not_spoil_its_batch():
    first, second, third = decoder().events(record([STATE, 5, STATE]))
    assert first == third == event(STATE)
    assert isinstance(second, RefusedError)


def test_a_batch_of_junk_is_given_up():
    errors = decoder().events(record([0] * 200_000))
    assert len(errors) < 2_000
    assert errors[-1].reason == "limit"


def test_labels():
    read = decoder().label
    assert read(record({"id": 7, "label": 2.0, "source": "Rule"}, key=b"l7")) == Label(
        stream="l7", id="7", label="2", source="rule", timestamp=at(RECORD_MS)
    )
    assert read(record({"id": "a", "label": None, "labeller": " b ", "timestamp": MS})) == Label(
        id="a", label=None, labeller="b", timestamp=at(MS)
    )


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"id": "a"}, "label: missing"),
        ({"id": "a", "label": " "}, "label: blank"),
        ({"id": "a", "label": ["x"]}, "label: expected text"),
        ({"label": "x"}, "id: missing"),
        ({"id": "a", "label": "x", "source": "robot"}, "source: expected human or rule"),
        (None, "no value"),
    ],
)
def test_a_bad_label_is_refused(message, expected):
    with pytest.raises(RefusedError, match=expected):
        decoder().label(record(message))
