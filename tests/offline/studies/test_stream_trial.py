import json
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest

from stream_al.cli import main
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.inputs import InputSettings, read_file
from stream_al.learners import make_learner
from stream_al.messages import Verdict
from stream_al.offline.replay.replay import replay
from stream_al.offline.simulation import LEAD, MACHINES
from stream_al.offline.simulation.plant.brewery import BREWERY
from stream_al.offline.studies.case_reader import CaseReader
from stream_al.offline.studies.dataset import Dataset, load
from stream_al.offline.studies.engine_run import EngineRun
from stream_al.offline.studies.plan import PlanSettings, shift_trial
from stream_al.offline.studies.stream_trial import StreamProtocol, stream_trial
from tests.offline.studies.tables import result
from tests.samples import blobs, write_table

KERNEL = partial(make_learner, "kernel", capacity=500)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    assert main(["simulate", "--stops", "150", "--seed", "5", "--output", str(folder / "line.csv")]) == 0
    assert main(["simulate", "--plant", "--stops", "120", "--output", str(folder / "plant.csv")]) == 0
    write_table(folder / "rows.csv", blobs(300))
    return folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rows.csv", {}),
        ("rows.csv", {"shift": 40}),
        ("line.csv", {"lead": LEAD}),
        ("line.csv", {"lead": LEAD, "machines": MACHINES}),
        ("line.csv", {"lead": LEAD, "machines": MACHINES, "shift": 40}),
        ("plant.csv", {"lead": LEAD}),
        ("plant.csv", {"lead": LEAD, "flow": BREWERY.flow}),
        ("plant.csv", {"lead": LEAD, "flow": BREWERY.flow, "ask_above": "5m"}),
        ("plant.csv", {"lead": LEAD, "flow": BREWERY.flow, "shift": 40}),
    ],
)
def test_a_study_and_a_replay_make_the_same_decisions(files, name, options):
    settings, replayed = StreamSettings(budget="10%", seed=3, **options), []
    entries = list(read_file(files / name, InputSettings(), lambda _: settings.timezone))
    report = replay(entries, lambda _: settings, on_prediction=lambda each, _: replayed.append(each))
    run = EngineRun(load(entries, lambda _: settings), settings, KERNEL)
    assert list(run.play())[-1] == report.cases > 100
    if "ask_above" in options:  # A replay learns a long stop's answer before it knows the stop's end.
        for one, other in zip(run.predictions, replayed, strict=True):
            assert one.probabilities[one.label] == pytest.approx(other.probabilities[one.label], abs=0.02)
            one.probabilities = other.probabilities
    assert run.predictions == replayed
    assert run.labels == report.labels > 15


def test_a_long_stop_has_the_same_chance_whether_its_end_is_known_or_not(files):
    """A replay decides about it while it lasts. A study is given its end at once."""
    settings = StreamSettings(lead=LEAD, flow=BREWERY.flow, budget="10%", ask_above="2m", expiry="30d")
    entries = list(read_file(files / "plant.csv", InputSettings(), lambda _: settings.timezone))
    data = load(entries, lambda _: settings)

    def chances(inputs):
        engine = new_engine(data.stream, settings, explain=False, persistent=False)
        outputs = chain(*engine.observe(inputs))
        return {out.id: out.query_probability for out in outputs if isinstance(out, Verdict)}

    read_once = [item for case in data.cases for item in (case, *data.ends.get(case.id, ()))]
    assert chances(read_once) == chances([entry.event for entry in entries])


def test_the_first_repeat_of_compare_is_the_replay(files, capsys):
    flags = (files / "line.csv", "--lead", LEAD, "--machines", ",".join(MACHINES), "--budget", "5%")
    assert main(["replay", *map(str, flags), "--json"]) == 0
    replayed = json.loads(capsys.readouterr().out)
    compared = result(capsys, "compare", *flags, "--mode", "stream", "--strategies", "auto", "--repeats", 1)
    auto = compared["strategies"]["auto"]
    assert (auto["mean"][-1], auto["labels"][-1]) == pytest.approx((replayed["accuracy"], replayed["labels"]))


@pytest.mark.parametrize("name", ["entropy", "pal", "chunk:entropy"])
def test_classes_that_no_label_has_named_change_nothing(name):
    features = np.random.default_rng(0).normal(size=(120, 2))
    two = Dataset.of(features, features[:, 0] > 0)
    nine = replace(two, labels=8 - 5 * two.labels, class_names=list("abcdefghi"))
    protocol = StreamProtocol(cases=120, chunk=20, settings=StreamSettings(budget="30%", warm_up=0))
    one, other = (stream_trial(data, protocol, KERNEL, name, 0) for data in (two, nine))
    assert np.array_equal(one, other)
    assert one.accuracy[-1] > 0.6


@pytest.mark.parametrize(("size", "count"), [(3, 1), (7, 2), (10, 3), (10, 10), (49, 1)])
def test_a_plan_buys_exactly_the_labels_that_it_prices(size, count):
    learners = []

    def make(seed):
        learners.append(make_learner("sklearn:GaussianNB", capacity=500, seed=seed))
        return learners[-1]

    features = np.random.default_rng(0).normal(size=(330, 2))
    study = PlanSettings(shift_size=size, shifts=6, strategy="random", test_size=20)
    curve = shift_trial(Dataset.of(features, features[:, 0] > 0), study, StreamSettings(), make, count, 0)
    assert (len(curve.accuracy), len(learners[0].examples)) == (6, size + 5 * count)


def test_a_general_learner_sees_codes_and_silent_places(files):
    settings = StreamSettings(lead=LEAD, flow=BREWERY.flow)
    entries = read_file(files / "plant.csv", InputSettings(), lambda _: settings.timezone)
    reader = CaseReader("line", settings)
    for entry in entries:
        reader.take(entry)
    rows = [reader.features(each.case) for each in reader.finish()]
    assert {"belt 1.blame", "hour", "gap", "fill.restart"} <= rows[-1].keys()
    assert any(str(row["code"]).startswith("fill: ") for row in rows)
    assert all(row["length"] for row in rows[:-1])
