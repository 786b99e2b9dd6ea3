import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_al.learners.base import Example
from stream_al.selection.pool.combiners import Albl, Deal, Outcome, Rank, Round, Thompson, Ticket
from stream_al.selection.pool.strategy import Strategy
from tests.selection.pools import Mirror

MEMORIES = st.lists(st.floats(-50, 50), min_size=1, max_size=5).map(np.array)


def now(ranks, seed=0, horizon=100):
    return Round(np.array(ranks), 50, horizon, np.random.default_rng(seed))


def test_ranks_1_and_9_lose_to_4_and_5_only_in_a_linear_sum():
    ranks = now([[1, 4], [9, 5]])
    assert Rank().draw(np.zeros(2), ranks)[0] == 1
    assert Rank(sum="exp").draw(np.zeros(2), ranks)[0] == 0


@given(MEMORIES, st.integers(1, 1000))
def test_albl_leaves_each_member_a_chance(memory, horizon):
    chances, least = Albl().chances(memory, horizon)
    assert chances.sum() == pytest.approx(1)
    assert (chances >= least - 1e-12).all()


def test_albl_rewards_the_member_that_named_the_case():
    albl = Albl()
    place, ticket = albl.draw(np.zeros(2), now([[1, 2], [2, 1]]))
    memory = albl.learn(np.zeros(2), ticket, Outcome(0.4, True, 1))
    assert ticket.importance == pytest.approx(1 / (50 * 0.5))
    assert memory[place] - memory[1 - place] == pytest.approx(math.sqrt(math.log(2) / 200) / 2 * 0.4 / 0.5)


@given(MEMORIES, st.integers(1, 40), st.integers(0, 99))
def test_deal_leaves_each_case_a_chance(memory, cases, seed):
    ranks = 1 + np.random.default_rng(seed).random((len(memory), cases)).argsort(axis=1)
    chances, _ = Deal().chances(memory, ranks)
    assert chances.sum() == pytest.approx(1)
    assert chances.min() >= 0.1 / cases - 1e-12
    assert Deal().draw(memory, now(ranks, seed))[1].importance <= 1 + 1e-12


def test_deal_has_its_worked_values_and_starts_afresh():
    deal, ranks = Deal(), [[1, 2], [2, 1]]
    first = 1 / (1 + math.exp(10 * (math.exp(-0.2) - math.exp(-0.1))))
    assert deal.chances(np.zeros(1), np.array(ranks[:1]))[0][0] == pytest.approx(0.9 * first + 0.05)
    place, ticket = deal.draw(np.zeros(2), now(ranks))
    memory = deal.learn(np.zeros(2), ticket, Outcome(0.5, True, 9))
    assert memory[place] - memory[1 - place] == pytest.approx(0.1 * 0.5 * (2 * first - 1))
    assert deal.learn(memory, ticket, Outcome(0.5, True, 10)).tolist() == [0, 0]


def test_the_reward_counts_the_drawn_cases_that_the_model_now_gets_right():
    strategy, learner = Strategy("deal:random+entropy", horizon=4), Mirror()
    for number, (label, importance, credit) in enumerate([(0, 0.2, 0), (1, 0.4, 0), (0, 0.6, 1)]):
        learner.examples.append(Example(number, np.array([0.9, 0.1]), label))
        if number == 0:
            learner.examples.append(Example(9, np.array([0.1, 0.9]), 1))  # Volunteered.
        strategy.reward(Ticket(importance, np.array([credit, 0]), np.zeros(2)), number, learner, True)
    assert strategy.memory[0] - strategy.memory[1] == pytest.approx((0.2 + 0.6) / 4)


def test_thompson_ends_with_less_regret_than_greed():
    error_rates = np.array([0.9, 0.8, 0.7])

    def late_regret(bandit, seed):
        round_, memory, regrets = now(2 - np.eye(3, dtype=int), seed), bandit.start(3), []
        for rounds in range(1, 501):
            arm, ticket = bandit.draw(memory, round_)
            memory = bandit.learn(
                memory, ticket, Outcome(0, round_.random.random() > error_rates[arm], rounds)
            )
            regrets.append(0.9 - error_rates[arm])
        return np.mean(regrets[-100:])

    sampling, greedy = (
        np.mean([late_regret(Thompson(greedy=g), seed) for seed in range(12)]) for g in (0, 1)
    )
    assert sampling < 0.015 < greedy
