from dataclasses import replace

import numpy as np
import pytest

from stream_al.engine.storage.records import decode, encode
from stream_al.errors import StreamALError
from stream_al.selection.online import SELECTORS
from tests.selection.stage import ORIGIN, Stage, case, cases, coin, flips, rows


def test_an_unknown_selector_is_refused_with_the_names():
    with pytest.raises(StreamALError, match=r"'best'.*auto, random, uncertainty"):
        coin("best")


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_restored_coin_goes_on_exactly(selector):
    stream = cases(90, np.arange(90) * 100.0)
    whole, first, second = (coin(selector, ["40%", "12/h"], warm_up=3) for _ in range(3))
    expected = flips(whole, stream)
    flips(first, stream[:50])
    second.restore(decode("coin", encode(first.snapshot())))
    assert np.array_equal(flips(second, stream[50:]), np.array(expected)[:, 50:])
    assert encode(second.snapshot()) == encode(whole.snapshot())
    assert expected[0][50:].any()


@pytest.mark.parametrize("selector", SELECTORS)
def test_any_selector_takes_over_from_another(selector):
    before, after = coin("split", "50%"), coin(selector, "60%")
    asked, _ = flips(before, cases(40))
    after.restore(before.snapshot())
    assert (after.budget.cases, after.budget.requests) == (40, asked.sum())
    assert after.flip(case(40), Stage()).chance > 0


@pytest.mark.parametrize("selector", SELECTORS)
def test_every_case_has_a_chance_even_before_any_label(selector):
    stream = [replace(case(number), probabilities=[]) for number in range(30)]
    assert (flips(coin(selector, "100%"), stream, Stage(labelled=()))[1] > 0).all()


def test_luck_depends_on_seed_stream_and_id_alone():
    def asked(stream, **settings):
        answers, _ = flips(coin("uncertainty", "100%", **settings), stream)
        return {case.id for case, answer in zip(stream, answers, strict=True) if answer}

    stream = cases(200)
    assert asked(stream) == asked(stream[::-1])
    assert asked(stream) != asked(stream, seed=1)
    other_line, _ = flips(coin("uncertainty", "100%", stream="other"), stream)
    assert not np.array_equal(other_line, flips(coin("uncertainty", "100%"), stream)[0])


@pytest.mark.parametrize("selector", ["auto", "random", "uncertainty", "variable-uncertainty", "split"])
def test_chances_are_true_so_weighted_labels_estimate_the_stream(selector):
    stream = cases(12_000)
    asked, chances = flips(coin(selector, "20%", floor=0.4), stream)
    for group in np.array_split(np.argsort(chances), 4):
        spread = np.sqrt((chances[group] * (1 - chances[group])).sum())
        assert abs(asked[group].sum() - chances[group].sum()) <= 4 * spread
    confidences = np.array([case.probabilities[0] for case in stream])
    assert np.average(confidences[asked], weights=1 / chances[asked]) == pytest.approx(0.75, abs=0.02)


def test_the_floor_is_a_share_of_the_mean_chance():
    stream = cases(5000)
    _, chances = flips(coin("auto", "10%", floor=0.5), stream)
    dull = np.array([case.utility < -0.9 for case in stream])
    assert chances[dull].mean() / chances.mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("selector", "weights", "expected"),
    [
        ("auto", "auto", [1, 1, 1]),
        ("eer-weighted", "none", [1, 1, 1]),
        ("auto", "inverse-probability", [4, 1, 1]),
        ("eer-weighted", "auto", [4, 2, 1]),
    ],
)
def test_weights_of_an_asked_a_start_and_a_volunteered_label(selector, weights, expected):
    tossed = coin(selector, weights=weights)
    assert [tossed.weight(ORIGIN, chance, Stage()) for chance in (0.25, 1, 0)] == expected
    assert tossed.weighted == (expected != [1, 1, 1])


def test_density_ratio_is_one_when_every_case_is_labelled():
    stage = Stage()
    stage.recent = rows([*(example.features for example in stage.learner.examples), (np.nan, 5)])
    assert coin(weights="density-ratio").weight(np.array([np.nan, 5]), 0.5, stage) == 1


def test_density_ratio_compares_the_shares_near_the_case():
    stage = Stage(labelled=[((9, 9), 0), ((9, 9), 1), ((9, 9), 0)])
    stage.recent = rows([ORIGIN] * 17, first=100)
    tossed = coin(weights="density-ratio")
    assert tossed.weight(ORIGIN, 0.5, stage) == pytest.approx((17 / 20) / (1 / 4))
    assert tossed.weight(np.array([9.0, 9.0]), 0.5, stage) == pytest.approx((4 / 21) / (4 / 4))
