import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.engine import predictor, rule_pool
from stream_al.learners.rules.trees import RuleForest
from stream_al.messages import FeatureEvent, LabelRequest, Prediction
from stream_al.offline.noisy_labels import falsify
from tests.engine.driving import Driver

COUNT = 600
POINTS = np.random.default_rng(0).uniform(size=(COUNT, 3))
TRUTH = np.array(list("abcd"))[(3 * POINTS[:, :2]).astype(int) @ [1, 2] % 4]
RULES = {
    "slips": falsify(TRUTH, 0.25),
    "region": np.where(POINTS[:, 0] > 0.7, "b", TRUTH),
    "class": np.where(TRUTH == "c", "d", TRUTH),
}
EVENTS = [
    FeatureEvent(stream="s", id=str(number), features=dict(zip("xyz", point, strict=True)))
    for number, point in enumerate(POINTS.tolist())
]


def play(rule, count=COUNT, **options):
    """The rule labels each case after its prediction, and people answer each request."""
    driver = Driver(**{"budget": "6%"} | options)
    for number, outputs in enumerate(driver.engine.observe(EVENTS[:count])):
        driver.outputs += outputs
        if rule is not None:
            driver.label(str(number), str(rule[number]), source="rule")
        if outputs[0].asked:
            driver.label(str(number), str(TRUTH[number]))
    return driver


def late_accuracy(driver):
    return np.mean(([prediction.label for prediction in driver.sent(Prediction)] == TRUTH)[COUNT // 2 :])


@pytest.fixture(scope="module")
def people_alone():
    return play(None)


@pytest.mark.parametrize("kind", RULES)
def test_rule_and_people_together_beat_either_alone(kind, people_alone):
    driver = play(RULES[kind])
    assert late_accuracy(driver) > max(late_accuracy(people_alone), np.mean(RULES[kind] == TRUTH))
    assert len(driver.sent(LabelRequest)) >= 0.85 * len(people_alone.sent(LabelRequest))


def test_a_useless_rule_does_little_harm(people_alone):
    useless = np.array(list("abcd"))[(4 * POINTS[:, 2]).astype(int)]
    assert late_accuracy(play(useless)) > late_accuracy(people_alone) - 0.1


def test_a_learner_without_weights_gains_as_well():
    learner = "sklearn:KNeighborsClassifier(n_neighbors=1)"
    assert late_accuracy(play(RULES["slips"], learner=learner)) > late_accuracy(play(None, learner=learner))


def test_rule_labels_alone_predict_but_count_neither_as_labels_nor_in_the_estimate():
    driver = Driver(warm_up=3)
    for number, label in enumerate("abab"):
        driver.row(str(number), x=number % 2)
        before = driver.engine.status()
        driver.label(str(number), label, source="rule")
        after = driver.engine.status()
        assert (after.estimate, after.labels, after.open_requests) == (
            before.estimate,
            0,
            before.open_requests,
        )
    assert [driver.row(x=x).label for x in (0, 1)] == ["a", "b"]


def test_a_label_that_is_outranked_or_taken_back_leaves_the_model():
    driver = Driver()
    driver.row("case", x=1)
    driver.label("case", "by rule", source="rule")
    assert driver.row(x=1).probabilities == {"by rule": 1}
    driver.label("case", "by person")
    assert driver.row(x=1).probabilities == {"by person": 1}
    driver.label("case", None)
    assert driver.row(x=1).probabilities == {"by rule": 1}
    driver.label("case", None, source="rule")
    assert driver.row(x=1).label is None


def test_a_frozen_stream_learns_rule_labels_when_it_thaws():
    driver = Driver()
    driver.row("case", x=1)
    driver.engine.freeze(True)
    driver.label("case", "a", source="rule")
    assert driver.row(x=1).label is None
    driver.engine.freeze(False)
    assert driver.row(x=1).label == "a"


def test_the_pool_is_bounded_seldom_refitted_and_takes_no_room_from_people(monkeypatch):
    sizes, grown = [], RuleForest.grown
    monkeypatch.setattr(predictor, "CAPACITY", 100)
    monkeypatch.setattr(
        RuleForest, "grown", lambda rows, *rest: sizes.append(len(rows)) or grown(rows, *rest)
    )
    engine = play(RULES["slips"], 300, max_labels=40).engine
    assert max(sizes) == 100
    assert len(sizes) < 40
    assert min(engine._state.predictor.rules.labels) > 170
    assert len(engine._state.predictor.learner.examples) == engine.status().labels > 20


def test_a_full_case_store_keeps_the_cases_of_the_pool(monkeypatch):
    monkeypatch.setattr(limits, "ANSWERED_CASES", 20)
    monkeypatch.setattr(predictor, "CAPACITY", 30)
    monkeypatch.setattr(rule_pool, "TRUSTED_LABELS", 10)
    monkeypatch.setattr(rule_pool, "TREES", 3)
    engine = play(RULES["slips"], 200, budget="50%", max_labels=20).engine
    assert 100 < len(engine._state.store.kept) < 170  # People's labels stay while their cases are recent.
    assert engine._state.predictor.rules.labels.keys() <= engine._state.store.kept.keys()


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["rule", "rule", "rule", "human", "new column", "freeze", "thaw"]),
        st.integers(0, 3),
        st.sampled_from(["a", "b", "c", None]),
        st.booleans(),
    ),
    min_size=15,
    max_size=30,
)


@settings(max_examples=12)
@given(STEPS)
def test_restarts_change_nothing(steps):
    def run(restarts):
        driver = Driver(warm_up=3)
        for number, (action, back, label, restart) in enumerate(steps):
            extra = {"kind": label} if action == "new column" else {}
            driver.row(str(number), **(EVENTS[number].features if number else {}), **extra)
            if action in ("rule", "human"):
                driver.label(str(max(0, number - back)), label, source=action)
            elif action != "new column":
                driver.engine.freeze(action == "freeze")
            if restarts and restart:
                driver.restart()
        return driver.outputs

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictor, "CAPACITY", 6)
        patch.setattr(rule_pool, "TREES", 3)
        assert run(restarts=True) == run(restarts=False)


def test_after_many_labels_neither_a_restart_nor_the_batch_size_matters():
    whole, single = play(RULES["region"], 200), play(RULES["region"], 200)
    single.restart()
    whole.feed(EVENTS[200:260])
    for event in EVENTS[200:260]:
        single.feed([event])
    assert whole.outputs == single.outputs
