import json
import shlex
from dataclasses import astuple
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


def test_place_and_cause_are_scored_apart():
    assert astuple(Score.of("Wash / pump", "fill", "wash / jam")) == (0, 1, 0, 0)
    assert astuple(Score.of(None, "wash", "wash / jam")) == (0, 0, 0, 1)
    assert astuple(Score.of("wash / jam", "wash", "wash")) == (0, 1, 1, 1)


def test_a_replay_counts_each_stop_once(plant, tmp_path, capsys):
    report = json.loads(replayed(capsys, plant, *FLAGS, "--json", "--verdicts", tmp_path / "verdicts"))
    verdicts = map(json.loads, (tmp_path / "verdicts").read_text().splitlines())
    places = [
        row["label"].split(" / ")[0]
        for row in map(json.loads, plant.read_text().splitlines())
        if "label" in row
    ]
    free = fmean(verdict["baseline"] == place for verdict, place in zip(verdicts, places, strict=True))
    measured = report["measured"]
    assert (measured["cause"], measured["baseline_place"]) == pytest.approx((report["accuracy"], free))
    assert measured["place"] > measured["cause"] > measured["baseline_cause"] == 0
    assert report["comparison"]["cause"] == report["estimate"]


def test_a_replay_prints_what_the_answers_bought_for_lines_only(plant, tmp_path, capsys):
    text = replayed(capsys, plant, *FLAGS)
    assert (text.count("the guess without labels"), text.count("estimated ")) == (2, 2)
    assert "estimated " not in replayed(capsys, plant, *FLAGS, "--budget", "0%", "--warm-up", 0)
    assert "without labels" not in replayed(capsys, write_table(tmp_path / "rows.csv", blobs(20)))
