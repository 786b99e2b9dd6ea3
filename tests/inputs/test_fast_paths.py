"""The quick ways to read a state give what the general reader gives."""

import json
import subprocess
import sys
from dataclasses import astuple
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream_al.errors import RefusedError
from stream_al.inputs import InputSettings
from stream_al.inputs.files.reader import read_items
from stream_al.messages import StateEvent
from tests.inputs.reading import CASES, at, decoder, record

ODD = [None, "", " ", True, 1, 1.0, "1", [], "x" * 300]
TIMES = [
    "2026-05-04T08:00:00Z",
    "2026-05-04 09:00",
    1_777_000_000_000,
    1_777_000_001.5,
    "never, ever",
    "",
    None,
]
MESSAGES = st.fixed_dictionaries(
    {
        "machine": st.sampled_from(["fill", "fill", " wash ", 1]),
        "state": st.sampled_from(["lack", 6, "9", 1, True]),
    },
    optional={
        name: st.sampled_from([*ODD, "a"]) for name in ("stream", "code", "product", "speed", "starved")
    },
)
LOGS = st.lists(
    st.tuples(MESSAGES, st.lists(st.sampled_from(TIMES), min_size=2, max_size=4)), max_size=4
).map(lambda pairs: [message | {"timestamp": time} for message, times in pairs for time in times])


@given(LOGS, st.sampled_from([None, b"line-2"]))
def test_records(messages, key):
    quick, general = decoder(state_table="packml"), decoder(state_table="packml")
    general.messages.unread = {}
    for message in messages:
        one, other = (reader.read(record(message, key))[0] for reader in (quick, general))
        assert str(one) == str(other) if isinstance(one, RefusedError) else one == other


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(LOGS, st.booleans())
def test_files(write, messages, as_json):
    columns = ["timestamp", "machine", "state", "stream", "code", "product", "speed", "starved"]
    rows = [columns, *([str(message.get(name) or "") for name in columns] for message in messages)]
    path = write("\n".join(map(json.dumps, messages) if as_json and messages else map(";".join, rows)))
    given = path, InputSettings(state_table="packml"), lambda _: ZoneInfo("UTC")
    assert list(read_items(*given)) == list(read_items(*given, unread={}))


def test_a_report_at_another_time_keeps_all_else():
    event, names = StateEvent(timestamp=at(0), machine="fill"), StateEvent.__slots__
    for name in names:
        setattr(event, name, name)
    assert astuple(event.at(at(5))) == tuple(at(5) if name == "timestamp" else name for name in names)


def test_checking_a_file_loads_neither_scipy_nor_kafka():
    program = "import sys; from stream_al.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", program, "check", CASES / "downtime_only.csv", "--lead", "fill"]
    output = subprocess.check_output(command, text=True)
    assert "understood" in output
    assert not {"scipy", "kafka", "rich", "ssl", "stream_al.engines"} & set(output.split())
