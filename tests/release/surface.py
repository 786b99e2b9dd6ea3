"""What the present code offers, as plain facts: one for each thing, so that an addition changes no other.

Everything is asked as a user would ask it, so the internals can move. README.md says how to pin a release.
"""

import dataclasses
import inspect
import io
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest.mock import patch

import httpx
import numpy as np
import yaml
from confluent_kafka import Consumer, Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

import stream_al

ROOT = Path(stream_al.__file__).parents[1]
DATA_KEYS = {"probabilities", "features", "budget_use"}  # Their keys are the user's own.
START = datetime(2026, 3, 2, tzinfo=UTC)


def commands():
    for command, text in _helps():
        yield command
        for entry in re.split(r"\n(?=  \S|\S)", text):
            if not (found := re.match(r"  (-\S.*?|[A-Z]+)(?:\s{2,}(.*))?$", entry.rstrip(), re.S)):
                continue
            if found[1] in ("COMMAND", "ACTION"):
                continue
            flags = re.findall(r"(?:^|, )(-[\w-]+|[A-Z]+$)", found[1])
            value = re.fullmatch(r".*[^,] ([^-]\S*)", found[1])
            name = f"{command} {flags[0]}"
            yield from (f"{command} {flag}" + (" VALUE" if value else "") for flag in flags)
            if value and "|" in value[1]:
                yield from (f"{name} takes {choice}" for choice in value[1].split("|"))
            if default := re.search(r"\(default: (.*?)\)", found[2] or ""):
                yield f"{name} defaults to {default[1]}"


def settings():
    """The variables that each command looks up, and those of their names that a config file may hold."""
    asked = set()

    class Environment(dict):
        def get(self, name, default=None):
            asked.add(name)
            return super().get(name, default)

    # With these, a command stops once it has read its settings.
    unusable = Environment(os.environ | {f"STREAM_AL_{name}": "x" for name in ("PORT", "PARTITIONS", "SEED")})
    needs = {"state": ["list"], "demo": [], "run": [], "console": [], "simulate": []}

    def refusal(call, key, table=""):
        Path("c.toml").write_text(f"{table}\n{key} = []")
        return _call(*call, "--config", "c.toml")[2].strip()

    def known(call, key, table=""):
        return not refusal(call, key, table).startswith(refusal(call, "qqq", table).replace("qqq", key))

    with _scratch(), patch("os.environ", unusable):
        shared = set()
        for command in ("run", "console", "demo", "state", "simulate", "replay", "check", *STUDIES):
            call = [command, *needs.get(command, ["missing.csv"])]
            asked.clear()
            _call(*call)
            names = {name for name in asked if name.startswith("STREAM_AL_")}
            yield from (f"{command}: {name}" for name in names)
            keys = {name.removeprefix("STREAM_AL_").lower() for name in names}
            if command == "run":
                shared = keys
                yield from (f"config: {key}" for key in keys if known(call, key))
                yield from (f"config: streams.*.{key}" for key in keys if known(call, key, "[streams.a]"))
            else:
                yield from (f"config of {command}: {key}" for key in keys - shared if known(call, key))


def sources():
    """No command lists these keys, so their model is found by its shape among those that `check` loads."""
    _call("check", "--help")
    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()

    def walk(kind, path):
        if get_origin(kind) is Literal:
            yield from (f"{path} takes {choice}" for choice in get_args(kind))
        elif isinstance(kind, type) and issubclass(kind, BaseModel):
            for name, field in kind.model_fields.items():
                yield (key := f"{path}.{name}".lstrip("."))
                if field.default and isinstance(field.default, str | tuple):
                    yield f"{key} defaults to {json.dumps(field.default)}"
                yield from walk(field.annotation, key)
        else:
            for part in get_args(kind):
                yield from walk(part, path)

    for model in models[1:]:
        if model.__module__.startswith("stream_al.") and "sources" in model.model_fields:
            yield from walk(model, "")


