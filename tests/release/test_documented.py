"""Every name in documented.txt is still offered. Additions pass.

Each section of that file has a function here, which yields what is offered today, as a name and its details.
"""

import inspect
import io
import json
import re
from collections import defaultdict
from configparser import ConfigParser
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
from pydantic import BaseModel

import stream_al
from stream_al.cli import main
from stream_al.cli.options import shared_sections
from stream_al.config import KafkaSettings
from stream_al.errors import IgnoreReason, Reason
from stream_al.kafka.topics import Topics
from stream_al.metrics import Metrics
from tests.release.write_states import CENTRES, play, rows
from tests.web.site import Site

ROOT = Path(stream_al.__file__).parents[1]
DOCUMENTED = ConfigParser(delimiters=[":"], allow_no_value=True, interpolation=None)
DOCUMENTED.optionxform = str
DOCUMENTED.read_string(Path(__file__).with_name("documented.txt").read_text())


def commands(*command):
    """Also each flag, with the commands that take it, and each `--flag=choice`."""
    text = run(*command, "--help")
    yield " ".join(["stream-al", *command]), []
    for flag, value in re.findall(r"(?:^  |, )(--[\w-]+)(?: ([\w|-]+))?", text, re.M):
        yield flag, command[:1]
        yield from ((f"{flag}={choice}", []) for choice in value.split("|") if "|" in value)
    for name in re.findall(r"^    ([a-z][\w-]*)(?:  |$)", text, re.M):
        yield from commands(*command, name)


def methods():
    """Read from the refusal of a name that does not exist."""
    for *command, flag in (
        ("replay", "--selector"),
        ("replay", "--shift", "10", "--shift-strategy"),
        ("clean", "--method"),
    ):
        choices = run(*command, flag, "qqq", "missing.csv").partition("choose from")[2]
        yield from ((f"{flag}={name}", []) for name in re.findall(r"[\w-]+", choices))


def settings(kinds=None, path=""):
    for kind in shared_sections() if kinds is None else kinds:
        if get_origin(kind) is Literal:
            yield path, get_args(kind)
        elif isinstance(kind, type) and issubclass(kind, BaseModel):
            for name, field in kind.model_fields.items():
                yield (key := f"{path}.{name}".lstrip(".")), []
                yield from settings([field.annotation], key)
        else:
            yield from settings(get_args(kind), path)


def chart():
    yield from fields(json.loads((ROOT / "helm/stream-al/values.schema.json").read_text()), "values")


def messages():
    yield "topics", Topics.of(KafkaSettings(topic_prefix="PREFIX"))
    yield "reasons", [*Reason, *IgnoreReason]
    for path in (ROOT / "docs/schemas").glob("*.json"):
        yield from fields(json.loads(path.read_text()), path.stem)
    # The schemas leave a request's context open.
    run("simulate", "--plant", "--stops", "5", "--output", "line.jsonl")
    reports = map(json.loads, Path("line.jsonl").read_text().splitlines())
    line, table = stream_al.Stream(lead="fill", flow="wash > fill"), stream_al.Stream()
    sent = [message for report in reports for message in play(line, report)] + table.row({"on": True})
    for request in sent:
        if isinstance(request, stream_al.LabelRequest):
            yield from ((f"label-requests.context.{key}", []) for key in request.context)


def outputs():
    """The keys of what the commands print with --json."""
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows([*CENTRES] * 20)))
    run("simulate", "--stops", "5", "--output", "line.csv")
    for call in (
        "replay rows.jsonl",
        "report line.csv --lead fill",
        "clean rows.jsonl --method nnc",
        "compare rows.jsonl --repeats 2 --jobs 1 --labels 3 --strategies random,entropy",
        "plan rows.jsonl --repeats 2 --jobs 1 --shifts 2 --shift-size 2",
    ):
        command, *flags = call.split()
        for key, value in json.JSONDecoder().raw_decode(run(command, *flags, "--json"))[0].items():
            first = value[0] if value and isinstance(value, list) else value
            yield f"{command}.{key}", first if isinstance(first, dict) else []


def metrics():
    for metric in Metrics().registry._collector_to_names:
        for family in metric.collect():
            name = family.name + "_total" * (family.type == "counter")
            yield name, [family.type, *getattr(metric, "_labelnames", ())]


def routes():
    site = Site(["demo"], Path("demo.log"))
    try:
        api = site.ready().get("openapi.json")
        for path in ("/", "/healthz", "/readyz", "/metrics", "/api/openapi.json"):
            if site.http.get(path).is_success:
                yield f"GET {path}", []
    finally:
        site.kill()
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            query = [f"?{parameter['name']}" for parameter in operation.get("parameters", ())]
            bodies = [
                operation.get("requestBody"),
                *(operation["responses"].get(code) for code in ("200", "202")),
            ]
            schemas = [
                body.get("content", {}).get("application/json", {}).get("schema", {})
                for body in bodies
                if body
            ]
            keys = [key.split(".")[1] for schema in schemas for key, _ in fields(schema, "", api) if key]
            yield f"{method.upper()} {path}", query + keys


def python():
    """`name@2` is the second positional argument."""
    for name in stream_al.__all__:
        thing = getattr(stream_al, name)
        members = inspect.getmembers(thing) if isinstance(thing, type) else []
        members += [(field, None) for field in getattr(thing, "__dataclass_fields__", ())]
        for path, value in [(name, thing), *((f"{name}.{key}", value) for key, value in members)]:
            yield path, []
            with suppress(TypeError, ValueError):  # It has no signature.
                parameters = [
                    each for each in inspect.signature(value).parameters.values() if each.name != "self"
                ]
                for place, each in enumerate(parameters, 1):
                    yield (
                        path,
                        [each.name, *[f"{each.name}@{place}"] * (each.kind is each.POSITIONAL_OR_KEYWORD)],
                    )


def run(*arguments):
    """What the command prints: first to standard output, then to standard error."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, suppress(SystemExit):
        main(arguments)
    return out.getvalue() + err.getvalue()


def fields(schema, path, document=None):
    """Each field of a JSON Schema, with its choices."""
    document = document or schema
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from fields(target, path, document)
    yield path, [*schema.get("enum", ()), *([schema["const"]] if "const" in schema else ())]
    for key, part in schema.get("properties", {}).items():
        yield from fields(part, f"{path}.{key}", document)
    for part in [schema.get("items"), *schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        if isinstance(part, dict):
            yield from fields(part, path, document)


@pytest.mark.parametrize("section", DOCUMENTED.sections())
def test_what_the_docs_showed_is_still_offered(section, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "10000")
    monkeypatch.setenv("NO_COLOR", "1")
    offered = defaultdict(set)
    for name, details in globals()[section]():
        offered[name].update(map(str, details))
    lost = []
    for name, details in DOCUMENTED[section].items():
        if name not in offered:
            lost.append(name)
        else:
            lost += [f"{name}: {each}" for each in (details or "").split() if each not in offered[name]]
    assert not lost, (
        "restore these, or remove them from documented.txt and add the upgrade step to CHANGELOG.md"
    )
