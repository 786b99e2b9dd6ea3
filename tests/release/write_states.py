"""Writes a release's saved states into a folder, with what each holds and the events that come next."""

import gzip
import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from stream_al import LabelRequest, Stream, Verdict

MACHINES = ["depal", "unpack", "sort", "wash", "inspect", "fill", "label", "pack", "check", "pal"]
LINE = {"lead": "fill", "budget": "50%"}
START = datetime(2026, 3, 2, tzinfo=UTC)
# Each pair looks like one name: composed and decomposed, or without and with a zero-width space.
TWINS = {
    "fill": ("Fu\u0308ller", "F\u00fcller"),
    "wash": ("wash", "wa\u200bsh"),
    "sort": ("Pr\u00fcfer", "Pru\u0308fer"),
}


def command(*arguments):
    call = [sys.executable, "-m", "stream_al", *map(str, arguments)]
    return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows(count):
    random = np.random.default_rng(0)
    for number, kind in enumerate(random.integers(3, size=count).tolist()):
        label, (a, b) = ("fill", "wash", "sort")[kind], random.normal(3 * kind, size=2).round(3).tolist()
        features = {"a": a, "b": b if number % 9 else None, "near": label, "recipe": "AB"[number % 2]}
        time = START + timedelta(minutes=10 * number)
        yield {"id": f"r{number}", "timestamp": time.isoformat(), "features": features, "label": label}


def with_twins(events):
    def twin(name, other):
        return TWINS[name][other] if name in TWINS else name

    for number, event in enumerate(events):
        if "machine" in event:
            event = event | {"machine": twin(event["machine"], number % 7 == 0)}
        else:
            event = event | {"features": event["features"] | {"near": twin(event["label"], number % 3 == 0)}}
        yield event | {"label": twin(event.get("label"), number % 2)}


def play(stream, event):
    time = datetime.fromisoformat(event["timestamp"])
    if "machine" in event:
        return stream.report(event["machine"], event["state"], time)
    return stream.row(event["features"], id=event["id"], timestamp=time)


def through_stream(path, events, settings, rules=False):
    stream, verdicts, truths, ruled = Stream(**settings), {}, {}, {}
    cut, asked = len(events) * 4 // 5, 0

    def note(messages):
        verdicts.update({each.id: each for each in messages if isinstance(each, Verdict)})
        return messages

    for number, event in enumerate(events[:cut]):
        if event.get("label"):
            truths[datetime.fromisoformat(event["timestamp"])] = event["label"]
        for message in note(play(stream, event)):
            if isinstance(message, LabelRequest) and (asked := asked + 1) % 4 and message.timestamp in truths:
                note(stream.label(message.id, truths[message.timestamp], labeller="shift-b"))
        if rules and number % 3 == 0:
            ruled[event["id"]] = event["label"]
            note(stream.label(event["id"], event["label"], source="rule"))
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
        "next": events[cut:],
    }


def through_replay(path, events):
    cut, flags = len(events) * 4 // 5, ["--lead", "fill", "--budget", "100%", "--label-delay", "3"]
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
        "next": events[cut:],
    }


def main(folder, scratch):
    command("simulate", "--stops", 30, "--seed", 5, "--output", scratch / "line.jsonl")
    line = [json.loads(text) for text in (scratch / "line.jsonl").read_text().splitlines()]
    table, path = list(rows(100)), scratch / "state.jsonl"

    def keep(name, facts):
        assert facts["labels"], name
        assert facts["open"], name
        for suffix, data in (("state.jsonl", path.read_bytes()), ("facts.json", json.dumps(facts).encode())):
            with (folder / f"{name}.{suffix}.gz").open("xb") as file:
                file.write(gzip.compress(data, mtime=0))
        path.unlink()

    keep("line", through_stream(path, line, LINE))
    keep("line-ordered", through_stream(path, line, LINE | {"machines": MACHINES}))
    keep("line-shift", through_stream(path, line, LINE | {"machines": MACHINES, "shift": "7"}))
    keep("rows", through_stream(path, table, {"budget": "40%"}, rules=True))
    keep("rows-shift", through_stream(path, table, {"budget": "40%", "shift": "06:00,12:00,22:00"}))
    keep(
        "twins-line",
        through_stream(
            path, list(with_twins(line)), {"lead": TWINS["fill"][0], "budget": "100%", "warm_up": 99}
        ),
    )
    keep("twins-rows", through_stream(path, list(with_twins(table)), {"budget": "70%"}, rules=True))
    keep("replay", through_replay(path, line))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
