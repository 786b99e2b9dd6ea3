"""What holds for any inputs in any order."""

import math
from collections import Counter
from contextlib import suppress
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.messages import FeatureEvent, LabelRequest, Notice, Prediction, moment, to_json
from tests.engine.driving import START, Driver
from tests.samples import blob_events

values = st.one_of(
    st.floats(-5, 5), st.sampled_from([None, math.nan, math.inf, -1e308, 1e17, 0.0, "red", "green", "blue"])
)
rows = st.builds(
    FeatureEvent,
    stream=st.just("s"),
    id=st.none() | st.sampled_from(["a", "b", "c", "#4", "#9"]),
    timestamp=st.none()
    | st.sampled_from([0, 5, 60, 4000, 90_000, 1e9]).map(lambda second: moment(START + second)),
    features=st.dictionaries(st.sampled_from("wxyz"), values),
)
labels = st.tuples(
    st.integers(0, 30),
    st.sampled_from(["wash", "Wash ", "fill", "pal", None]),
    st.sampled_from(["human", "human", "rule"]),
)
scripts = st.lists(rows | labels, min_size=20, max_size=70)
setups = st.fixed_dictionaries(
    {
        "selector": st.sampled_from(["auto", "random", "uncertainty", "eer", "pal", "split"]),
        "learner": st.sampled_from(["kernel", "kernel", "river:GaussianNB", "sklearn:GaussianNB"]),
        "weights": st.sampled_from(["auto", "inverse-probability", "density-ratio"]),
        "budget": st.sampled_from(["30%", "30%,4/h"]),
        "warm_up": st.just(3),
        "expiry": st.just("1h"),
    }
)


def play(script, setup, restart=False):
    """Runs of events go in as one batch or, with `restart`, one by one with a restart after each step."""
    driver = Driver(**setup)
    for is_event, run in groupby(script, lambda step: isinstance(step, FeatureEvent)):
        steps = list(run)
        for batch in [steps] if is_event and not restart else [[step] for step in steps]:
            if is_event:
                driver.feed(batch)
            elif predictions := driver.sent(Prediction):
                age, label, source = batch[0]
                with suppress(RefusedError):
                    driver.label(predictions[-1 - age % len(predictions)].id, label, source=source)
            if restart:
                driver.restart()
    return driver


@settings(max_examples=20)
@given(scripts, setups)
def test_batches_and_restarts_change_nothing(script, setup):
    whole, broken = play(script, setup), play(script, setup, restart=True)
    first, second = ([o for o in each.outputs if not isinstance(o, Notice)] for each in (whole, broken))
    assert first == second  # A restarted engine repeats its notices.
    assert whole.engine.status() == broken.engine.status()


@settings(max_examples=30)
@given(scripts, setups)
def test_each_row_gets_one_sound_prediction_within_the_budget(script, setup):
    driver = play(script, setup)
    predictions = driver.sent(Prediction)
    duplicates = driver.outputs.count(Reason.DUPLICATE_CASE)
    assert len(predictions) + duplicates == sum(isinstance(step, FeatureEvent) for step in script)
    assert max(Counter(prediction.id for prediction in predictions).values(), default=1) == 1
    assert [p.id for p in predictions if p.asked] == [request.id for request in driver.sent(LabelRequest)]
    asked = 0
    for count, prediction in enumerate(predictions, 1):
        asked += prediction.asked
        assert asked <= 3 + 0.3 * count
        assert sum(prediction.probabilities.values()) == pytest.approx(
            float(prediction.label is not None), abs=1e-5
        )
    for output in [*driver.sent(LabelRequest), driver.engine.status()]:
        assert b"NaN" not in to_json(output)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_long_stream_is_the_same_in_any_batches_and_across_restarts(size):
    events, truth = blob_events(600)
    whole, parts = (Driver(budget="20%", max_labels=40, recent_cases=50) for _ in range(2))
    whole.feed(events, truth)
    for start in range(0, len(events), size):
        parts.feed(events[start : start + size], truth)
        parts.restart() if start % 5 == 0 else parts.save()
    assert parts.outputs == whole.outputs


def test_a_commit_writes_in_proportion_to_what_changed_and_the_store_stays_bounded():
    events, truth = blob_events(1500)
    driver = Driver(budget="5%", recent_cases=200)
    for event in events[:-1]:
        driver.feed([event], truth)
        driver.save()
    driver.feed(events[-1:])
    written = driver.save()
    assert len(written) <= 5
    assert sum(len(record or b"") for record in written.values()) < sum(map(len, driver.store.values())) / 8
    assert sum(name.startswith("recent/") for name in driver.store) == 200
    assert not driver.save()


def test_another_learner_takes_over_the_stored_labels():
    events, truth = blob_events(300)
    driver = Driver()
    driver.feed(events[:200], truth)
    driver.settings = driver.settings.model_copy(update={"learner": "sklearn:LogisticRegression"})
    driver.restart()
    driver.feed(events[200:])
    assert sum(p.label == truth[p.id] for p in driver.sent(Prediction)[200:]) > 80


def test_limits_refuse_new_features_but_only_ignore_new_categories(monkeypatch):
    monkeypatch.setattr(limits, "FEATURES", 2)
    monkeypatch.setattr(limits, "CATEGORIES", 3)
    driver = Driver()
    for number in range(6):
        driver.row(x=number, serial=f"S{number}")
    assert len(driver.engine._state.predictor.columns.columns) == 1 + 3
    assert "more count as missing" in driver.sent(Notice)[0].text
    driver.row(x=1, y=2)
    assert driver.outputs[-1] is Reason.LIMIT
    assert driver.row(x=1).id == "#7"
