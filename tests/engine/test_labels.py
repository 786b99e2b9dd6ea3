"""Labels as people give them."""

import pytest

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.inspection import Inspection
from stream_al.messages import LabelRequest, Verdict
from tests.engine.driving import Driver
from tests.samples import blob_events


@pytest.fixture
def driver():
    driver = Driver()
    for number, value in enumerate([0, 10, 20]):
        driver.row(f"c{number}", x=value)
    return driver


def test_nothing_is_predicted_before_the_first_label(driver):
    prediction = driver.row(x=1)
    assert (prediction.label, prediction.probabilities, prediction.asked) == (None, {}, True)


def test_late_labels_in_any_order_teach_new_classes(driver):
    for case_id, label in [("c2", "pal"), ("c0", "wash"), ("c1", "fill")]:
        driver.label(case_id, label)
    assert [driver.row(x=x).label for x in (0, 10, 20)] == ["wash", "fill", "pal"]


def test_a_label_given_twice_is_learned_once(driver):
    assert driver.label("c0", "wash").source == "human"
    assert driver.label("c0", "wash") is None
    assert len(driver.engine._state.predictor.learner.examples) == driver.engine.status().labels == 1


def test_case_and_spacing_make_no_new_class(driver):
    driver.label("c0", "Bottle  washer ")
    assert driver.label("c1", "bottle washer").label == "Bottle washer"
    assert driver.row(x=5).probabilities == {"Bottle washer": 1}


def test_a_correction_makes_the_model_forget_the_first_answer(driver):
    driver.label("c0", "typo")
    driver.label("c2", "pal")
    driver.label("c0", "wash", labeller="late shift")
    prediction = driver.row(x=0)
    assert (prediction.label, prediction.probabilities.keys()) == ("wash", {"wash", "pal"})
    assert sorted(driver.engine.status().classes) == ["pal", "wash"]


def test_cant_tell_closes_the_request_and_takes_an_answer_back(driver):
    assert driver.label("c0", None).request == "answered"
    driver.label("c1", "fill")
    verdict = driver.label("c1", None)
    assert (verdict.source, verdict.label) == ("model", None)
    status = driver.engine.status()
    assert (status.open_requests, status.labels) == (1, 0)
    assert driver.row(x=10).label is None


def test_a_person_outranks_a_rule_whichever_comes_first(driver):
    verdict = driver.label("c0", "fill", source="rule")
    assert (verdict.source, verdict.request) == ("rule", "open")
    driver.label("c0", "wash")
    assert driver.label("c0", "pal", source="rule").label == "wash"
    assert driver.label("c0", None).label == "pal"


def test_a_request_expires_in_event_time_and_its_label_still_counts():
    driver = Driver(expiry="1h", warm_up=1, budget="0%", recent_cases=50)
    driver.row("asked", second=0, x=1)
    assert driver.sent(LabelRequest)[0].expires_at.isoformat() == "2026-03-02T07:00:00+00:00"
    driver.row(second=3599, x=2)
    driver.row(second=5 * 365 * 86400, x=2)  # One wrong clock does not move the stream's time.
    assert driver.engine.status().open_requests == 1
    for _ in range(60):
        driver.row(second=3600, x=2)
    assert [v.request for v in driver.sent(Verdict) if v.id == "asked"] == ["open", "expired"]
    driver.restart()
    assert driver.label("asked", "wash").request == "answered"
    assert driver.row(x=1).label == "wash"


def test_a_volunteered_label_teaches_but_stays_out_of_the_estimate():
    driver = Driver(warm_up=0, budget="0%", recent_cases=50)
    for number in range(51):
        driver.row(f"c{number}", x=number)
    before = driver.engine.status().estimate
    driver.label("c1", "wash")
    assert driver.engine.status().estimate == before
    assert driver.row(x=1).label == "wash"
    with pytest.raises(RefusedError) as refusal:
        driver.label("c0", "wash")
    assert refusal.value.reason is Reason.UNKNOWN_CASE


