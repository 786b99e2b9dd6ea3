import math

import numpy as np
import pytest
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import ProbabilisticAL, UncertaintySampling, average_kl_divergence, vote_entropy
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from stream_al.errors import StreamALError
from stream_al.learners import make_learner
from stream_al.learners.adapters.sklearn import SklearnLearner
from stream_al.learners.base import Rows
from stream_al.selection.formulas import entropy
from stream_al.selection.pool import ActivePool, lookahead
from stream_al.selection.pool.names import COMBINERS, SCORERS, parse, split
from stream_al.selection.pool.strategy import Strategy
from tests.selection.pools import Mirror, blobs, pool_of, scorer, scores

BLOB_AND_OUTLIER = [[0, 0], [0.1, 0], [0, 0.1], [-0.1, 0], [0, -0.1], [9, 9]]


def bayes():
    return SklearnLearner(GaussianNB(), 100, 0, scale=False)


def as_the_peer_has_it(features, labels, labelled):
    return features, np.where(np.arange(len(labels)) >= len(labels) - labelled, labels, np.nan)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("least-confident", 0.5),
        ("gini", 0.62),
        ("entropy", 1.0297),
        ("uncertainty", 1.0297),
        ("margin", -0.2),
    ],
)
def test_uncertainty_has_its_worked_value(name, value):
    pool = pool_of([[0.5, 0.3, 0.2]], np.eye(3)[:2], [0, 1], classes=3)
    assert scores(name, pool) == pytest.approx([value], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "method"),
    [("least-confident", "least_confident"), ("margin", "margin_sampling"), ("entropy", "entropy")],
)
def test_uncertainty_ranks_as_scikit_activeml(name, method):
    features, labels = blobs(60)
    ours = scores(name, pool_of(features[:30], features[30:], labels[30:], learner=bayes(), classes=3))
    _, theirs = UncertaintySampling(method).query(
        *as_the_peer_has_it(features, labels, 30), SklearnClassifier(GaussianNB()), return_utilities=True
    )
    assert np.argsort(ours).tolist() == np.argsort(theirs[0, :30]).tolist()


def test_with_one_class_labelled_all_are_equally_uncertain():
    assert scores("entropy", pool_of([[0.9, 0.1], [0.5, 0.5]], [[1, 0]], [0])) == pytest.approx(
        [math.log(2)] * 2
    )


def test_auto_follows_the_learners_utility():
    assert scores("auto", pool_of([[0.9, 0.1], [0.4, 0.6]], np.eye(2), [0, 1])) == pytest.approx([0.9, 0.4])


def test_random_picks_evenly():
    pool, strategy = pool_of([0, 1, 2, 3]), Strategy("random", 1)
    picks = [strategy.pick(pool, 1)[0][0] for _ in range(2000)]
    assert np.bincount(picks) == pytest.approx([500] * 4, abs=60)


def test_class_balance_has_its_worked_value():
    assert scores("class-balance", pool_of([[0.2, 0.8]], [[1, 0]] * 4, [0, 0, 0, 1])) == pytest.approx([0.65])


@pytest.mark.parametrize("norm", ["euclidean", "manhattan", "maximum"])
def test_representative_picks_the_middle_of_a_blob_or_the_outlier(norm):
    pool = pool_of(BLOB_AND_OUTLIER)
    assert scores(f"representative(norm={norm})", pool)[[0, 5]] == pytest.approx([5 / 6, 1 / 6])
    assert scores(f"representative(norm={norm}, goal=low)", pool).argmax() == 5


def test_representative_can_explore_away_from_the_labels():
    pool = pool_of([0.1, 9], [0, 0.2], [0, 1])
    assert scores("representative(among=labelled,goal=low)", pool).argmax() == 1


def test_mean_distance_has_its_worked_values():
    assert scores("mean-distance", pool_of([0, 1, 10])) == pytest.approx([-11 / 3, -10 / 3, -19 / 3])


def test_nearest_neighbour_has_its_worked_values():
    assert scores("nearest-neighbour", pool_of([1, 10, 11, 12], [0], [0])) == pytest.approx([-30, -4, -3, -4])
    assert scores("nearest-neighbour", pool_of([0, 1, 10])) == pytest.approx([-11, -10, -19])


