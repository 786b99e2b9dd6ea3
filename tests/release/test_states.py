"""The states that each release wrote still open. What the model predicts from them may change."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from stream_al import Prediction, Stream, Verdict
from stream_al.cli import main
from tests.release.write_states import play

HERE = Path(__file__).parent
STATES = sorted(
    str(path.relative_to(HERE)).removesuffix(".facts.json.gz") for path in HERE.glob("*/*.facts.json.gz")
)
each_state = pytest.mark.parametrize("name", STATES)


def read_facts(name):
    return json.loads(gzip.decompress((HERE / f"{name}.facts.json.gz").read_bytes()))


def each_state_with(fact):
    return pytest.mark.parametrize("name", [name for name in STATES if read_facts(name).get(fact)])


def unpack(name, folder):
    (folder / "state.jsonl").write_bytes(gzip.decompress((HERE / f"{name}.state.jsonl.gz").read_bytes()))
    facts = read_facts(name)
    if "stops" in facts:
        (folder / "stops.jsonl").write_text(facts["stops"])
    return facts


def stop_ids(text):
    return {json.loads(line)["id"] for line in text.splitlines()}


def assert_labels_stand(stream, facts):
    # Only a label that repeats the standing one does nothing.
    for id_, label in facts["labels"].items():
        assert stream.label(id_, label, labeller=facts["labeller"]) == []
    for id_, label in facts["rule_labels"].items():
        assert stream.label(id_, label, source="rule") == []


@each_state
def test_it_opens_with_every_label_and_request(name, tmp_path):
    facts = unpack(name, tmp_path)
    stream = Stream.load(tmp_path, **facts["settings"])
    status = stream.status()
    assert (status.cases, status.requests) == (facts["cases"], facts["requests"])
    assert (status.labels, status.open_requests) == (len(facts["labels"]), len(facts["open"]))
    assert status.renamed == facts.get("renamed", {})
    assert_labels_stand(stream, facts)


@each_state
def test_it_takes_late_answers_and_goes_on(name, tmp_path):
    facts = unpack(name, tmp_path)
    stream = Stream.load(tmp_path, **facts["settings"])
    late = dict.fromkeys(facts["open"] + facts["expired"], "wash")
    for id_, label in late.items():
        sent = stream.label(id_, label, labeller=facts["labeller"])
        [verdict] = [each for each in sent if isinstance(each, Verdict) and each.id == id_]
        assert (verdict.source, verdict.request) == ("human", "answered")
    assert stream.status().open_requests == 0

    sent = [message for event in facts["next"] for message in play(stream, event)] + stream.flush()
    predictions = [message for message in sent if isinstance(message, Prediction)]
    assert predictions
    assert all(prediction.label for prediction in predictions)

    stream.save(tmp_path / "again")
    stream = Stream.load(tmp_path / "again", **facts["settings"])
    assert stream.status().cases == facts["cases"] + len(predictions)
    assert stream.status().labels == len(facts["labels"]) + len(late)
    assert_labels_stand(stream, facts | {"labels": facts["labels"] | late})


@each_state_with("probes")
def test_it_still_knows_its_plain_rows(name, tmp_path):
    facts = unpack(name, tmp_path)
    stream = Stream.load(tmp_path, **facts["settings"])
    assert [[features, stream.predict(features).label] for features, _ in facts["probes"]] == facts["probes"]


@each_state_with("ended")
def test_its_stops_keep_their_lengths_and_parts(name, tmp_path):
    facts = unpack(name, tmp_path)
    for id_, stop in facts["ended"].items():
        # Only a new answer brings a verdict, and it may revise the other stops.
        stream = Stream.load(tmp_path, **facts["settings"])
        label = stop["parts"][0][0] if stop["parts"] else stop["label"]
        sent = stream.label(id_, None) if id_ in facts["labels"] else []
        sent += stream.label(id_, label, labeller="shift-c")
        verdict = [each for each in sent if isinstance(each, Verdict) and each.id == id_][-1]
        assert (verdict.duration_seconds, verdict.product) == (stop["duration_seconds"], stop["product"])
        if stop["query_probability"]:  # In shift mode, the last verdict may be older than the draw.
            assert verdict.query_probability == stop["query_probability"]
        if stop["parts"]:
            assert [part.seconds for part in verdict.parts] == [seconds for _, seconds in stop["parts"]]


@each_state_with("undecided")
def test_its_undecided_stop_is_decided_once(name, tmp_path):
    facts = unpack(name, tmp_path)
    stream = Stream.load(tmp_path, **facts["settings"])
    sent = [message for event in facts["next"] for message in play(stream, event)]
    times = [message.timestamp for message in sent if isinstance(message, Prediction)]
    assert times.count(datetime.fromisoformat(facts["undecided"])) == 1


@each_state_with("flags")
def test_a_replay_delivers_the_labels_that_were_on_their_way(name, tmp_path, capsys):
    facts = unpack(name, tmp_path)
    (log := tmp_path / "next.jsonl").write_text("".join(json.dumps(event) + "\n" for event in facts["next"]))
    assert main(["replay", str(log), *facts["flags"], "--state", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    if "stops" in facts:
        assert stop_ids(facts["stops"]) < stop_ids((tmp_path / "stops.jsonl").read_text())
    assert report["cases"]
    assert report["rejected"] == 0
    stream = Stream.load(tmp_path, **facts["settings"])
    assert stream.status().labels == len(facts["labels"]) + report["labels"]
    assert_labels_stand(stream, facts)
    # Only a label that has arrived can be taken back.
    before = stream.status().labels
    for id_ in facts["open"]:
        stream.label(id_, None)
    assert stream.status().labels == before - len(facts["open"])
