"""Labellers' reliability, and doubted answers."""

from random import Random

import pytest

from stream_al import Verdict
from stream_al.engine.reliability import SHARES, Rating
from tests.engine.driving import Driver
from tests.engine.line import Line

PLACES = ("depal", "wash", "fill", "label1", "pack")


def answered_rows(count, restart_at=None):
    """Three clear classes. Udo gives every second answer, and half of his are wrong."""
    driver, random, wrong = Driver(budget="100%"), Random(0), set()
    for number in range(count):
        truth = random.randrange(3)
        driver.row(f"r{number}", x=truth + random.gauss(0, 0.1), y=random.random())
        if number % 4 == 1:
            truth = (truth + random.choice([1, 2])) % 3
            wrong.add(f"r{number}")
        driver.label(f"r{number}", "abc"[truth], labeller="udo" if number % 2 else "anna")
        if number == restart_at:
            driver.restart()
    return driver, wrong


def test_a_careless_labeller_is_named_and_counts_for_less_also_across_a_restore():
    driver, wrong = answered_rows(80)
    status, predictor = driver.engine.status(), driver.engine.model.predictor
    assert [(each.name, each.answers, each.unreliable) for each in status.labellers] == [
        ("anna", 40, False),
        ("udo", 40, True),
    ]
    udo = status.labellers[1].reliability
    assert udo.low < 0.5 < udo.high
    assert len(status.doubted) == 10
    assert {each.id for each in status.doubted} <= wrong
    trust = {each.id: each.trust or 1 for each in driver.sent(Verdict)}
    assert sum(trust[each] for each in wrong) / len(wrong) < 0.3
    assert min(trust[f"r{number}"] for number in range(0, 80, 2)) > 0.7
    assert {each.weight < 0.5 for each in predictor.learner.examples if each.number % 2} == {True}
    assert answered_rows(80, restart_at=55)[0].outputs == driver.outputs


@pytest.mark.parametrize("in_view", [True, False])
def test_one_who_picks_the_models_mistakes_and_corrects_them_is_not_rated_by_those(in_view):
    driver = Driver(budget="0%", warm_up=0)
    for number in range(60):
        driver.row(f"r{number}", x=number % 3, y=number % 7)
        if number % 5:
            driver.label(f"r{number}", "abc"[number % 3], labeller="anna")
    for number in range(0, 60, 5):
        driver.label(f"r{number}", "bca"[number % 3], labeller="eve", suggestion_shown=in_view)
    eve = driver.engine.status().labellers[1]
    assert (eve.answers, eve.unreliable, eve.reliability is None) == (12, not in_view, in_view)


def test_right_answers_of_a_class_that_the_model_misses_are_no_doubts():
    driver, random = Driver(budget="100%"), Random(0)
    for number in range(80):
        driver.label(driver.row(x=random.random(), y=random.random()).id, "ok" if number % 10 else "scrap")
    status = driver.engine.status()
    assert [each.label for each in status.doubted if each.label == "scrap"] == []
    assert all(each.confidence >= 0.4 for each in status.doubted)
    assert not status.labellers[0].unreliable


def test_a_doubt_names_todays_cause_and_stays_dismissed_until_the_answer_changes(tmp_path):
    line = Line()
    slip = line.stop("wash", "E1", label="pack / gripper")
    for _ in range(9):
        line.stop("wash", "E1", label="wash / jam")

    def doubted():
        return [(each.id, each.suggestion) for each in line.stream.status().doubted]

    assert (line.verdict(slip).suggestion, doubted()) == ("wash", [(slip.id, "wash / jam")])
    assert line.verdict(slip).trust < 0.5
    dismissed = line.stream.dismiss(slip.id)[0]
    assert (dismissed.dismissed, dismissed.trust) == (True, None)
    line.restart(tmp_path / "state")
    assert doubted() == []
    line.stream.dismiss(slip.id, undo=True)
    assert doubted() == [(slip.id, "wash / jam")]
    line.stream.dismiss(slip.id)
    line.label(slip.id, "depal / crate")
    assert doubted() == [(slip.id, "wash / jam")]


@pytest.mark.parametrize("crew", [["anna"], ["anna", "ben"]])
def test_right_answers_that_nothing_foretells_keep_their_trust(crew):
    """All stops look alike, and their causes have a long tail."""
    line, random = Line(), Random(0)
    causes = [f"unit {rank % 7} / fault {rank}" for rank in range(1, 41)]
    for number, cause in enumerate(random.choices(causes, [1 / rank for rank in range(1, 41)], k=30)):
        stop = line.stop("fill", seconds=random.randint(60, 300))
        line.outputs += line.stream.label(stop.id, cause, labeller=crew[number % len(crew)])
    assert min(each.trust for each in line.sent(Verdict) if each.trust is not None) > 0.5
    status = line.stream.status()
    assert [each.unreliable for each in status.labellers] == [False] * len(crew)
    assert status.doubted == []
    assert [each.reliability for each in status.labellers] == [None] * len(crew)


def answered_alone(answer):
    """Each fault has a code of its own, so no answer is like another and the model stays unsure."""
    line, random = Line(), Random(1)
    for number in range(40):
        stop = line.stop(place := random.choice(PLACES), "ABCDEFGH"[number % 8] + "KLMNO"[number // 8])
        line.label(stop.id, f"{answer(number, place, random)} / fault {'abcdef'[random.randrange(6)]}")
    return line.stream.status().labellers[0]


def test_one_who_answers_alone_and_is_wrong_half_the_time_is_named_within_40_answers():
    def careless(number, place, random):
        return place if number % 2 else random.choice([each for each in PLACES if each != place])

    labeller = answered_alone(careless)
    assert labeller.unreliable
    assert labeller.reliability.low < 0.5 < labeller.reliability.high


def test_one_who_answers_alone_is_not_named_for_reasons_that_nothing_foretells():
    labeller = answered_alone(lambda number, place, random: place)
    assert not labeller.unreliable
    assert 0.85 < labeller.reliability.low < 0.96 < labeller.reliability.high


def test_one_who_knows_that_a_code_points_to_another_machine_is_not_named():
    line = Line()
    for number in range(24):
        place = ("wash", "pack", "depal")[number % 3]
        line.stop(place, "E1", label="depal / crate" if place == "wash" else f"{place} / jam")
    assert line.stream.status().labellers[0].reliability.accuracy > 0.9


@pytest.mark.parametrize("answers", [10, 36, 100])
def test_a_reliabilitys_interval_is_no_narrower_than_if_the_truth_were_known(answers):
    """Somebody who is right only `low` of the time would seldom get so many right in a row."""
    estimate = Rating.of((SHARES.max() == SHARES) * 1.0, answers, answers).estimate()
    assert estimate.low**answers < 0.2
    assert estimate.high > 0.99


def test_the_cross_check_after_a_restore_is_the_same_though_the_model_has_guessed_a_new_cause(tmp_path):
    line = Line()
    for place, label in [("label1", "label1 / glue"), ("label2", "label2 / roll"), ("wash", "wash / jam")]:
        line.stop(place, "E1", label=label)
    line.stop("pack", "E1")
    predictor = line.stream._engine.model.predictor
    before = predictor.held_out()
    predictor.classes.add_guessed("label1 / roll")
    kept = predictor.held_out()
    line.restart(tmp_path / "state")
    assert before != kept == line.stream._engine.model.predictor.held_out()
