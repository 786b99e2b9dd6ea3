import json
import shlex
from dataclasses import astuple
from random import Random
from statistics import fmean

import pytest

from stream_al.cli import main
from stream_al.offline.replay.scores import Score
from stream_al.offline.simulation import LineSettings
from tests.samples import blobs, write_table

FLAGS = shlex.split(LineSettings(plant=True).flags)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    path = tmp_path_factory.mktemp("plant") / "plant.jsonl"
    assert main(["simulate", "--plant", "--stops", "80", "--output", str(path)]) == 0
    return path


def replayed(capsys, *arguments):
    capsys.readouterr()
    assert main(["replay", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def records(path):
    return map(json.loads, path.read_text().splitlines())


def test_place_and_cause_are_scored_apart():
    assert astuple(Score.of("Wash / pump", "fill", "wash / jam")) == (0, 1, 0, 0)
    assert astuple(Score.of(None, "wash", "wash / jam")) == (0, 0, 0, 1)
    assert astuple(Score.of("wash / jam", "wash", "wash")) == (0, 1, 1, 1)


def test_a_replay_counts_each_stop_once(plant, tmp_path, capsys):
    files = "--verdicts", tmp_path / "verdicts", "--predictions", tmp_path / "predictions"
    report = json.loads(replayed(capsys, plant, *FLAGS, "--json", *files))
    truths = [row["label"] for row in records(plant) if "label" in row]
    stops = list(zip(records(tmp_path / "verdicts"), records(tmp_path / "predictions"), truths, strict=True))
    free = fmean(verdict["baseline"] == truth.split(" / ")[0] for verdict, _, truth in stops)
    judged = fmean(verdict["suggestion"] == truth for verdict, _, truth in stops)
    first = fmean(prediction["label"] == truth for _, prediction, truth in stops)
    assert report["accuracy"] == pytest.approx(first)
    measured = report["measured"]
    assert (measured["cause"], measured["baseline_place"]) == pytest.approx((judged, free))
    assert measured["place"] > measured["cause"] > measured["baseline_cause"] == 0
    assert report["comparison"]["cause"] == report["estimate"]


def test_a_replay_prints_what_the_answers_bought_for_lines_only(plant, tmp_path, capsys):
    text = replayed(capsys, plant, *FLAGS)
    assert (text.count("the guess without labels"), text.count("estimated ")) == (2, 2)
    assert "estimated " not in replayed(capsys, plant, *FLAGS, "--budget", "0%", "--warm-up", 0)
    assert "without labels" not in replayed(capsys, write_table(tmp_path / "rows.csv", blobs(20)))


def test_the_figures_beside_the_estimates_count_the_judgement_at_a_stops_end(tmp_path, capsys):
    random, rows = Random(0), ["timestamp,machine,state,label", "1772431200,fill,productive,"]
    for start in range(1772432000, 1772432000 + 80 * 1000, 1000):
        reason, seconds = random.choice([("jam", 90), ("film", 600)])  # Only the length tells them apart.
        rows += f"{start},fill,failure,fill / {reason}", f"{start + 70},wash,tailback,"
        rows += f"{start + seconds},fill,productive,", f"{start + seconds + 5},wash,productive,"
    (path := tmp_path / "line.csv").write_text("\n".join(rows))
    flags = path, "--lead", "fill", "--budget", "50%"
    report = json.loads(replayed(capsys, *flags, "--json"))
    judged, estimate = report["measured"]["cause"], report["estimate"]
    assert report["accuracy"] + 0.1 < estimate["low"] <= judged <= estimate["high"]
    assert sum(each["recall"] * each["cases"] for each in report["per_class"]) == pytest.approx(judged * 80)
    figures = dict(line.split()[:2] for line in replayed(capsys, *flags).splitlines())
    assert figures["judged"] == figures["cause"] == f"{judged:.1%}"
