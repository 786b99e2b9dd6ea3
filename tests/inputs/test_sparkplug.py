import gzip
import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_al import limits
from stream_al.engine.storage.records import SavedSection, decode, encode
from stream_al.errors import RefusedError
from stream_al.inputs import Ignored
from stream_al.kafka.aliases import Aliases, is_waiting
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.progress import Watermark
from tests.inputs.reading import at, decoder, read, record
from tests.inputs.sparkplug import STATE, T, birth, data, payload, topic
from tests.inputs.test_fuzz import assert_safe

SOURCES = [{"preset": "sparkplug", "state_table": "packml"}]
# Written with the specification's full schema, by the classes that come with pysparkplug.
BIRTH = bytes.fromhex(
    "0880f5e5b7cd33122d0a135374617475732f537461746543757272656e74100120034a100a075175616c6974791205080318"
    "c0015006121f0a1341646d696e2f53746f70526561736f6e2f49441002200250f9ffffff0f121e0a135374617475732f4375"
    "724d616368537065656410032009650000c03f12410a065374617475731004201392013212130a0950726f64756374494420"
    "0c7a0470696c7312160a1045717569706d656e7453746172766564200b7000220174280012120a034f696c1005200a690000"
    "0000000000401801"
)
DATA = bytes.fromhex(
    "08d084e6b7cd33120b100118e8fce5b7cd3350091205100258b702120b10036900000000000000001217100492011212100a"
    "0950726f6475637449447a03616c65120b1005690000000000000440120410013801121610014a100a075175616c69747912"
    "05080318f40350061802"
)


def in_order():
    reader = decoder(sources=SOURCES)
    reader.messages.read_in_order()
    return lambda kind, value, device="fill": reader.read(record(value, topic(kind, device).encode()))


def said(outcome):
    if isinstance(outcome, Ignored):
        return outcome.reason
    return next(
        v
        for v in (outcome.state, outcome.code, outcome.product, outcome.speed, outcome.starved)
        if v is not None
    )


def test_a_birth_and_its_data():
    send = in_order()
    assert list(map(said, send("DBIRTH", BIRTH))) == ["productive", "-7", 1.5, "pils", False, "other-tag"]
    found = send("DDATA", DATA)
    assert list(map(said, found)) == ["failure", "311", 0, "ale", "other-tag", "unknown", "unknown"]
    assert [(each.machine, each.timestamp) for each in found[:2]] == [
        ("fill", at(T + 1000)),
        ("fill", at(T + 2000)),
    ]
    assert list(map(said, send("DDEATH", payload(3)) + send("DCMD", data(4, 1, 6)))) == ["offline", "command"]
    assert "no birth of its device" in str(send("DDATA", DATA, "wash")[0])


def test_an_alias_that_the_birth_did_not_have_tells_of_a_missed_rebirth(caplog):
    send = in_order()
    send("DBIRTH", birth(0, 1, 2))
    assert [said(send("DDATA", data(1, alias, 9))[0]) for alias in (2, 3)] == ["other-tag", "unknown-alias"]
    assert caplog.messages == [
        "device 'fill': it sends the undeclared alias 3; have its edge node send a rebirth"
    ]


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_payload(compress):
    def send(body):
        return in_order()("DBIRTH", payload(0, uuid="SPBV1.0_COMPRESSED", body=compress(body)))[0]

    assert send(BIRTH).state == "productive"
    assert send(bytes(5 * limits.MESSAGE_BYTES)).reason == "limit"


def test_a_dump_in_json_learns_aliases_too(write):
    metrics = {
        "DBIRTH": {"name": STATE, "alias": 1, "value": 6},
        "DDATA": {"alias": {"low": 1, "high": 0}, "value": 9},
    }
    place = {"topic": "t", "partition": 0, "offset": 0, "ts": T}
    lines = [
        place | {"key": topic(kind), "payload": json.dumps({"metrics": [m]})} for kind, m in metrics.items()
    ]
    lines.append(place | {"key": "spBv1.0/STATE/scada", "payload": '{"online": true}'})
    found = read(write("\n".join(map(json.dumps, lines))), sources=SOURCES)
    assert [entry.event.state for entry in found] == ["productive", "failure"]


@given(
    st.sampled_from(["DBIRTH", "DDATA", "NBIRTH"]),
    st.integers(0, len(BIRTH)),
    st.binary(max_size=6),
    st.integers(0, 6),
)
def test_damaged_payloads(kind, place, junk, cut):
    outcomes = in_order()(kind, BIRTH[:place] + junk + BIRTH[place + cut :])
    assert outcomes
    assert_safe(outcome for outcome in outcomes if not isinstance(outcome, Ignored))


@given(st.randoms(use_true_random=False), st.lists(st.booleans(), min_size=1, max_size=14))
def test_data_gets_its_own_births_names_however_partitions_and_restarts_fall(random, rebirths):
    """Each birth swaps the two aliases."""
    partitions, alias, expected = ([], []), 2, []
    for second, is_birth in enumerate([True, *rebirths]):
        alias = 3 - alias if is_birth else alias
        if not is_birth or len(partitions[1]) < 8:
            value, kind = (
                (birth(second, alias, 3 - alias), "DBIRTH") if is_birth else (data(second, alias, 9), "DDATA")
            )
            partitions[is_birth].append(
                Inbound("t", is_birth + 0, second, T + second, topic(kind).encode(), value, [])
            )
            expected.append((second, "productive" if is_birth else "failure"))
        else:
            alias = 3 - alias
    reader, saved, found = decoder(sources=SOURCES), {}, []
    marks = {("t", 0): Watermark(), ("t", 1): Watermark()}
    while any(partitions):
        store = SavedSection("", {name: decode(name, text) for name, text in saved.items() if text})
        next_record = random.choice([each for each in partitions if each]).pop(0)
        named = [Aliases(store).take(reader.sparkplug(next_record), next_record, marks, 1.0)]
        marks["t", next_record.partition] = Watermark(0, next_record.timestamp / 1000)
        marks = marks if any(partitions) else dict.fromkeys(marks, Watermark(2.0))
        named += [each for each, _ in Aliases(store).release(marks)]
        found += [(each.offset, event.state) for each in filter(None, named) for event in reader.events(each)]
        saved |= {name: snapshot and encode(snapshot) for name, snapshot in store.changes().items()}
    assert sorted(found) == expected
    assert not is_waiting(store)
    assert all(name.startswith("births") for name, text in saved.items() if text)


def test_waiting_data_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_BYTES", 2500)
    reader, aliases, marks = (
        decoder(sources=SOURCES),
        Aliases(SavedSection("", {})),
        {("t", n): Watermark() for n in (0, 1)},
    )
    for offset in range(3):
        waiting = Inbound("t", 0, offset, T, topic("DDATA").encode(), data(offset, 1, 9), [])
        assert aliases.take(reader.sparkplug(waiting), waiting, marks, 1.0) is None
    ((oldest, _),) = aliases.release(marks)
    assert (oldest.offset, type(reader.events(oldest)[0])) == (0, RefusedError)