def test_density_weighting_prefers_the_case_at_its_centre():
    points = np.array([-1, 0, 1, 19, 20, 21])
    found = scores("density-weighted-uncertainty", pool_of(points, [0, 20], [0, 1], learner=Mirror(0.5)))
    assert found == pytest.approx(math.log(2) * np.exp(-np.array([1, 0, 1, 1, 0, 1]) / points.var()))


@pytest.mark.parametrize("name", ["cluster-margin", "cluster-margin(among=unlabelled)"])
def test_cluster_margin_picks_the_point_between_two_blobs(name):
    assert scores(name, pool_of([0, 1, 2, 0, 1, 10, 19, 20, 18, 19, 20])).argmax() == 5


@pytest.mark.parametrize("name", ["vote-entropy", "committee-kl"])
def test_a_committee_measures_disagreement(name):
    measure = scorer(name).disagreement
    assert measure(np.array([[[0.7, 0.3]], [[0.7, 0.3]]])) == pytest.approx([0])
    assert measure(np.array([[[1.0, 0]], [[0, 1.0]]])) == pytest.approx([math.log(2)])
    opinions = np.random.default_rng(0).dirichlet(np.ones(3), (5, 20))
    votes = opinions.argmax(axis=-1).T
    theirs = vote_entropy(votes, [0, 1, 2]) if name == "vote-entropy" else average_kl_divergence(opinions)
    assert measure(opinions) / measure(opinions).max() == pytest.approx(theirs / theirs.max(), abs=1e-5)


@pytest.mark.parametrize("name", ["vote-entropy", "committee-kl"])
def test_a_committee_disagrees_at_the_boundary(name):
    learner = SklearnLearner(KNeighborsClassifier(1), 100, 0)
    pool = pool_of([-9, 0, 9], [-8, -7, -3, -1, 1, 3, 7, 8], [0] * 4 + [1] * 4, learner=learner)
    assert scores(f"{name}(size=20)", pool).argmax() == 1


@pytest.mark.parametrize("labelled", [3, 12])
def test_fisher_information_is_the_growth_of_the_determinant(labelled):
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 8 + labelled)
    pool = pool_of(chances[:8], chances[8:], np.arange(labelled) % 4, classes=4)
    terms = [p @ (1 - p) * np.outer([1, *p], [1, *p]) for p in chances]
    known = sum(terms[8:]) + 1e-3 * np.eye(5)
    growth = [np.linalg.det(known + term) / np.linalg.det(known) - 1 for term in terms[:8]]
    assert scores("fisher-information", pool) == pytest.approx(growth)


@pytest.mark.parametrize("at_once", [1, 10**6])
def test_eer_matches_refitting_by_brute_force(monkeypatch, at_once):
    monkeypatch.setattr(lookahead, "IMAGINED_AT_ONCE", at_once)
    features, labels = blobs(14, classes=2)
    free, known, given = features[:6], features[6:], labels[6:]
    learner = SklearnLearner(KNeighborsClassifier(5, weights="distance"), 100, 0, scale=False)

    def chances(rows, its_labels, targets):
        return KNeighborsClassifier(5, weights="distance").fit(rows, its_labels).predict_proba(targets)

    expected = [
        -sum(
            chance * entropy(chances([*known, row], [*given, label], np.delete(free, at, axis=0))).sum()
            for label, chance in enumerate(chances(known, given, [row])[0])
        )
        for at, row in enumerate(free)
    ]
    pool = pool_of(free, known, given, learner=learner)
    assert scores("eer", pool) == pytest.approx(expected)
    assert np.isfinite(scores("eer(candidates=2)", pool)).sum() == 2
    assert len(learner.examples) == 8


def test_pal_is_scikit_activemls_gain_times_the_density():
    features, labels = blobs(24, classes=2)
    pool = pool_of(features[:20], features[20:], labels[20:])
    gamma = 2 / pool.space.quantile(0.5) ** 2
    density = np.exp(-gamma * ((features[:, None] - features) ** 2).sum(axis=-1)).mean(axis=1)
    _, theirs = ProbabilisticAL(prior=1, m_max=3).query(
        *as_the_peer_has_it(features, labels, 4),
        ParzenWindowClassifier(metric_dict={"gamma": gamma}),
        utility_weight=density,
        return_utilities=True,
    )
    assert scores("pal", pool) == pytest.approx(theirs[0, :20], abs=1e-6)


