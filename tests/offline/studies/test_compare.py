import json
from functools import partial

import numpy as np
import pytest

from benchmarks.reproduce.toys import circle
from stream_al.cli import main
from stream_al.config import StreamSettings
from stream_al.learners import make_learner
from stream_al.offline.studies.compare import CompareSettings, compare
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.pool_trial import PoolProtocol, pool_trial
from stream_al.offline.studies.stream_trial import StreamProtocol, stream_trial
from tests.offline.studies.tables import iris_file, output, result
from tests.tools import stream_al

BAYES = partial(make_learner, "sklearn:GaussianNB", capacity=500)
CIRCLE = Dataset.of(*circle(400, "uniform", np.random.default_rng(0)))
QUICK = ("--repeats", 2, "--labels", 6)


@pytest.fixture
def iris(tmp_path):
    return iris_file(tmp_path / "iris.csv")


def test_a_split_shares_no_case_and_starts_with_each_class():
    data = Dataset.of(np.arange(100.0)[:, None], [0] * 98 + [1, 2])
    pool, test = PoolProtocol(pool=20, test=50, start=3, questions=5).split(data, seed=1)
    assert sorted(pool.labels[:3]) == [0, 1, 2]
    assert len({*pool.rows.features[:, 0], *test.rows.features[:, 0]}) == 70


@pytest.mark.parametrize("batch", [1, 4])
def test_strategies_agree_at_the_start_and_on_an_exhausted_pool(batch):
    protocol = PoolProtocol(pool=20, test=200, start=5, questions=15, batch=batch)
    learner = partial(make_learner, "sklearn:SVC", capacity=100)
    one, other = (pool_trial(CIRCLE, protocol, learner, name, 3) for name in ("random", "margin"))
    assert one.labels.tolist() == [*range(5, 20, batch), 20]
    assert one.accuracy[[0, -1]] == pytest.approx(other.accuracy[[0, -1]], abs=0.02)
    assert (one.accuracy != other.accuracy).any()


def test_a_stopping_rule_ends_the_spending_but_not_the_curve():
    protocol = PoolProtocol(pool=20, test=50, start=2, questions=4)
    curve = pool_trial(CIRCLE, protocol, BAYES, "transductive-gain(label_cost=99)", 0)
    assert (curve.steps.tolist(), curve.labels.tolist()) == ([2, 3, 4, 5, 6], [2] * 5)


def test_margin_beats_random_on_a_circle():
    study = CompareSettings(strategies="random,margin", repeats=6, labels=40, batch=2, jobs=1)
    margin = compare(CIRCLE, study, StreamSettings()).strategies["margin"]
    assert margin.aulc > 0.01
    assert margin.dur < 1


def test_chunks_get_exactly_their_share():
    protocol = StreamProtocol(cases=250, chunk=50, settings=StreamSettings(budget="10%", warm_up=0))
    curve = stream_trial(CIRCLE, protocol, BAYES, "margin", 0)
    assert curve.labels[curve.steps % 50 == 0].tolist() == [5, 10, 15, 20, 25]


@pytest.mark.parametrize("name", ["auto", "chunk:random"])
def test_a_stream_predicts_before_it_learns(name):
    noise = Dataset.of(CIRCLE.rows.features, np.random.default_rng(1).integers(4, size=400))
    memoriser = partial(make_learner, "sklearn:KNeighborsClassifier(n_neighbors=1)", capacity=500)
    protocol = StreamProtocol(cases=80, chunk=10, settings=StreamSettings(budget="100%"))
    curve = stream_trial(noise, protocol, memoriser, name, 0)
    assert curve.labels[-1] == 80
    assert curve.accuracy[-1] < 0.45


def test_the_json_is_the_same_on_any_number_of_cores(iris, capsys):
    arguments = ("compare", iris, "--strategies", "random,deal(gamma=0.2,reset=5):random+entropy", *QUICK)
    alone = result(capsys, *arguments)
    assert json.loads(stream_al(*arguments, "--json", "--jobs", 2).stdout) == alone
    assert result(capsys, *arguments, "--seed", 1)["strategies"] != alone["strategies"]
    baseline, other = alone["strategies"].values()
    assert (baseline["aulc"], baseline["dur"], baseline["p_value"]) == (0, 1, 1)
    assert other["aulc"] == pytest.approx(other["area"] - baseline["area"])


def test_a_stream_study_keeps_the_budget(iris, capsys):
    names = ("--strategies", "random,uncertainty,pal,margin", "--chunk", 10)
    found = result(capsys, "compare", iris, "--mode", "stream", "--budget", "10%", "--repeats", 1, *names)
    assert all(15 < its["labels"][-1] <= 25 and its["mean"][-1] > 0.7 for its in found["strategies"].values())


def test_the_table_and_the_report_keep_text_as_text(tmp_path, capsys):
    table, report = iris_file(tmp_path / "<b>$x & [red].csv"), tmp_path / "report.html"
    text = output(capsys, "compare", table, "--strategies", "random,margin", *QUICK, "--report", report)
    page = report.read_text()
    row = next(line for line in text.splitlines() if line.startswith("margin "))
    assert all(word in page for word in row.split())
    assert "&lt;b&gt;$x &amp; [red].csv" in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 2


def test_a_state_log_is_studied_by_its_stops(tmp_path, capsys):
    log = tmp_path / "line.csv"
    assert main(["simulate", "--stops", "60", "--output", str(log)]) == 0
    assert "--lead" in output(capsys, "compare", log, status=2)
    found = result(capsys, "compare", log, "--lead", "fill", "--strategies", "random", *QUICK)
    assert found["cases"] == 60
    assert found["strategies"]["random"]["mean"][-1] > 0.6


def test_gaps_text_and_other_streams_do_no_harm(tmp_path, capsys, caplog):
    rows = [
        f"oven,{'' if n % 5 == 0 else n},{'AB'[n % 2]},{['ok', 'Bad', 'OK', 'bad '][n % 4]}"
        for n in range(30)
    ]
    table = tmp_path / "mixed.csv"
    table.write_text("\n".join(["stream,size,recipe,label", "kiln,1,A,ok", "oven,1,A,", *rows]))
    found = result(capsys, "compare", table, "--strategies", "margin", *QUICK)
    assert (found["cases"], found["protocol"]["start_labels"]) == (30, 2)
    assert found["strategies"]["margin"]["mean"][-1] > 0.9
    assert "studying 'oven'" in caplog.text
    assert "the file has 1" in output(capsys, "compare", table, "--of-stream", "kiln", status=2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--strategies", "random,best"], "unknown strategy 'best'"),
        (["--strategies", "random,random"], "each once"),
        (["--strategies", "best", "--mode", "stream"], "or use a selector"),
        (["--repeats", "0"], "--repeats"),
        (["--budget", "5%"], "--budget needs --mode stream"),
        (["--mode", "stream", "--budget", "5/h"], "as a share"),
        (["--start-labels", "100"], "nothing to ask for"),
        (["--learner", "deep"], "unknown learner"),
        (["--report", "no/such/folder.html"], "a folder that exists"),
    ],
)
def test_wrong_flags_are_explained(iris, capsys, flags, message):
    assert message in output(capsys, "compare", iris, *flags, status=2)


def test_the_report_cannot_overwrite_the_recording(iris, capsys):
    assert "overwrite" in output(capsys, "compare", iris, "--report", iris, status=2)


def test_one_class_is_refused(tmp_path, capsys):
    (table := tmp_path / "same.csv").write_text("a,label\n" + "1,ok\n" * 12)
    assert "every label is 'ok'" in output(capsys, "compare", table, status=2)
