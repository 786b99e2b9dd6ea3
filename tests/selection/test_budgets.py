import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.config import Budget
from stream_al.engine.storage.records import decode, encode
from stream_al.selection import Budgets
from tests.selection.stage import Stage, cases, coin, flips

HOUR, YEAR, NOW = 3600.0, 365 * 86400.0, 1.77e9
STAGE = Stage()
any_time = st.one_of(
    st.none(), st.integers(0, 12).map(lambda n: n * 900.0), st.floats(0, 4 * HOUR), st.floats(-1e10, 1e10)
)


def budgets(*texts, warm_up=0):
    return Budgets([Budget.parse(text) for text in texts], warm_up)


def spend_greedily(budget, times):
    asked = []
    for time in times:
        budget.count(time)
        asked.append(budget.allows(time))
        assert (budget.pace(time)[1] > 0) == asked[-1]
        if asked[-1]:
            budget.spend(time)
    return np.array(asked, bool)


def fullest_window(times, period):
    times = np.sort([time for time in times if time is not None])
    return (np.searchsorted(times, times + period) - np.arange(len(times))).max(initial=0)


def arrivals(per_hour, hours):
    return NOW + np.cumsum(np.random.default_rng(1).exponential(HOUR / per_hour, per_hour * hours))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    selector=st.sampled_from(["auto", "random", "uncertainty", "split"]),
    percent=st.integers(0, 100),
    hourly=st.integers(0, 5),
    warm_up=st.integers(0, 30),
    times=st.lists(any_time, min_size=1, max_size=120),
)
def test_every_budget_holds_at_every_moment(selector, percent, hourly, warm_up, times):
    tossed = coin(selector, [f"{percent}%", f"{hourly}/h", "2/10min"], warm_up)
    asked, chances = flips(tossed, cases(len(times), times), STAGE)
    assert (np.cumsum(asked) <= warm_up + percent / 100 * np.arange(1, len(times) + 1)).all()
    asked_at = np.array(times, object)[asked]
    assert fullest_window(asked_at, HOUR) <= hourly
    assert fullest_window(asked_at, 600) <= 2
    assert (chances[asked] > 0).all()
    assert all(0 <= use <= 1 for use in tossed.budget.use().values())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 300), max_size=60))
def test_a_rate_refuses_only_what_would_break_it(seconds):
    kept = []
    for time, asked in zip(seconds, spend_greedily(budgets("3/min"), seconds), strict=True):
        assert asked == (fullest_window([*kept, time], 60.5) <= 3)
        kept += [time] * int(asked)


@pytest.mark.parametrize("order", ["shuffled", "twice", "backwards"])
def test_a_rate_holds_beyond_the_requests_that_it_remembers(order):
    times = arrivals(20, 150)
    times = {
        "shuffled": np.random.default_rng(0).permutation(times),
        "twice": np.tile(times, 2),
        "backwards": times[::-1],
    }[order]
    budget = budgets("12/h")
    asked = spend_greedily(budget, times.tolist())
    assert asked.sum() > 550
    assert fullest_window(times[asked], HOUR) == 12
    assert len(encode(budget.snapshot())) < 8000


@pytest.mark.parametrize("wrong", [0.0, NOW + 5 * YEAR])
def test_one_wrong_time_neither_blocks_nor_frees_a_rate(wrong):
    times = arrivals(20, 100).tolist()
    plain = spend_greedily(budgets("12/h"), times)
    disturbed = spend_greedily(budgets("12/h"), [*times[:30], wrong, *times[30:]])
    assert disturbed[30]
    assert np.array_equal(np.delete(disturbed, 30), plain)


@pytest.mark.parametrize("wrong", [0.0, NOW + 5 * YEAR])
def test_one_wrong_time_leaves_the_pace_alone(wrong):
    paces = []
    for middle in (NOW + 600, wrong):
        budget = budgets("12/h")
        for time in [*(NOW + np.arange(0, 600, 10)), middle, NOW + 610, NOW + 620]:
            budget.count(time)
        paces.append(budget.pace(NOW + 620))
    assert paces[1] == pytest.approx(paces[0], rel=0.05)


def test_the_warm_up_asks_for_all_as_far_as_a_rate_allows():
    asked, chances = flips(coin(budget=["0%", "4/h"], warm_up=10), cases(12, [NOW] * 6 + [None] * 6))
    assert asked.tolist() == chances.tolist() == [1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 0, 0]


def test_cases_without_a_time_ignore_rates():
    assert flips(coin(budget="1/h"), cases(50))[0].all()


@pytest.mark.parametrize("selector", ["auto", "random"])
@pytest.mark.parametrize("percent", [5, 30, 80, 100])
def test_a_share_is_nearly_used_and_seldom_dry(selector, percent):
    asked, chances = flips(coin(selector, f"{percent}%"), cases(3000))
    assert asked.sum() >= 0.92 * 30 * percent
    assert (chances[500:] == 0).mean() < 0.02


@pytest.mark.parametrize("per_hour", [30, 300])
def test_a_rate_is_mostly_used_and_spread_over_the_hour(per_hour):
    times = arrivals(per_hour, 40)
    asked, chances = flips(coin(budget="12/h"), cases(len(times), times.tolist()))
    assert asked.sum() >= 0.8 * 12 * (times[-1] - NOW) / HOUR
    assert (chances == 0).mean() < 0.15
    assert fullest_window(times[asked], 600) <= 7


def test_a_burst_does_not_flood_the_operator():
    times = [*arrivals(30, 5).tolist(), *[NOW + 24 * HOUR] * 2000]
    asked, chances = flips(coin(budget="12/h"), cases(len(times), times))
    assert 1 <= asked[-2000:].sum() <= 8
    assert (chances[-2000:] > 0).all()


def test_use_is_the_part_spent_of_each_budget():
    budget = budgets("50%", "4/h", warm_up=2)
    for _ in range(12):
        budget.count(NOW)
    budget.spend(NOW)
    budget.spend(NOW)
    assert budget.use() == {"50%": 0.25, "4/h": 0.5}


def test_counts_carry_over_to_other_budgets():
    before, after = budgets("100%", "12/h"), budgets("100%", "5/h")
    spend_greedily(before, [NOW] * 4)
    after.restore(decode("budget", encode(before.snapshot())))
    assert spend_greedily(after, [NOW] * 3).tolist() == [True, False, False]
    assert (after.cases, after.requests) == (7, 5)


def test_a_lowered_share_holds_from_then_on_also_after_another_restart():
    before, after, later = budgets("50%"), budgets("25%"), budgets("25%")
    spend_greedily(before, [None] * 1000)
    after.restore(before.snapshot())
    assert spend_greedily(after, [None] * 42).sum() == 10
    later.restore(after.snapshot())
    assert spend_greedily(later, [None] * 2).tolist() == [False, True]
