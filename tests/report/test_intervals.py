from random import Random

import pytest

from tests.report.stops import SETTINGS, Plant, answered, stop

CAUSES = ["a / x", "b / y"]


def answers(count, guess=None, **more):
    """They take turns between two causes, and the model had foreseen each unless `guess` is given."""
    return [
        answered(-1 - n, 1, CAUSES[n % 2], probabilities={guess or CAUSES[n % 2]: 0.9}, **more)
        for n in range(count)
    ]


def stops(count=100, minutes=2, **probabilities):
    guesses = {"a / x": 0.8, "b / y": 0.2} | probabilities
    return [stop(n * minutes, minutes, "a / x", probabilities=guesses) for n in range(count)]


def intervals(*verdicts, by="place", **filters):
    rows = Plant(*verdicts).report(by, **filters).rows
    return {row[by.split(",")[-1]]: (row["low"], row["high"]) for row in rows}


def width(*verdicts):
    low, high = intervals(*verdicts)["a"]
    return high - low


def test_there_is_none_until_ten_requests_are_answered_without_following_a_suggestion():
    assert intervals(*stops(), *answers(9))["a"] == (None, None)
    assert intervals(*stops(), *answers(30, request=None))["a"] == (None, None)
    assert intervals(*stops(), *answers(30, suggestion_shown=True))["a"] == (None, None)
    low, high = intervals(*stops(), *answers(10))["a"]
    assert 100 < low < 165 < high < 205


def test_stops_that_are_all_answered_need_no_interval_unless_the_answers_are_doubted():
    assert intervals(*answers(4)) == {"a": (2, 2), "b": (2, 2)}
    assert intervals(*answers(40, trust=0.95))["a"] == (20, 20)
    low, high = intervals(*answers(40, "a / x", trust=0.6))["b"]
    assert low < 12 < 20 <= high < 21


def test_answers_narrow_it_if_they_bear_the_model_out():
    assert width(*stops(), *answers(100)) < 0.7 * width(*stops(), *answers(10))
    assert width(*stops(), *answers(100, "a / x")) > 1.5 * width(*stops(), *answers(100))


def test_one_long_doubtful_stop_widens_both_rows_that_it_may_belong_to():
    found = intervals(*answers(20), *stops(1, 600, **{"a / x": 0.6, "b / y": 0.4}))
    assert found["a"][0] < 50 < 500 < found["b"][1]
    chosen = Plant(*answers(20), *stops(1, 600, **{"a / x": 0.6, "b / y": 0.4})).report("day", place="b")
    assert (chosen.minutes, chosen.high) == (250, found["b"][1])


def test_what_is_not_explained_has_no_interval_and_may_belong_to_any_row():
    unsure = stops(**{"a / x": 0.3, "b / y": 0, "c": 0.1})
    found = intervals(*answers(20), *unsure, by="place,reason")
    assert found[None] == (None, None)
    assert found["y"][0] == 10 < 50 < found["y"][1]
    assert intervals(*answers(20), *unsure)["c"][1] > 20


def test_one_huge_stop_that_is_not_explained_leaves_the_lower_ends_alone():
    usual = [*stops(), *answers(30)]
    (low, high), holiday = intervals(*usual)["a"], stop(1000, 4800, "a / x", probabilities={"a / x": 0.001})
    new_low, new_high = intervals(*usual, holiday)["a"]
    assert new_low > 0.95 * low
    assert high + 2400 < new_high < 1.1 * high + 4800


def test_a_rules_label_counts_in_full_but_is_not_certain():
    ruled = [stop(2 * n, 2, "a / x", source="rule", probabilities={"b / y": 0.9}) for n in range(100)]
    row = Plant(*answers(20), *ruled).report().rows[0]
    assert (row["minutes"], row["labelled_minutes"], row["high"]) == (210, 10, 210)
    assert row["low"] < 150


def test_with_planned_reasons_the_total_is_uncertain_too():
    planned = SETTINGS.model_copy(update={"planned_reasons": ("x",)})
    report = Plant(*answers(20), *stops()).report(settings=planned)
    assert report.low == report.minutes == 10
    assert report.high > 50


@pytest.mark.parametrize("sure", [0.6, 0.98])
def test_they_hold_whether_or_not_the_model_knows_how_often_it_errs(sure):
    """It is right in 6 of 10 stops, and tends to the same mistake for each cause."""
    held, names = [], [f"m{n} / x" for n in range(8)]
    for seed in range(6):
        random, verdicts, truth = Random(seed), [], dict.fromkeys(names, 0.0)
        mistaken = {name: random.sample([other for other in names if other != name], 2) for name in names}
        for n in range(400):
            guess, minutes = random.choices(names, range(1, 9))[0], round(random.lognormvariate(0, 1), 1)
            cause = guess if random.random() < 0.6 else random.choice(mistaken[guess])
            truth[cause] += minutes
            make, label = (answered, cause) if random.random() < 0.1 else (stop, guess)
            verdicts.append(make(200 * n, minutes, label, probabilities={guess: sure}))
        found = intervals(*verdicts)
        held += (found[name[:2]][0] <= true <= found[name[:2]][1] for name, true in truth.items())
    assert sum(held) >= 0.85 * len(held)