def test_transductive_gain_matches_its_definition():
    features, labels = blobs(12)
    pool = pool_of(features[:9], features[9:], labels[9:], classes=3)
    nearness = pool.space.nearness
    counts = nearness[:9, 9:] @ np.eye(3)[labels[9:]]

    def gain(x):
        own = (counts[x] + 1) / (counts[x].sum() + 3)
        total = 1 - own.max()
        for label, u in np.ndindex(3, 9):
            after = counts[u] + 1 + nearness[x, u] * np.eye(3)[label]
            total += (u != x) * own[label] * (after.max() - after[counts[u].argmax()]) / after.sum()
        return total

    assert scores("transductive-gain", pool) == pytest.approx([gain(x) for x in range(9)], rel=1e-4)


def test_transductive_gain_stops_sooner_the_dearer_a_label_is():
    features, labels = blobs(30)

    def spent(cost):
        pool, count = ActivePool(features, f"transductive-gain(label_cost={cost})", "sklearn:GaussianNB"), 0
        while rows := pool.ask():
            pool.tell(rows[0], labels[rows[0]])
            count += 1
        return count

    assert 30 == spent(0) > spent(0.6) > spent(30) == 0


def test_query_synthesis_finds_a_threshold_by_halving():
    pool, asked = ActivePool(np.arange(513.0)[:, None], "query-synthesis", "sklearn:GaussianNB"), [0, 512]
    pool.tell(0, False)
    pool.tell(512, True)
    for _ in range(9):
        asked += pool.ask()
        pool.tell(asked[-1], asked[-1] > 300)
    assert {300, 301} <= set(asked)


def test_query_synthesis_follows_the_boundary_once_the_pair_is_tight():
    pool = pool_of([[5, 4], [-3, 6]], [[-1, 0], [1, 0]], [0, 1])
    across, along = scorer("query-synthesis").synthesise(pool)
    assert across == pytest.approx(0)
    assert 0 < along < 6


@pytest.mark.parametrize("learner_name", ["kernel", "sklearn:GaussianNB", "river:GaussianNB"])
@pytest.mark.parametrize("name", [*SCORERS, *COMBINERS])
def test_every_strategy_takes_any_learner_and_gaps(name, learner_name):
    width = 300 if learner_name == "kernel" else 4
    features, labels = blobs(14, width)
    features[np.random.default_rng(0).random(features.shape) < 0.2] = np.nan
    features[:, -1], features[:, -2], features[1] = np.nan, 7, features[0]
    pool, asked = ActivePool(features, name, learner_name), []
    while rows := pool.ask(4):
        for row in rows:
            pool.tell(row, labels[row])
        asked += rows
    assert sorted(asked) == list(range(14))


@pytest.mark.parametrize("name", ["eer", "vote-entropy"])
def test_trying_labels_leaves_the_learner_unchanged(name):
    features, labels = blobs(30)
    learner = make_learner("kernel", capacity=100, seed=0)
    pool, rows = (
        pool_of(features[:15], features[15:], labels[15:], learner=learner, classes=3),
        Rows.timeless(features),
    )
    before = learner.predict(rows, 3).probabilities
    assert np.ptp(scores(name, pool)) > 0
    assert (learner.predict(rows, 3).probabilities == before).all()


def test_a_name_sets_members_and_options():
    names = split("random, deal(gamma=0.3,reset=5):margin+eer(candidates=7,measure=gini),pal", ",")
    combiner, members = parse(names[1])
    assert (names[0], names[2], combiner.gamma, combiner.reset) == ("random", "pal", 0.3, 5)
    assert members == [SCORERS["margin"](), SCORERS["eer"](candidates=7, measure="gini")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("marjin", "unknown strategy 'marjin'; choose from .*margin"),
        ("deal:", "unknown strategy ''"),
        ("deal:random+albl", "albl cannot be a member"),
        ("margin:random", "margin takes no members"),
        ("eer(size=2)", "eer has no option 'size'; it has measure, candidates"),
        ("deal(gamma=2)", "the option gamma of deal"),
        ("eer(candidates=2", "cannot read"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(name, message):
    with pytest.raises(StreamALError, match=message):
        parse(name)
