import numpy as np
import pytest

from stream_al.report.rates import Losses, change


def losses(random, days, per_day=10.0, burst=3, length=2.0):
    """Stops in bursts, with log-normal lengths."""
    bursts = random.uniform(0, days, random.poisson(days * per_day / burst))
    times = np.repeat(bursts, random.geometric(1 / burst, len(bursts)))
    times = (times + random.exponential(0.02, len(times))) % days
    return Losses(length * random.lognormal(0, 1.2, len(times)), times / days, 20 * days, days)


@pytest.mark.parametrize(
    ("before", "after", "per_day"), [(28, 28, 10), (28, 3, 10), (28, 28, 0.3), (2, 2, 40)]
)
def test_without_a_change_at_most_one_row_in_ten_is_called_changed(before, after, per_day):
    random = np.random.default_rng(0)
    changes = [change(losses(random, before, per_day), losses(random, after, per_day)) for _ in range(200)]
    assert sum(each.changed is not None for each in changes) <= 20


@pytest.mark.parametrize("repair", [{"per_day": 2.5}, {"length": 0.5}])
def test_a_quarter_of_the_stops_or_of_their_length_is_better_after_four_weeks(repair):
    random = np.random.default_rng(0)
    changes = [change(losses(random, 28), losses(random, 28, **repair)) for _ in range(100)]
    assert sum(each.changed == "better" for each in changes) >= 90
    assert sum(each.change_low <= 0.25 <= each.change_high for each in changes) >= 87


def test_the_interval_is_the_inverse_when_the_sides_are_swapped_and_holds_what_was_seen():
    random = np.random.default_rng(1)
    for _ in range(20):
        one, other = losses(random, 14)._replace(over=50), losses(random, 7, 30)._replace(under=80)
        forth, back = change(one, other), change(other, one)
        assert (forth.change_low, forth.change_high) == pytest.approx(
            (1 / back.change_high, 1 / back.change_low)
        )
        assert forth.change_low <= forth.after / forth.before <= forth.change_high


def test_one_long_stop_or_one_burst_is_no_change():
    quiet = Losses(np.ones(28), np.arange(28) / 28, 560, 28)
    for minutes in ([600.0], [3.0] * 200):
        positions = np.append(quiet.positions, [0.5] * len(minutes))
        assert change(quiet, Losses(np.append(quiet.minutes, minutes), positions, 560, 28)).changed is None


def test_doubt_about_the_causes_can_explain_a_change():
    before, after = (Losses(np.ones(count), np.arange(count) / count, 560, 28) for count in (400, 200))
    assert change(before, after).changed == "better"
    assert change(before, after._replace(over=250)).changed is None
    assert change(before._replace(under=250), after).changed is None


def test_the_wait_that_is_named_is_about_the_one_that_it_takes():
    def steady(days, per_day):
        count = days * per_day
        return Losses(np.ones(count), np.arange(count) / count, 20 * days, days)

    early = change(steady(28, 2), steady(2, 1))
    assert (early.changed, early.too_early) == (None, True)
    assert change(steady(28, 2), steady(2 + early.days_to_tell, 1)).changed == "better"
    assert change(steady(28, 2), steady(2 + early.days_to_tell // 2, 1)).changed is None
    assert change(steady(1, 2), steady(2, 1))[-2:] == (True, None), (
        "more time after cannot make up for before"
    )
    assert change(steady(28, 9), steady(28, 9))[-3:] == (None, False, None)


def test_a_side_without_stops_or_production_gives_no_false_figure():
    some, none = losses(np.random.default_rng(0), 28), Losses(np.zeros(0), np.zeros(0), 560, 28)
    assert change(some, none)[1:3] == (0, 0)
    assert change(none, some)[3:5] == (None, "worse")
    assert change(none, none)[:5] == (0, 0, None, None, None)
    assert change(some, none._replace(hours=0))[1:5] == (None, None, None, None)