def names():
    """Read from the refusal of a name that does not exist."""

    def offered(*flags, after="choose from"):
        return re.findall(r"[\w:-]+", _call(*flags)[2].partition(after)[2])

    replay = ("replay", "missing.csv")
    yield from (f"selector {name}" for name in offered(*replay, "--selector", "qqq"))
    yield from (f"learner {name}" for name in offered(*replay, "--learner", "qqq"))
    yield from (f"clean method {name}" for name in offered("clean", "missing.csv", "--method", "qqq"))
    triggers = offered(*replay, "--teach", "qqq", after="should be")
    yield from (f"teaching trigger {name}" for name in triggers if name != "or")
    shift = (*replay, "--shift", "10", "--shift-strategy")
    for name in offered(*shift, "qqq"):
        yield f"pool strategy {name}"
        options = offered(*shift, f"{name}(qqq=1)", after="it has")
        yield from (f"pool strategy {name}({option})" for option in options if option != "none")


def helm():
    chart = ROOT / "helm/stream-al"
    yield from _keys(yaml.safe_load((chart / "values.yaml").read_text()), "values.yaml: ")
    yield from _schema(json.loads((chart / "values.schema.json").read_text()), "schema: ")


def messages():
    for path in (ROOT / "docs/schemas").glob("*.json"):
        yield from _schema(json.loads(path.read_text()), f"{path.stem}: ")
    # The schemas leave a request's context open.
    rows = stream_al.Stream(budget="100%", warm_up=99)
    line = stream_al.Stream(lead="fill", machines=["wash", "fill"])
    sent = []
    for number, (features, label) in enumerate([*_rows(40), ({"a": 99, "b": 99}, "x")]):
        sent += rows.row(features, id=str(number))
        rows.label(str(number), label)
    for report in _reports():
        sent += line.report(*report)
    for message in sent:
        if isinstance(message, stream_al.LabelRequest):
            yield from _keys(message.context, "label-requests: context.")


STUDIES = {
    "compare": ["--repeats", "2", "--jobs", "1", "--labels", "3", "--strategies", "random,entropy"],
    "plan": ["--repeats", "2", "--jobs", "1", "--shifts", "2", "--shift-size", "2"],
    "clean": ["--method", "nnc", "--changes", "changes.csv"],
}


def outputs():
    streaming = ["--mode", "stream", "--repeats", "2", "--jobs", "1", "--strategies", "random,auto"]
    with _scratch():
        lines = [f"{row['a']},{row['b']},{label}" for row, label in _rows(60)]
        Path("rows.csv").write_text("\n".join(["a,b,label", *lines, "0,0,y"]))
        runs = [("replay", ["--predictions", "p.jsonl"]), ("compare", streaming), *STUDIES.items()]
        for command, flags in runs:
            report = json.loads(output(command, "rows.csv", "--json", *flags))
            yield from _keys(report, f"{command} --json: ")
        yield from _keys(json.loads(_first_line("p.jsonl")), "replay --predictions: ")
        yield from _columns(_first_line("changes.csv"), "clean --changes")
        for name in ("line.csv", "line.jsonl"):
            output("simulate", "--stops", "2", "--output", name)
        yield from _columns(_first_line("line.csv"), "simulate --output CSV")
        events = [json.loads(line) for line in Path("line.jsonl").read_text().splitlines()]
        yield from _keys(events, "simulate --output JSONL: ")


def python():
    for name in stream_al.__all__:
        yield name
        thing = getattr(stream_al, name)
        if not isinstance(thing, type):
            yield from _parameters(thing, name) if callable(thing) else ()
        elif issubclass(thing, Exception):
            yield f"{name} is an Exception"
        else:
            yield from _parameters(thing, name)
            if dataclasses.is_dataclass(thing):
                yield from (f"{name}.{field.name} is a field" for field in dataclasses.fields(thing))
            for member, value in inspect.getmembers(thing):
                if not member.startswith("_"):
                    yield f"{name}.{member}"
                    yield from _parameters(value, f"{name}.{member}") if callable(value) else ()


