from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError

from stream_al.config import StreamSettings
from stream_al.messages import FeatureEvent, Notice, Prediction
from tests.engine.driving import Driver

COST = {"Defect": 20}


def parts(count, share=0.04, seed=0):
    """Events and their labels. A defect is shifted in two of eight features."""
    random = np.random.default_rng(seed)
    defects = random.random(count) < share
    rows = random.normal(size=(count, 8)) + 2.5 * np.outer(defects, np.arange(8) < 2)
    rows[random.random(rows.shape) < 0.01] = np.nan
    events = [
        FeatureEvent(stream="s", id=f"c{number}", features=dict(zip("abcdefgh", row, strict=True)))
        for number, row in enumerate(rows.tolist())
    ]
    return events, {f"c{number}": "defect" if defect else "ok" for number, defect in enumerate(defects)}


def play(events, truth, **settings):
    driver = Driver(budget="5%", **settings)
    driver.feed(events, truth)
    return driver.sent(Prediction)


def cost(predictions, truth):
    wrong = (truth[p.id] for p in predictions if (p.label or "").lower() != truth[p.id])
    return sum(20 if label == "defect" else 1 for label in wrong)


def test_rare_defects_cost_less_and_more_of_them_are_asked_about():
    events, truth = parts(2500)
    seeds = range(3)  # One run asks about too few defects to compare.
    plain = [p for seed in seeds for p in play(events, truth, seed=seed)]
    aware = [p for seed in seeds for p in play(events, truth, seed=seed, cost=COST)]
    assert cost(aware, truth) < 0.7 * cost(plain, truth)
    assert cost(aware, truth) < 0.3 * 20 * len(seeds) * list(truth.values()).count("defect")
    found = [sum(p.asked and truth[p.id] == "defect" for p in each) for each in (plain, aware)]
    assert found[1] > 1.3 * found[0]
    assert np.mean([p.probabilities["Defect"] for p in aware[-2000:]]) == pytest.approx(0.04, abs=0.025)


@pytest.mark.parametrize(("share", "costs"), [(0.04, COST), (0.5, COST), (0.3, {"defect": 0.2, "other": 3})])
def test_the_label_has_the_least_expected_cost(share, costs):
    predictions = play(*parts(400, share), cost=costs)[1:]
    for each in predictions:
        assert sum(each.probabilities.values()) == pytest.approx(1)
        assert each.label == max(each.probabilities, key=lambda c: each.probabilities[c] * costs.get(c, 1))
    assert any(each.label != max(each.probabilities, key=each.probabilities.get) for each in predictions)


def test_where_defects_last_the_same_labels_cost_about_as_much_as_with_a_plain_threshold():
    random, defects = np.random.default_rng(0), np.arange(1500) % 600 // 45 == 4
    rows = 0.15 * random.normal(size=(1500, 4)).cumsum(0) + random.normal(size=(1500, 4))
    rows[defects, 0] += 1.5
    truth = {str(number): "defect" if defect else "ok" for number, defect in enumerate(defects)}
    plain, aware = Driver(budget="0%", warm_up=0), Driver(budget="0%", warm_up=0, cost=COST)
    for driver, (number, row) in product((plain, aware), enumerate(rows.tolist())):
        driver.row(str(number), **dict(zip("abcd", row, strict=True)))
        if not number % 20:
            driver.label(str(number), truth[str(number)])
    by_threshold = [
        replace(each, label="defect" if each.probabilities.get("defect", 0) > 1 / 21 else "ok")
        for each in plain.sent(Prediction)
    ]
    assert cost(aware.sent(Prediction), truth) < 1.25 * cost(by_threshold, truth)


def test_a_common_class_keeps_the_learners_probabilities():
    predictions = play(*parts(600, 0.5), cost=COST)
    assert np.mean([p.probabilities["Defect"] for p in predictions[200:]]) == pytest.approx(0.5, abs=0.07)


def test_batches_and_restarts_change_nothing():
    events, truth = parts(500, 0.08)
    for event in events[300:]:
        event.features["new"] = "x"
    driver = Driver(budget="5%", cost=COST)
    for start in range(0, len(events), 37):
        driver.feed(events[start : start + 1], truth)
        driver.feed(events[start + 1 : start + 37], truth)
        driver.restart()
    assert driver.sent(Prediction) == play(events, truth, cost=COST)


def test_a_cost_can_be_added_to_a_saved_stream():
    events, truth = parts(1500)
    driver = Driver(budget="10%")
    driver.feed(events[:1000], truth)
    driver.settings = StreamSettings(budget="0%", cost=COST)
    driver.restart()
    driver.feed(events[1000:])
    assert cost(driver.sent(Prediction)[1000:], truth) < 0.4 * 20 * list(truth.values())[1000:].count(
        "defect"
    )


def test_rows_without_features_or_variety_are_taken():
    for features in ({}, {"a": 1.0}):
        events, truth = parts(60, 0.2)
        for event in events:
            event.features = features
        assert all(np.isfinite(list(p.probabilities.values())).all() for p in play(events, truth, cost=COST))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cost": "defect"}, "such as defect=20"),
        ({"cost": "defect=0"}, "greater than 0"),
        ({"cost": "defect=high"}, "valid number"),
        ({"cost": {"defect": float("nan")}}, "finite"),
        ({"cost": "defect=2,Defect=3"}, "twice"),
        ({"cost": "defekt=2", "classes": "ok,defect"}, "not among classes"),
    ],
)
def test_a_cost_that_cannot_be_meant_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        StreamSettings(**settings)


def test_a_cost_that_has_no_effect_is_named():
    driver = Driver(budget="100%", cost={"defekt": 20, "defect": 20})
    driver.feed(*parts(100, 0.2))
    assert [notice.text.split()[0] for notice in driver.sent(Notice)] == ["'defekt'"]
    assert "feature rows" in Driver(lead="fill", cost=COST).engine.check_settings()[0].text
