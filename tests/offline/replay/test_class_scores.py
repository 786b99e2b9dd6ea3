import json

import pytest

from stream_al import Estimate, Stream
from stream_al.cli import main
from stream_al.metrics import Metrics
from stream_al.offline.replay.class_scores import pool
from tests.samples import blobs, write_table


def test_replay_counts_and_estimates_each_class_and_the_cost(tmp_path, capsys):
    rows, predictions = blobs(300), tmp_path / "p.jsonl"
    command = ["replay", str(write_table(tmp_path / "t.csv", rows)), "--cost", "PAL=20", "--cost", "fill=2"]
    assert main([*command, "--json", "--predictions", str(predictions)]) == 0
    report = json.loads(capsys.readouterr().out)
    guesses = [(json.loads(line)["label"] or "").lower() for line in predictions.read_text().splitlines()]
    pairs = [(guess, truth) for guess, (_, truth) in zip(guesses, rows, strict=True)]
    assert report["cost"] == sum({"pal": 20, "fill": 2, "wash": 1}[t] for guess, t in pairs if guess != t)
    [pal] = [each for each in report["per_class"] if each["label"] == "pal"]
    assert pal["recall"] == pairs.count(("pal", "pal")) / pal["cases"]
    assert pal["precision"] == pairs.count(("pal", "pal")) / guesses.count("pal")
    assert pal["estimated_recall"]["low"] <= pal["recall"] <= pal["estimated_recall"]["high"]
    assert main(command) == 0
    assert f"{pal['recall']:.1%} ({pal['estimated_recall']['low']:.0%} to" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "words"), [("100%", "(exact: every"), ("0% --warm-up 0", "estimate  unknown")]
)
def test_replay_explains_an_estimate_without_an_interval(flags, words, tmp_path, capsys):
    assert main(["replay", str(write_table(tmp_path / "t.csv", blobs(20))), "--budget", *flags.split()]) == 0
    assert words in capsys.readouterr().out


def test_many_streams_that_nothing_is_known_of_give_no_narrow_interval():
    unknown, known = Estimate(accuracy=0.5, low=0, high=1), Estimate(accuracy=0.8, low=0.7, high=0.9)
    assert pool([(100, unknown)] * 4) == unknown
    assert pool([(100, known)] * 4).low == pytest.approx(0.75)


def test_the_metrics_show_a_class_until_it_is_gone():
    stream, metrics = Stream("s"), Metrics()
    for truth in ("ok", "ok", "typo"):
        stream.label(case := stream.row({"x": 1})[0].id, truth)

    def shown(name, label):
        metrics.show(stream.status(), {})
        return metrics.registry.get_sample_value(
            f"stream_al_estimated_{name}", {"stream": "s", "class": label}
        )

    assert [shown("recall", "ok"), shown("precision_low", "ok"), shown("recall_high", "typo")] == [
        0.5,
        0.5,
        0,
    ]
    stream.label(case, "ok")
    assert shown("recall_high", "typo") is None
