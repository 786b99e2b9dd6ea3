"""Writes a release's saved states into a folder, with what each holds and the events that come next."""

import gzip
import json
import shlex
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from stream_al import LabelRequest, Prediction, Stream, Verdict

START = datetime(2026, 3, 2, tzinfo=UTC)
CENTRES = {"fill": 0, "wash": 4, "sort": 8}


def command(*arguments):
    call = [sys.executable, "-m", "stream_al", *map(str, arguments)]
    done = subprocess.run(call, check=True, capture_output=True, text=True)
    return done.stdout or done.stderr


def rows(labels):
    random = np.random.default_rng(0)
    for number, label in enumerate(labels):
        a, b = random.normal(CENTRES[label], size=2).round(3).tolist()
        features = {"a": a, "b": b if number % 9 else None, "recipe": "AB"[number % 2]}
        time = START + timedelta(minutes=10 * number)
        yield {"id": f"r{number}", "timestamp": time.isoformat(), "features": features, "label": label}


def play(stream, event):
    time = datetime.fromisoformat(event["timestamp"])
    if "machine" in event:
        evidence = {key: event.get(key) for key in ("code", "product", "speed")}
        return stream.report(event["machine"], event.get("state"), time, **evidence)
    return stream.row(event["features"], id=event["id"], timestamp=time)


def last_stop(events):
    """Where to cut a line's log so that a stop has begun, but is not yet decided."""
    return [number for number, event in enumerate(events) if event.get("label")][-4] + 1


def through_stream(path, events, settings, *, rules=False, rename=None, probes=()):
    """Every fourth request stays unanswered, and with `rules` every third case gets a rule's label."""
    stream, verdicts, truths, ruled = Stream(**settings), {}, {}, {}
    cut, asked = last_stop(events) if "lead" in settings else len(events) * 4 // 5, 0

    def note(messages):
        verdicts.update({each.id: each for each in messages if isinstance(each, Verdict)})
        return messages

    for event in events[:cut]:
        if event.get("label"):
            truths[datetime.fromisoformat(event["timestamp"])] = event["label"]
        for message in note(play(stream, event)):
            if not (truth := truths.get(message.timestamp)):
                continue
            if isinstance(message, LabelRequest) and (asked := asked + 1) % 4:
                note(stream.label(message.id, truth, labeller="shift-b"))
            if isinstance(message, Prediction) and rules and len(verdicts) % 3 == 0:
                ruled[message.id] = truth
                note(stream.label(message.id, truth, source="rule"))
    if rename:
        note(stream.rename(*rename))
    stream.save(path)
    status = stream.status()
    return {
        "settings": settings,
        "cases": status.cases,
        "requests": status.requests,
        "labels": {id_: each.label for id_, each in verdicts.items() if each.source == "human"},
        "labeller": "shift-b",
        "rule_labels": ruled,
        "open": [id_ for id_, each in verdicts.items() if each.request == "open"],
        "expired": [id_ for id_, each in verdicts.items() if each.request == "expired"],
        "renamed": status.renamed,
        "ended": {
            id_: {
                "label": each.label,
                "duration_seconds": each.duration_seconds,
                "product": each.product,
                "query_probability": each.query_probability,
                "parts": [[part.label, part.seconds] for part in each.parts or ()],
            }
            for id_, each in verdicts.items()
            if each.duration_seconds
        },
        "undecided": events[cut - 1]["timestamp"] if "lead" in settings else None,
        "probes": [[features, stream.predict(features).label] for features in probes],
        "next": events[cut:],
    }


def through_replay(path, events):
    cut, flags = last_stop(events), ["--lead", "fill", "--budget", "100%", "--label-delay", "3"]
    log, predictions = path.with_name("log.jsonl"), path.with_name("predictions.jsonl")
    log.write_text("".join(json.dumps(event) + "\n" for event in events[:cut]))
    report = json.loads(
        command("replay", log, *flags, "--state", path.parent, "--json", "--predictions", predictions)
    )
    truths = {
        datetime.fromisoformat(event["timestamp"]): event["label"] for event in events if event.get("label")
    }
    asked = [case for case in map(json.loads, predictions.read_text().splitlines()) if case["asked"]]
    answered, waiting = asked[: report["labels"]], asked[report["labels"] :]
    return {
        "settings": {"name": events[0]["stream"], "lead": "fill", "budget": "100%"},
        "flags": flags,
        "cases": report["cases"],
        "requests": report["requests"],
        "labels": {case["id"]: truths[datetime.fromisoformat(case["timestamp"])] for case in answered},
        "labeller": None,
        "rule_labels": {},
        "open": [case["id"] for case in waiting],
        "expired": [],
        "stops": path.with_name("stops.jsonl").read_text(),
        "next": events[cut:],
    }


def main(folder, scratch):
    log, path = scratch / "plant.jsonl", scratch / "state.jsonl"
    flags = shlex.split(command("simulate", "--plant", "--stops", 30, "--seed", 6, "--output", log))
    flow = [flags[number + 1] for number, flag in enumerate(flags) if flag == "--flow"]
    assert "|" in "".join(flow), "the layout has no twins"
    plant = [json.loads(text) for text in log.read_text().splitlines()]
    line = {"lead": "fill", "budget": "50%"}

    random = np.random.default_rng(0)
    mixed = list(rows(random.choice(list(CENTRES), 100).tolist()))
    rare = list(rows(random.choice(list(CENTRES), 200, p=[0.47, 0.47, 0.06]).tolist()))
    lasting = list(rows(np.repeat(["fill", "wash", "sort"] * 3, 30).tolist()[:250]))
    centres = [{"a": centre, "b": centre} for centre in CENTRES.values()]

    def keep(name, facts):
        assert facts["labels"], name
        assert facts["open"], name
        for suffix, data in (("state.jsonl", path.read_bytes()), ("facts.json", json.dumps(facts).encode())):
            with (folder / f"{name}.{suffix}.gz").open("xb") as file:
                file.write(gzip.compress(data, mtime=0))
        path.unlink()
        return facts

    cause = next(event["label"] for event in plant if event.get("label"))
    rename = cause, f"{cause} (renamed)"
    facts = keep("line-layout", through_stream(path, plant, line | {"flow": flow}, rename=rename))
    assert any(stop["parts"] for stop in facts["ended"].values()), "no stop has parts"
    keep("line-rules", through_stream(path, plant, line, rules=True))
    keep("line-shift", through_stream(path, plant, line | {"flow": flow, "shift": "7"}))
    keep("rows-rules", through_stream(path, mixed, {"budget": "40%"}, rules=True, probes=centres))
    keep(
        "rows-shift",
        through_stream(path, mixed, {"budget": "40%", "shift": "06:00,12:00,22:00"}, probes=centres),
    )
    keep("rows-costs", through_stream(path, rare, {"budget": "30%", "costs": {"sort": 20}}, probes=centres))
    # A row without numbers can be told only by the state that the stream is in.
    keep("rows-lasting", through_stream(path, lasting, {"budget": "30%"}, probes=[{"recipe": "A"}]))
    keep("replay", through_replay(path, plant))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
