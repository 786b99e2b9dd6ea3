"""What a release has stored opens in every later one. Never remake a fixture: add one for each new format."""

import gzip
from pathlib import Path

import pytest

from stream_al import Stream
from stream_al.config import StreamSettings
from stream_al.engine.storage.records import FORMAT
from stream_al.engine.storage.state_file import read_state, write_state
from stream_al.engines import Streams
from stream_al.inspection import Inspection
from stream_al.kafka.slot import Slot
from stream_al.kafka.state_topic import SLOT
from stream_al.messages import LabelRequest, Prediction
from stream_al.offline.replay.replay import replay
from stream_al.offline.simulation import MACHINES
from tests.engine.driving import Driver
from tests.engine.line import FLOW, Line
from tests.samples import CENTRES

FIXTURES = Path(__file__).parent / "formats"
RELEASED = sorted(int(path.name.split(".")[0]) for path in FIXTURES.iterdir())
SETTINGS = {
    "rows": {"recent_cases": 50},
    "adapter": {"learner": "sklearn:LogisticRegression", "selector": "variable-uncertainty"},
    "line": {"lead": "fill", "machines": MACHINES, "shift": "4", "shift_strategy": "deal"},
    "plant": {"lead": "fill", "flow": FLOW, "budget": "0%", "warm_up": 0, "ask_above": "10m"},
}


@pytest.fixture(params=RELEASED)
def folder(request, tmp_path):
    (tmp_path / "state.jsonl").write_bytes(
        gzip.decompress((FIXTURES / f"{request.param}.jsonl.gz").read_bytes())
    )
    return tmp_path


def restored(folder, stream):
    driver = Driver(**SETTINGS[stream])
    driver.store = read_state(folder)[stream]
    driver.restart(save=False)
    return driver


@pytest.mark.parametrize(("stream", "cases", "labels"), [("rows", 58, 29), ("adapter", 30, 18)])
def test_labels_and_models_are_whole(folder, stream, cases, labels):
    driver = restored(folder, stream)
    assert (driver.engine.cases, len(Inspection(stream, driver.store).labels())) == (cases, labels)
    for label, centre in CENTRES.items():
        assert driver.row(**dict(zip("abc", centre, strict=True))).label == label


def test_rule_labels_and_open_requests_are_whole(folder):
    driver = restored(folder, "rows")
    cases = driver.engine._state.store.kept.values()
    assert sum(bool(case.rule) for case in cases) == 25
    assert driver.engine._state.predictor.rules.labels.keys() == {
        c.number for c in cases if c.rule and not c.human
    }
    assert driver.label("open", "wash").request == "answered"


def test_a_waiting_stop_and_a_running_shift_go_on(folder):
    driver = restored(folder, "line")
    driver.outputs += driver.engine.on_idle()
    assert len(driver.sent(Prediction)) == 1
    assert [len(request.context["machines"]) for request in driver.sent(LabelRequest)] == [10] * 3


def test_a_slots_own_records_are_whole(folder):
    state = {stream: records for stream, records in read_state(folder).items() if stream in (SLOT, "held")}
    slot = Slot(0, Streams(lambda _: StreamSettings()), state, 0.0)
    assert slot.offsets == {("stream-al.events", 0): 42}
    assert len(slot.merges["held"]) == 1
    assert slot.early.pop(("rows", "soon"))[0].label.label == "wash"


def test_a_replay_takes_up_the_labels_of_its_waiting_stops(folder):
    write_state(folder / "state.jsonl", {"line": read_state(folder)["line"]})
    replay([], lambda _: StreamSettings(**SETTINGS["line"]), state=folder)
    assert b'"known":{"s:fill:' in read_state(folder)["line"]["replay"]


@pytest.mark.parametrize("folder", RELEASED[1:], indirect=True)
def test_a_plant_keeps_its_codes_parts_and_renamed_causes(folder):
    assert [part.label for part in restored(folder, "plant").engine.verdicts()[3].parts] == [
        "label1 / glue",
        "fill / valve",
    ]
    line = Line(**SETTINGS["plant"])
    write_state(folder / "plant", {line.stream.status().stream: read_state(folder)["plant"]})
    line.stream = Stream.load(folder / "plant", **line.settings)
    line.now = line.stream.status().timestamp.timestamp()
    line.play([(second, "pack", "lack") for second in range(100, 800, 100)])
    assert len(line.sent(LabelRequest)) == 1  # Its question was waiting.
    line.play([(800, machine, "productive") for machine in ("fill", "wash", "pack")])
    line.now += 800
    assert line.stop("label2", "E7").label == "label2 / glue"
    assert line.verdict(line.stop("wash", "E1", label="wash / jma")).label == "wash / jam"


def test_only_the_format_in_the_making_lacks_a_fixture():
    assert RELEASED in (list(range(1, FORMAT)), list(range(1, FORMAT + 1)))
