from datetime import datetime, timedelta

import numpy as np
import pytest

import stream_al
from stream_al import LabelRequest, Prediction, Stream, StreamALError
from tests.samples import blobs


def test_a_stream_learns_rows_and_goes_on_from_a_file(tmp_path):
    stream = Stream(budget="20%")
    for features, truth in blobs(200):
        for message in stream.row(features):
            if isinstance(message, LabelRequest):
                stream.label(message.id, truth)
    assert 30 < stream.status().labels <= 50
    stream.save(tmp_path / "oven.jsonl")
    row = {"a": np.float32(3), "b": np.int64(0), "c": 1}
    messages = Stream.load(tmp_path / "oven.jsonl", budget="20%").row(row)
    assert messages == stream.row(row)
    assert messages[0].label == "fill"


def test_a_stream_names_the_cause_of_a_stop():
    stream, start = (
        Stream("line-7", lead="fill", machines="wash,fill", timezone="Europe/Berlin"),
        datetime(2026, 3, 2),
    )
    for second, machine, state in [
        (0, "wash", "productive"),
        (0, "fill", "productive"),
        (60, "wash", "failure"),
    ]:
        assert not stream.report(machine, state, start + timedelta(seconds=second))
    assert not stream.report("fill", "lack", start + timedelta(seconds=90))
    prediction = stream.flush()[0]
    assert isinstance(prediction, Prediction)
    assert (prediction.label, prediction.timestamp.isoformat()) == ("wash", "2026-03-01T23:01:30+00:00")


def test_mistakes_are_named():
    with pytest.raises(StreamALError, match="budget: '5' is neither"):
        Stream(budget="5")
    with pytest.raises(StreamALError, match="no recent or asked case 'nobody'"):
        Stream().label("nobody", "wash")
    with pytest.raises(StreamALError, match="label: "):
        Stream().label("nobody", " ")
    with pytest.warns(UserWarning, match="cannot take weights"):
        Stream(learner="river:GaussianNB", weights="inverse-probability")


def test_every_offered_name_can_be_imported():
    assert all(getattr(stream_al, name) for name in stream_al.__all__)
