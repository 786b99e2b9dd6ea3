import numpy as np
import pytest

from stream_al.config import StreamSettings
from stream_al.learners.base import Scores
from stream_al.selection.online import make_selector
from stream_al.selection.online.pal import density_weighted_gain
from tests.selection.stage import Stage, case, cases, coin, flips, rows

MANAGERS = [
    "fixed-uncertainty",
    "variable-uncertainty",
    "random-variable-uncertainty",
    "split",
    "balanced-quantile-filter",
]


@pytest.mark.parametrize(
    ("bias", "chances"), [("sigmoid", [0.119, 0.5, 0.881]), ("hyperbolic", [0.091, 0.167, 1])]
)
def test_uncertainty_asks_with_its_own_probability_where_no_budget_binds(bias, chances):
    half_entropy = 0.889972
    stream = [case(confidence=confidence) for confidence in (1, half_entropy, 0.5)]
    assert flips(coin("uncertainty", "100%", bias=bias), stream)[1] == pytest.approx(chances, abs=5e-4)


def test_with_one_class_labelled_every_case_is_fully_uncertain():
    flip = coin("uncertainty", "100%").flip(case(confidence=1), Stage(labelled=[((0, 0), 0)]))
    assert flip.chance == pytest.approx(0.881, abs=5e-4)


def test_auto_spends_most_on_the_highest_utilities():
    stream = cases(4000)
    asked, _ = flips(coin("auto"), stream)
    assert np.median(np.array([case.probabilities[0] for case in stream])[asked]) < 0.56


def test_auto_uses_its_budget_when_utilities_tie():
    asked, _ = flips(coin("auto"), [case(number) for number in range(4000)])
    assert asked.sum() > 185


def test_auto_leans_towards_drift():
    def requests(drift):
        tossed, stage, stream = coin("auto"), Stage(), cases(10_200)
        flips(tossed, stream[:10_000], stage)
        stage.drift = drift
        return flips(tossed, stream[10_000:], stage)[0].sum()

    assert requests(1.0) >= requests(0.0) + 4


def test_auto_avoids_the_neighbours_of_an_open_request():
    def chance(open_requests):
        tossed, stage = coin("auto"), Stage()
        flips(tossed, cases(500), stage)
        stage.open = rows(open_requests)
        return tossed.flip(case(500, features=(1, np.nan), utility=0), stage).chance

    assert 0 < chance([(1.001, 3)]) < chance([]) / 10
    assert chance([(9, 3)]) == chance([])


class Telling:
    """A learner to whom a label tells more, the larger the case's first feature and the label's weight."""

    takes_weights = True

    def __init__(self, examples):
        self.examples, self.weights = examples, []

    def predict(self, rows, classes):
        return Scores(np.full((len(rows), 2), 0.5), np.zeros(len(rows)))

    def imagine(self, trials, targets, classes, weights):
        self.weights.append(weights[-1])
        sure = 1 / (1 + np.exp(-np.abs(trials.features[:, 0]) * np.sqrt(weights) / 4))
        return np.broadcast_to(
            np.column_stack([sure, 1 - sure])[:, None, None], (len(trials), 2, len(targets), 2)
        )


def telling_stage(gauges):
    stage = Stage()
    stage.learner, stage.recent = Telling(stage.learner.examples), rows([(x, 0) for x in gauges])
    return stage


def test_eer_prefers_the_label_that_leaves_least_entropy():
    stage = telling_stage([0] * 5 + [1000] * 5)
    _, chances = flips(coin("eer", "100%", floor=0.01), [case(features=(x, 0)) for x in (1000, 0)], stage)
    deviations = np.sqrt(5 / 6)  # Of each of six equal errors, from the mean with five others.
    assert chances == pytest.approx(1 / (1 + np.exp([-4 * deviations, 4 * deviations])))


@pytest.mark.parametrize("gauges", [range(9), [1] * 10], ids=["too few", "all alike"])
def test_eer_is_a_fair_coin_without_gauges_to_compare(gauges):
    assert coin("eer", "100%").flip(case(features=(1, 0)), telling_stage(gauges)).chance == 0.5


@pytest.mark.parametrize(("x", "settles"), [(0, True), (3.5, False), (6, True), (9, True)])
def test_weighted_eer_settles_on_the_labels_own_weight_or_stops_after_ten_rounds(x, settles):
    stage = telling_stage(range(10))
    chance = coin("eer-weighted", "100%").flip(case(features=(x, 0)), stage).chance
    assert 1 <= 1 / chance <= 20
    assert stage.learner.weights[0] == 1
    assert (abs(stage.learner.weights[-1] - 1 / chance) <= 0.01) == settles
    assert len(stage.learner.weights) < 10 if settles else len(stage.learner.weights) == 10


def test_pal_prefers_dense_unlabelled_places_and_counts_open_requests():
    stage = Stage()
    border, labelled, remote = (
        density_weighted_gain(case(features=place), stage) for place in [(0, 0), (2, 0.5), (0, 15)]
    )
    assert border > 2 * max(labelled, remote)
    stage.open = rows([(0, 0)])
    assert density_weighted_gain(case(features=(0, 0)), stage) < border


@pytest.mark.parametrize("name", MANAGERS)
def test_a_budget_manager_keeps_to_its_share_by_itself(name):
    selector, stage = make_selector(StreamSettings(selector=name), "line"), Stage()
    wanted = []
    for candidate in cases(10_000):
        asked = selector.query_score(candidate, stage, 0.1) == 1
        selector.observe(asked)
        wanted += [candidate.probabilities[0]] * asked
    assert (800 if name == "fixed-uncertainty" else 900) <= len(wanted) <= 1100
    assert np.median(wanted) < 0.73
    assert (max(wanted[300:]) > 0.95) == (name in ("random-variable-uncertainty", "split"))


def test_the_quantile_filter_does_not_want_every_one_of_equal_cases():
    selector, stage = make_selector(StreamSettings(selector="incremental-quantile"), "line"), Stage()
    wanted = 0
    for number in range(1000):
        asked = selector.query_score(case(number), stage, 0.1) == 1
        selector.observe(asked)
        wanted += asked
    assert 90 <= wanted <= 110


def test_the_floor_holds_for_a_case_that_eer_would_hardly_ask_about():
    stage = telling_stage([0] * 5 + [1000] * 5)
    _, chances = flips(coin("eer", "100%", floor=0.2), [case(features=(x, 0)) for x in (1000, 0)], stage)
    assert chances[1] == pytest.approx(0.2 * 0.5)  # The two cases' own probabilities average a half.
