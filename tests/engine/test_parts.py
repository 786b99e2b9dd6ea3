import json
from datetime import UTC

import pytest

from stream_al.errors import RefusedError
from stream_al.inputs import Decoder, InputSettings
from stream_al.inputs.records import RawRecord
from tests.engine.driving import START
from tests.engine.line import Line


def parts(verdict):
    return [(part.label, part.seconds, part.answered) for part in verdict.parts or ()]


@pytest.mark.parametrize("state", ["failure", "other"])
def test_each_new_code_that_lasts_begins_a_part_and_a_label_holds_only_for_its_own(state):
    line = Line()
    reports = [(300 * number, "fill", state, f"E{number}") for number in range(7)]
    stop = line.stop_with(reports, seconds=2100, label="fill / jam")
    verdict = line.verdict(stop)
    assert [(part.code, part.seconds) for part in verdict.parts] == [(code, 300) for *_, code in reports]
    assert [part.answered for part in verdict.parts] == [True] + [False] * 6


def test_a_labels_parts_replace_the_models_and_outlast_a_restart_and_a_new_name(tmp_path):
    line = Line()
    stop = line.stop_with([(0, "fill", "failure", "E1"), (300, "fill", "failure", "E2")], seconds=900)
    given = [{"label": "fill / jma", "seconds": 100}, {"label": None, "seconds": 200}, {"label": "wash"}]
    line.outputs += line.stream.label(stop.id, "wash", parts=given)
    assert parts(line.verdict(stop)) == [("fill / jma", 100, True), ("fill", 200, False), ("wash", 600, True)]
    line.restart(tmp_path / "state")
    assert not line.stream.label(stop.id, "wash", parts=given)
    assert not line.stream.label(stop.id, "wash")
    line.outputs += line.stream.rename("fill / jma", "wash")
    assert parts(line.verdict(stop))[0] == ("wash", 100, True)
    line.outputs += line.stream.label(stop.id, "wash", parts=[{"label": "wash"}])
    assert line.verdict(stop).parts is None
    line.label(stop.id, None)
    assert [part.seconds for part in line.verdict(stop).parts] == [300, 600]


def test_python_refuses_parts_that_are_longer_than_their_stop():
    line = Line()
    stop = line.stop_with([(0, "fill", "failure", "E1")], seconds=373)
    with pytest.raises(RefusedError, match="begin after 400 s, but the stop lasted 373 s"):
        line.stream.label(stop.id, "wash", parts=[{"label": "wash", "seconds": 400}, {"label": "pack"}])
    assert line.stream.status().labels == 0


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"parts": "jam"}, "expected a list"),
        ({"parts": [{"label": "jam"}, {"label": "valve"}]}, "part 1 needs its seconds"),
        ({"parts": [{"label": "jam", "seconds": -1}, {"label": "valve"}]}, "part 1 needs its seconds"),
        ({"parts": [{"seconds": 5}]}, "part 1 needs a label"),
        ({"parts": [{"label": "valve"}]}, "must have the message's label"),
        ({"parts": [{"label": "jam"}], "id": "row-1"}, "for a stop"),
    ],
)
def test_parts_that_cannot_be_meant_are_refused(changes, problem):
    message = {"id": "line:fill:2026-03-02T06:00:00.000Z", "label": "jam", "timestamp": START} | changes
    with pytest.raises(RefusedError, match=problem):
        Decoder(InputSettings(), lambda _: UTC).label(RawRecord(json.dumps(message).encode()))
