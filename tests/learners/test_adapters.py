import subprocess
import sys

import numpy as np
import pytest
from river import forest, linear_model, preprocessing
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from stream_al.errors import StreamALError
from stream_al.learners import make_learner
from stream_al.learners.adapters.river import RiverLearner
from stream_al.learners.adapters.sklearn import SklearnLearner
from stream_al.learners.base import Example, Rows

LABELS = np.arange(60) % 3
ROWS = Rows.timeless(np.random.default_rng(0).normal(size=(60, 3)) + 4 * np.eye(3)[LABELS])
EXAMPLES = [Example(number, ROWS.features[number], int(label)) for number, label in enumerate(LABELS)]


def fitted(learner):
    learner.fit(EXAMPLES[:40], ROWS)
    return learner.predict(ROWS, 3).probabilities


@pytest.mark.parametrize(
    "name",
    [
        "River:hoeffdingtreeclassifier",
        "river:tree.HoeffdingTreeClassifier",
        "river:river.naive_bayes.MultinomialNB",  # Takes no negative feature.
        "river:BaggingClassifier(n_models=2)",  # Needs a model.
        "river:OneVsOneClassifier",  # Has no probabilities.
        "sklearn:svm.svc( C=2, class_weight={0: 1.5} )",
        "sklearn:MultinomialNB",
        "sklearn:OutputCodeClassifier(code_size=4)",  # Needs an estimator, and only votes.
    ],
)
def test_a_classifier_is_found_by_name_and_works(name):
    assert (fitted(make_learner(name, capacity=50, seed=0)).argmax(1) == LABELS).mean() > 0.85


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("forest", "choose from kernel, river:NAME, sklearn:NAME"),
        ("kernel:big", "unknown learner"),
        ("river:ARFClasifier", "did you mean ARFClassifier"),
        ("river:LinearRegression", "has no classifier"),
        ("sklearn:RandomForest", "did you mean RandomForestClassifier"),
        ("sklearn:zzzzzz", "choose from AdaBoostClassifier"),
        ("sklearn:SVC(colour=1)", "colour"),
        ("sklearn:SVC(kernel='round')", "'kernel' parameter"),
        ("sklearn:SVC(kernel=linear)", "cannot read"),
        ("sklearn:SVC(C=abs(1))", "cannot read"),
        ("sklearn:SVC(1)", "cannot read"),
        ("sklearn:SVC(C=1", "cannot read"),
        ("sklearn:SVC()()", "cannot read"),
        ("sklearn:VotingClassifier", "estimators"),
        ("sklearn:RadiusNeighborsClassifier", "No neighbors"),
    ],
)
def test_a_bad_name_is_refused_at_once(name, message):
    with pytest.raises(StreamALError, match=message):
        make_learner(name, capacity=50, seed=0)


def test_the_libraries_are_imported_only_when_asked_for():
    code = "import sys, stream_al.learners, stream_al.selection; print({'river', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("adapter", "estimator", "takes_weights"),
    [
        (SklearnLearner, make_pipeline(MinMaxScaler(), ExtraTreesClassifier(3)), True),
        (RiverLearner, preprocessing.StandardScaler() | forest.AMFClassifier(3), False),
        (RiverLearner, preprocessing.StandardScaler() | forest.ARFClassifier(3), False),
    ],
)
def test_the_seed_reaches_into_a_ready_pipeline(adapter, estimator, takes_weights):
    first, again, other = (fitted(adapter(estimator, 50, seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert adapter(estimator, 50, 0).takes_weights == takes_weights


def test_a_ready_binary_pipeline_learns_three_classes_with_weights():
    learner = RiverLearner(preprocessing.StandardScaler() | linear_model.LogisticRegression(), 50, 0)
    assert (fitted(learner).argmax(1) == LABELS).mean() > 0.85
    assert learner.takes_weights


def test_without_scaling_a_classifier_gives_its_own_answer():
    estimator = GaussianNB(var_smoothing=0.5)
    probabilities = fitted(SklearnLearner(estimator, 50, 0, scale=False))
    assert not hasattr(estimator, "classes_")
    assert probabilities == pytest.approx(
        estimator.fit(ROWS.features[:40], LABELS[:40]).predict_proba(ROWS.features)
    )


def test_a_label_of_a_known_class_needs_no_refit_with_partial_fit():
    fits = []

    class Counting(GaussianNB):
        def fit(self, features, labels):
            fits.append(len(labels))
            return super().fit(features, labels)

    learner = SklearnLearner(Counting(), 50, 0)
    before = fitted(learner)
    learner.learn(EXAMPLES[40], lambda: ROWS)
    assert not np.array_equal(learner.predict(ROWS, 3).probabilities, before)
    assert fits == [40]


@pytest.mark.parametrize("estimator", [SVC(), GaussianNB()])
def test_imagining_a_label_equals_learning_it(estimator):
    learner = SklearnLearner(estimator, 50, 0)
    fitted(learner)
    imagined = learner.imagine(ROWS[45:46], ROWS, 3, np.array([3.0]))
    learner.learn(Example(45, ROWS.features[45], 2, weight=3.0), lambda: ROWS)
    assert np.array_equal(imagined[0, 2], learner.predict(ROWS, 3).probabilities)


def test_a_full_learner_drops_the_oldest_labels_of_the_largest_class():
    learner = SklearnLearner(GaussianNB(), 20, 0)
    for number in range(21):
        learner.learn(Example(number, ROWS.features[number], int(number > 1)), lambda: ROWS)
    assert [example.number for example in learner.examples] == [0, 1, *range(5, 21)]
