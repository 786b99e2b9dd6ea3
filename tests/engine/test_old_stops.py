"""Labels for stops that have left memory."""

from datetime import UTC, datetime

import pytest

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engine import past_cases
from stream_al.engine.storage.records import PAST, decode
from stream_al.engines import Streams, new_engine
from stream_al.errors import Reason, RefusedError
from stream_al.inspection import Inspection
from stream_al.messages import Label, Prediction, Verdict, stop_id
from stream_al.offline.simulation import LineSettings
from stream_al.offline.simulation.playback import record
from tests.engine.driving import Driver

REPORTS = list(record(LineSettings(stream="s"), 0, datetime(2026, 3, 2, tzinfo=UTC), 90))
EVENTS = [event for event, _ in REPORTS]
TRUTH = {stop_id("s", event.machine, event.timestamp): cause for event, cause in REPORTS if cause}


class Paging(Driver):
    """As in the service, pages are only in the store."""

    def restart(self, save=True):
        if save:
            self.save()
        self.streams = Streams(lambda _: self.settings, fetch=lambda _, name: decode(name, self.store[name]))
        self.streams.restore(
            "s", {name: each for name, each in self.store.items() if not name.startswith(PAST)}
        )


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(past_cases, "PAGE_CASES", 16)


def line(kind=Paging, **settings):
    driver = kind(**{"lead": "fill", "recent_cases": 50, "budget": "0%", "warm_up": 0} | settings)
    driver.feed(EVENTS, TRUTH)
    driver.restart()
    return driver, [each.id for each in driver.sent(Prediction)]


@pytest.mark.parametrize("kind", [Driver, Paging])
def test_a_label_for_an_old_stop_is_learned_and_can_be_taken_back(kind):
    driver, stops = line(kind)
    assert len(driver.engine._state.store.by_id) == 50
    for case in stops[3], stops[35]:  # In a page, and not yet in one.
        before = [each for each in driver.sent(Verdict) if each.id == case][-1]
        verdict = driver.label(case, "roof / leak")
        assert (verdict.label, verdict.source) == ("roof / leak", "human")
        assert (verdict.duration_seconds, verdict.periods) == (before.duration_seconds, before.periods)
        driver.restart()
        assert driver.engine.status().classes == ["roof / leak"]
        assert driver.label(case, None).source == "model"
        driver.restart()
        assert (driver.engine.status().classes, driver.engine.status().labels) == ([], 0)
    with pytest.raises(RefusedError) as refusal:
        driver.label(stops[3].replace("fill", "wash"), "wash")
    assert refusal.value.reason is Reason.UNKNOWN_CASE


def test_old_labels_teach_what_recent_ones_do():
    def next_predictions(recent_cases):
        driver = Paging(lead="fill", recent_cases=recent_cases, budget="0%", warm_up=0)
        driver.feed(EVENTS[:-400])
        driver.restart()
        for each in driver.sent(Prediction)[:20]:
            driver.label(each.id, f"{TRUTH[each.id]} / jam")
        driver.outputs.clear()
        driver.feed(EVENTS[-400:])
        return driver.sent(Prediction)

    predictions = next_predictions(50)
    assert predictions == next_predictions(1000)
    assert any(each.reason == "jam" for each in predictions)


def test_a_label_in_the_archive_can_be_corrected_and_taken_back_after_a_rename(monkeypatch):
    monkeypatch.setattr(limits, "ANSWERED_CASES", 10)
    driver, _ = line(budget="100%", selector="random", max_labels=20)

    def labels():
        driver.restart()
        return Inspection("s", driver.store).labels()

    count = len(before := labels())
    archived = [(name, label) for name, label in before.items() if name in driver.store]
    (name, taken), (_, corrected) = archived[:2]
    driver.engine.rename(taken["label"], "washer")
    (verdict, *_) = driver.streams.take_back("s", [name])
    assert (verdict.id, verdict.source) == (taken["id"], "model")
    driver.label(corrected["id"], "roof")
    after = labels().values()
    assert len(after) == driver.engine.status().labels == count - 1
    assert [each["label"] for each in after if each["id"] in (taken["id"], corrected["id"])] == ["roof"]


def test_an_import_brings_its_old_stops_and_a_reset_deletes_them():
    source, stops = line()
    driver = Paging(lead="fill", recent_cases=50)
    driver.streams.replace("s", source.store)
    driver.restart()
    assert [verdict.id for verdict in driver.engine.verdicts()] == stops
    assert driver.label(stops[0], "roof") == source.label(stops[0], "roof")
    driver.streams.replace("s", {})
    driver.save()
    assert not any(name.startswith(PAST) for name in driver.store)


def test_later_labels_explain_old_stops_but_do_not_rewrite_those_that_were_sure():
    def latest():
        return {each.id: each.reason for each in driver.sent(Verdict)}

    driver, stops = line()
    for case in stops[40:65]:
        driver.label(case, f"{TRUTH[case]} / jam")
        driver.restart()
    explained = [case for case in stops[:32] if latest()[case] == "jam"]
    assert len(explained) >= 24
    verdicts = {each.id: each for each in driver.sent(Verdict)}
    sure = [case for case in explained if max(verdicts[case].probabilities.values()) >= 0.6]
    for case in stops[65:]:
        driver.label(case, f"{TRUTH[case]} / wear")
    assert {latest()[case] for case in sure} == {"jam"}


def test_an_engine_that_is_never_saved_takes_old_labels_too():
    """The demo's and a replay's are such engines."""
    engine = new_engine(
        "s", StreamSettings(lead="fill", recent_cases=50, warm_up=0, budget="0%"), persistent=False
    )
    list(engine.observe(EVENTS))
    (verdict, *_) = engine.label(Label(stream="s", id=next(iter(TRUTH)), label="roof"))
    assert (verdict.source, engine.status().classes) == ("human", ["roof"])