def test_where_the_classes_are_listed_a_typo_is_refused_and_the_request_stays_open():
    driver = Driver(classes="Wash,Pal")
    driver.row("c0", x=1)
    with pytest.raises(RefusedError, match="not among the classes: Wash, Pal"):
        driver.label("c0", "wsah")
    assert driver.engine.status().open_requests == 1
    assert driver.label("c0", "wash").label == "Wash"


def test_a_frozen_stream_keeps_labels_for_later(driver):
    driver.label("c0", "wash")
    driver.engine.freeze(True)
    driver.label("c2", "pal")
    driver.restart()
    frozen = driver.row(x=20)
    assert (frozen.label, frozen.asked) == ("wash", False)
    driver.engine.freeze(False)
    assert driver.row(x=20).label == "pal"


def test_every_label_stays_stored_when_memory_lets_it_go(monkeypatch):
    monkeypatch.setattr(limits, "ANSWERED_CASES", 30)
    driver = Driver(budget="100%", selector="random", max_labels=20, recent_cases=50)
    events, truth = blob_events(300)
    for start in range(0, 300, 7):
        driver.feed(events[start : start + 7], truth)
        driver.restart()
    assert len(driver.engine._state.store.by_id) <= 33 + 20 + 50
    stored = Inspection("s", driver.store).labels().values()
    assert {label["id"]: label["label"] for label in stored} == truth
    assert {label["id"]: label["features"] for label in stored} == {
        event.id: event.features for event in events
    }


def test_too_many_open_requests_push_out_the_oldest(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 3)
    driver = Driver()
    for number in range(5):
        driver.row(f"c{number}", x=number)
    assert [verdict.id for verdict in driver.sent(Verdict) if verdict.request == "expired"] == ["c0", "c1"]


def test_a_request_shows_the_values_that_stand_out_and_similar_cases():
    driver = Driver(warm_up=30)
    for number in range(20):
        driver.row(f"c{number}", temp=180 + number % 3, speed=50 + number % 5, recipe="A")
    driver.label("c3", "ok")
    driver.row(temp=240, speed=52, recipe="B")
    request = driver.sent(LabelRequest)[-1]
    (standout,) = request.context["standouts"]
    assert (standout["name"], standout["value"], round(standout["usual"])) == ("temp", 240, 181)
    assert [(case["id"], case["label"]) for case in request.context["similar"]] == [("c3", "ok")]
    assert request.features == {"temp": 240, "speed": 52, "recipe": "B"}


def test_a_learner_that_cannot_take_weights_says_so():
    (notice,) = Driver(learner="river:GaussianNB", weights="inverse-probability").engine.check_settings()
    assert "cannot take weights" in notice.text
    assert not Driver(weights="inverse-probability").engine.check_settings()


def test_an_import_keeps_the_live_labels_and_no_late_answer_reaches_an_imported_case():
    live, history = Driver(), Driver()
    for driver, label, start in [(live, "live", 0), (history, "history", 100)]:
        for number in range(3):
            driver.label(driver.row(x=start + number).id, label)
    waiting = live.row(x=3).id
    history.row(x=103)
    history.save()
    live.streams.replace("s", history.store)
    live.restart()
    stored = Inspection("s", live.store).labels().values()
    assert sorted(label["label"] for label in stored) == ["history"] * 3 + ["live"] * 3
    with pytest.raises(RefusedError):
        live.label(waiting, "live")
    assert live.row(x=101).label == "history"


def test_one_row_from_a_wrong_clock_expires_nothing():
    driver = Driver()
    for second in (0, 60, 9 * 3600, 120):
        driver.row(second=second, x=1)
    assert driver.engine.status().open_requests == 4


def test_a_label_taken_back_just_after_a_reset_leaves_the_archive():
    driver = Driver()
    driver.label(driver.row(a=1).id, "wash")
    driver.save()
    (name,) = Inspection("s", driver.store).labels()
    driver.streams.replace("s", {})
    driver.streams.take_back("s", [name])
    driver.save()
    assert not Inspection("s", driver.store).labels()
