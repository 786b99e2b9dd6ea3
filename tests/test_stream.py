from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pytest

import stream_al
from stream_al import KernelClassifier, LabelRequest, Prediction, RefusedError, Stream, StreamALError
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
    with pytest.raises(StreamALError, match="budget: '5' has no unit"):
        Stream(budget="5")
    with pytest.raises(StreamALError, match="does not know the case 'nobody'"):
        Stream().label("nobody", "wash")
    with pytest.raises(StreamALError, match="label: "):
        Stream().label("nobody", " ")
    with pytest.warns(UserWarning, match="cannot take weights"):
        Stream(learner="river:GaussianNB", weights="inverse-probability")


def test_every_offered_name_can_be_imported():
    assert all(getattr(stream_al, name) for name in stream_al.__all__)


def test_features_may_be_arrays_tuples_and_decimals():
    row = {"a": np.array([1.0, 2.0]), "b": (np.int64(3),), "c": Decimal("4.5"), "d": {"e": np.float32(6)}}
    (request,) = (message for message in Stream().row(row) if isinstance(message, LabelRequest))
    assert request.features == {"a.0": 1, "a.1": 2, "b.0": 3, "c": 4.5, "d.e": 6}


@pytest.mark.parametrize(
    "take", [Stream().row, Stream().predict, lambda x: KernelClassifier().learn_one(x, 1)]
)
def test_a_feature_that_cannot_be_used_is_refused_by_its_name(take):
    with pytest.raises(RefusedError, match="feature 'made': expected a number or text, got a datetime"):
        take({"heat": 1, "made": datetime(2026, 3, 2)})
    endless = []
    endless.append(endless)
    with pytest.raises(RefusedError):
        take({"heat": endless})


def test_a_class_is_renamed_by_the_number_that_labelled_it():
    stream = Stream()
    stream.label(stream.row({"a": 1})[0].id, 0)
    assert [verdict.label for verdict in stream.rename(np.int64(0), "good")] == ["good"]
    with pytest.raises(RefusedError, match="new: missing"):
        stream.rename("good", None)


def test_a_duration_may_be_a_timedelta():
    stream, start = Stream(lead="fill", min_stop=timedelta(minutes=1)), datetime(2026, 3, 2)
    states = {0: "productive", 10: "failure", 60: "productive", 100: "failure", 170: "productive"}
    for second, state in states.items():
        stream.report("fill", state, start + timedelta(seconds=second))
    stream.flush()
    assert stream.status().cases == 1


def test_saving_to_a_folder_keeps_its_other_streams(tmp_path):
    for name in ("oven", "press"):
        stream = Stream(name)
        stream.label(stream.row({"a": 1})[0].id, "scarp")
        stream.save(tmp_path)
    stream = Stream.load(tmp_path, "oven")
    stream.rename("scarp", "scrap")
    stream.save(tmp_path)
    assert Stream.load(tmp_path, "oven").status().classes == ["scrap"]
    assert Stream.load(tmp_path, "press").status().classes == ["scarp"]


@pytest.mark.parametrize("time", [datetime(2026, 7, 1, 10), "2026-07-01 10:00"])
def test_a_time_without_a_zone_is_on_the_streams_clock(time):
    line, rows = Stream(lead="fill", timezone="Europe/Berlin"), Stream(timezone="Europe/Berlin")
    line.report("fill", "failure", time)
    for prediction, *_ in (line.flush(), rows.row({"heat": 1}, timestamp=time)):
        assert prediction.timestamp.timestamp() == datetime.fromisoformat("2026-07-01T08:00Z").timestamp()