def demo():
    with _serving("demo", "--no-oracle", "--speed", "20000", "--expiry", "300d") as http:
        case = _eventually(lambda: http.get("/api/requests").json())[0]
        case = {"stream": case["stream"], "id": case["id"]}
        yield from _keys(http.get("/api/case", params=case).json(), "GET /api/case 200: ")
        answer = http.post("/api/labels", json=case | {"label": "wash"})
        yield from _keys(answer.json(), f"POST /api/labels {answer.status_code}: ")
        missing = http.get("/api/case", params=case | {"id": "qqq"})
        yield from _keys(missing.json(), f"GET /api/case {missing.status_code}: ")
        yield from _columns(http.get("/api/export.csv").text.splitlines()[0], "GET /api/export.csv")
        yield from _routes(http)
        yield from _metrics(http)
        api = http.get("/api/openapi.json").json()
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} ?{parameter['name']}" for parameter in operation.get("parameters", ()))
            bodies = {code: body for code, body in operation["responses"].items() if code < "300"}
            for part, body in (bodies | {"body": operation.get("requestBody", {})}).items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                yield from _schema(schema, f"{route} {part}: ", api)


def service(broker):
    """What only shows with a broker."""
    prefix = f"release-{uuid.uuid4().hex[:8]}"
    kafka = ("--bootstrap-servers", broker, "--topic-prefix", prefix, "--partitions", "1")
    producer = Producer({"bootstrap.servers": broker})
    consumer = Consumer(
        {"bootstrap.servers": broker, "group.id": uuid.uuid4(), "auto.offset.reset": "earliest"}
    )
    facts = set()

    def send(topic, **message):
        producer.produce(f"{prefix}.{topic}", json.dumps(message, default=str), message["stream"])
        assert not producer.flush(30)

    def arrived(*wanted):
        for record in consumer.consume(100, 0.1):
            topic = record.topic().removeprefix(f"{prefix}.")
            if topic == "dead-letters":
                facts.update(f"dead-letters header {name}" for name, _ in record.headers())
            else:
                facts.update(_keys(json.loads(record.value()), f"{topic}: "))
        return facts >= set(wanted)

    with _serving("run", *kafka, "--lead", "fill") as http:
        _eventually(lambda: http.get("/readyz").is_success)
        topics = [name for name in producer.list_topics(timeout=30).topics if name.startswith(prefix)]
        yield from (f"topic {name.replace(prefix, 'PREFIX')}" for name in topics)
        # Long enough to be cut while it waits for a case that never comes.
        send("labels", stream="rows", id="qqq", label="x", note="x" * 5000)
        for machine, state, timestamp in _reports():
            send("events", stream="line", machine=machine, state=state, timestamp=timestamp)
        send("events", stream="rows", id="1", features={"a": 1})
        send("labels", stream="rows", id="1", label="x")
        read = ("predictions", "label-requests", "verdicts", "status", "dead-letters")
        consumer.assign([TopicPartition(f"{prefix}.{name}", 0, 0) for name in read])
        try:
            _eventually(
                lambda: arrived("dead-letters header reason", *(f"{name}: stream" for name in read[:-1]))
            )
        finally:
            consumer.close()
        yield from facts
        labels = _eventually(lambda: output("state", "labels", "rows", *kafka))
        yield from _keys(json.loads(labels), "state labels: ")
        yield from _keys(json.loads(output("state", "list", "--json", *kafka)), "state list --json: ")
        _eventually(lambda: "stream_al_consumer_lag{" in http.get("/metrics").text)
        yield from (f"run: {fact}" for fact in (*_routes(http), *_metrics(http)))
    with _serving("console", *kafka) as http:
        yield from (f"console: {fact}" for fact in _routes(http))
        yield from (f"console: {path}" for path in http.get("/api/openapi.json").json()["paths"])


PARTS = {
    part.__name__: part
    for part in (commands, settings, sources, names, helm, messages, outputs, python, demo)
}


def _call(*arguments):
    """The command in this process, which saves an import of numpy each time."""
    out, err = io.StringIO(), io.StringIO()
    argv = ["stream-al", *arguments]
    with patch("sys.argv", argv), patch("signal.signal"), redirect_stdout(out), redirect_stderr(err):
        try:
            runpy.run_module("stream_al", run_name="__main__")
            status = 0
        except SystemExit as end:
            status = end.code
    return status, out.getvalue(), err.getvalue()


