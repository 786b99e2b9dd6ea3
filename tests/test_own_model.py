import doctest
import re
import warnings

import numpy as np
import pytest
from river import checks, compose, datasets, evaluate, linear_model, metrics, naive_bayes, preprocessing
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import stream_al
from stream_al import KernelClassifier, LabelRequest, Stream, StreamALError
from stream_al.cli import main
from stream_al.messages import FeatureEvent, Notice, Prediction
from stream_al.metrics import Metrics
from tests.engine.driving import Driver
from tests.samples import blobs, write_table

MODEL = make_pipeline(StandardScaler(), LogisticRegression())


def teach(stream, rows):
    """The accuracy on the second half."""
    right = []
    for features, truth in rows:
        prediction, *others = stream.row(features)
        right.append(prediction.label == truth)
        if any(isinstance(message, LabelRequest) for message in others):
            stream.label(prediction.id, truth)
    return np.mean(right[len(right) // 2 :])


def with_text(rows):
    return [(features | {"tool": "old" if truth == "pal" else "new"}, truth) for features, truth in rows]


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        MODEL,
        SVC(decision_function_shape="ovo"),
        naive_bayes.GaussianNB(),
        preprocessing.StandardScaler() | linear_model.LogisticRegression(),  # Takes no text.
        (compose.Select("a") + (compose.Select("tool") | preprocessing.OneHotEncoder()))
        | preprocessing.StandardScaler()
        | linear_model.SoftmaxRegression(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_given_as_an_object_learns_and_goes_on_from_a_file(model, tmp_path):
    stream, rows = Stream(learner=model, budget=0.3), with_text(blobs(200))
    with warnings.catch_warnings(action="error"):
        assert teach(stream, rows) > 0.85
    stream.save(tmp_path / "state")
    assert Stream.load(tmp_path / "state", learner=model).predict(rows[0][0]) == stream.predict(rows[0][0])
    assert not hasattr(model, "classes_")


def test_a_pipeline_gets_the_values_unscaled():
    seen = []
    model = make_pipeline(FunctionTransformer(lambda rows: seen.append(rows.min()) or rows), SVC())
    teach(Stream(learner=model), [({"heat": 900 + n % 2}, str(n % 2)) for n in range(6)])
    assert min(seen) == 900


@pytest.mark.parametrize("model", [LinearRegression(), linear_model.LinearRegression(), SVC, object(), 3])
def test_what_is_no_classifier_is_refused(model):
    with pytest.raises(StreamALError, match="cannot use the learner"):
        Stream(learner=model)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (QuadraticDiscriminantAnalysis(), "not full rank|n_features"),
        (SVC(kernel="round"), "'kernel' parameter"),
        (
            compose.Select("nothing") | compose.FuncTransformer(lambda x: x["z"]) | naive_bayes.GaussianNB(),
            "KeyError",
        ),
    ],
    ids=["collinear", "parameter", "name"],
)
def test_a_model_that_keeps_failing_is_reported_once(model, cause):
    rows = [(features | {"twice": 2 * features["a"]}, truth) for features, truth in blobs(200)]
    with pytest.warns(UserWarning, match=f"keeps failing.*({cause})") as caught:
        teach(stream := Stream(learner=model), rows)
    assert len(caught) == 1
    assert re.search(cause, stream.status().learner_failure)
    (shown := Metrics()).show(stream.status(), {})
    assert shown.registry.get_sample_value("stream_al_learner_failing", {"stream": "default"}) == 1


def refuse_negative(values):
    if (values["c"] < 0) if isinstance(values, dict) else (values[:, -1] < 0).any():
        raise ValueError("c is negative")
    return values


PICKY = make_pipeline(FunctionTransformer(refuse_negative), StandardScaler(), LogisticRegression())
PICKY_RIVER = compose.FuncTransformer(refuse_negative) | naive_bayes.GaussianNB()


@pytest.mark.parametrize("name", ["PICKY", "PICKY_RIVER"])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_row_that_the_model_cannot_take_spoils_no_other_and_is_reported(name, labelled):
    rows = {str(n): row for n, row in enumerate(blobs(120))}
    truth = {id: label for id, (_, label) in rows.items()}
    events = [
        FeatureEvent(stream="s", id=id, features=features | {"c": -1 if id == "70" else 1 + int(id) % 2})
        for id, (features, _) in rows.items()
    ]
    together, singly = (Driver(learner=f"python:{__name__}.{name}", budget="100%") for _ in range(2))
    for driver, size in (together, 60), (singly, 1):
        driver.feed(events[:60], truth)
        for start in range(60, 120, size):
            driver.feed(events[start : start + size], truth if labelled else None)
        (notice,) = driver.sent(Notice)
        assert "fails on some rows" in notice.text
        assert "c is negative" in notice.text
        assert np.mean([p.label == truth[p.id] for p in driver.sent(Prediction)[60:]]) > 0.85
        assert driver.engine.status().learner_failure is None
    assert together.sent(Prediction) == singly.sent(Prediction)


def test_a_command_imports_a_model_by_its_path(tmp_path, monkeypatch, capsys):
    (tmp_path / "plant_models.py").write_text(
        "from sklearn.svm import SVC\nready = SVC()\ndef make():\n    return SVC()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    command, accuracies = ["replay", str(write_table(tmp_path / "t.csv", blobs(60))), "--learner"], set()
    for name in (
        "python:plant_models.ready",
        "python:plant_models:make",
        "python:sklearn.svm.SVC",
        "sklearn:SVC",
    ):
        assert main([*command, name]) == 0
        accuracies |= {line for line in capsys.readouterr().out.splitlines() if line.startswith("accuracy")}
    assert len(accuracies) == 1
    assert main([*command, "python:plant_modles.ready"]) == 2
    assert "PYTHONPATH" in capsys.readouterr().err


def test_a_prediction_changes_nothing(tmp_path):
    plain, asked, rows = Stream(costs={"pal": 5}), Stream(costs={"pal": 5}), blobs(80)
    for row in rows:
        asked.predict({"unheard of": "x"})
        expected = asked.predict(row[0])
        sent = [stream.row(row[0]) for stream in (plain, asked)]
        assert sent[0] == sent[1]
        assert (expected.label, expected.probabilities) == (sent[0][0].label, sent[0][0].probabilities)
        for stream in (plain, asked) if sent[0][0].asked else ():
            stream.label(sent[0][0].id, row[1])
    assert plain.status() == asked.status()


@pytest.mark.parametrize(
    ("budget", "text"), [(0.05, "5%"), (0.07, "7%"), (1.0, "100%"), (0.0, "0%"), (1e-5, "0.001%")]
)
def test_a_share_may_be_a_fraction(budget, text):
    assert list(Stream(budget=budget).status().budget_use) == [text]


def test_the_classifier_passes_rivers_checks():
    model = KernelClassifier(max_labels=100)
    # Each check comes once for each of three data sets. The last has more than two classes.
    for check in {check.__name__: check for check in checks.yield_checks(model)}.values():
        check(model.clone())


def test_the_classifier_fits_a_river_pipeline_and_beats_its_linear_model():
    scores = [
        evaluate.progressive_val_score(
            datasets.ImageSegments().take(150), preprocessing.StandardScaler() | model, metrics.Accuracy()
        ).get()
        for model in (KernelClassifier(), linear_model.SoftmaxRegression())
    ]
    assert scores[0] > scores[1] + 0.05


@pytest.mark.parametrize("name", ["Stream", "KernelClassifier", "ActivePool"])
def test_the_public_classes_have_examples_that_run(name):
    public = getattr(stream_al, name)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {name: public}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried
    assert not failed


def test_weights_by_class_get_a_warning_unless_the_order_of_the_classes_is_fixed():
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight={0: 1, 1: 1000}))
    with pytest.warns(UserWarning, match="logisticregression__class_weight may reach the wrong classes"):
        Stream(learner=model)
    with warnings.catch_warnings(action="error"):
        Stream(learner=LogisticRegression(class_weight="balanced"))
        stream = Stream(learner=model, classes=["ok", "defect"], budget="100%", selector="random")
    for number, noise in enumerate(np.random.default_rng(0).normal(size=30)):
        stream.label(stream.row({"a": noise})[0].id, "ok" if number % 2 else "defect")
    assert stream.predict({"a": 0}).probabilities["defect"] > 0.9