def output(*arguments):
    status, out, err = _call(*arguments)
    assert not status, err
    return out


def _helps(*command):
    with patch.dict(os.environ, COLUMNS="10000", NO_COLOR="1"):
        text = output(*command, "--help")
    yield " ".join(["stream-al", *command]), text
    for name in re.findall(r"^    ([a-z][\w-]*)(?:  |$)", text, re.M):
        yield from _helps(*command, name)


@contextmanager
def _scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


@contextmanager
def _serving(*arguments):
    command = [sys.executable, "-m", "stream_al", *arguments, "--port", "0"]
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as file:
        process = subprocess.Popen(command, cwd=ROOT, stdout=file, stderr=file)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r'(http://127\.0\.0\.1:\d+)[\s/"]', log.read_text())

        try:
            with httpx.Client(base_url=_eventually(address)[1], trust_env=False, timeout=30) as http:
                yield http
        finally:
            process.kill()
            process.wait()


def _eventually(check):
    deadline = time.monotonic() + 60
    while not (result := check()):
        assert time.monotonic() < deadline, "waited for a minute"
        time.sleep(0.05)
    return result


def _routes(http):
    """Those that OpenAPI does not list."""
    for path in ("/", "/healthz", "/readyz", "/metrics", "/api/openapi.json"):
        for method in ("GET", "HEAD"):
            if http.request(method, path).status_code in (200, 503):
                yield f"{method} {path}"


def _metrics(http):
    for family in text_string_to_metric_families(http.get("/metrics").text):
        if family.name.startswith("stream_al_"):
            name = family.name + ("_total" if family.type == "counter" else "")
            yield f"{name} is a {family.type}"
            for sample in family.samples:
                yield from (f"{name} has the label {label}" for label in sample.labels)
                if reason := sample.labels.get("reason"):
                    yield f"dead-letter reason {reason}"


def _keys(value, prefix):
    if isinstance(value, list | tuple):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            if key not in DATA_KEYS:
                yield from _keys(item, f"{prefix}{key}.")


def _schema(schema, prefix, document=None):
    document = document or schema
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from _schema(target, prefix, document)
    for choice in [*schema.get("enum", ()), *([schema["const"]] if "const" in schema else ())]:
        yield f"{prefix.rstrip('.')} takes {choice}"
    for key, part in schema.get("properties", {}).items():
        yield prefix + key
        yield from _schema(part, f"{prefix}{key}.", document)
    for part in [
        schema.get("items"),
        *(one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ())),
    ]:
        if isinstance(part, dict):
            yield from _schema(part, prefix, document)


def _parameters(function, name):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}({'*' if each.kind is each.VAR_POSITIONAL else '**'})"
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}({each.name}) is argument {place}"
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}({each.name}) is a keyword"
        if each.default is not each.empty:
            yield f"{name}({each.name}) defaults to {each.default!r}"


def _columns(header, name):
    columns = header.removeprefix("\ufeff").split(",")
    return (f"{name}: column {place} is {column}" for place, column in enumerate(columns, 1))


def _first_line(name):
    return Path(name).read_text().splitlines()[0]


def _rows(count):
    noise = np.random.default_rng(0).normal(size=(count, 2)).round(3).tolist()
    return [({"a": a + 6 * (n % 2), "b": b}, "xy"[n % 2]) for n, (a, b) in enumerate(noise)]


def _reports():
    states = ["wash productive", "fill productive", "wash failure", "fill lack"] * 2
    return [(*state.split(), START + timedelta(minutes=n)) for n, state in enumerate(states)]


if __name__ == "__main__":
    path, servers = sys.argv[1:]
    surface = {name: part() for name, part in PARTS.items()} | {"service": service(servers)}
    text = json.dumps({name: sorted(set(facts)) for name, facts in surface.items()}, indent=1)
    with open(path, "x") as pinned:
        pinned.write(text + "\n")
