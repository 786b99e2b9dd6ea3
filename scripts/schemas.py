"""Writes docs/schemas/ from the message classes: `python -m scripts.schemas`."""

import json
from pathlib import Path
from typing import Any

from stream_al.messages import Event, Label, LabelRequest, Prediction, Rename, Status, Verdict, adapter

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
INPUTS = {"events": Event, "labels": Label, "renames": Rename}
OUTPUTS = {"predictions": Prediction, "label-requests": LabelRequest, "verdicts": Verdict, "status": Status}


def loosen(message: dict[str, Any]) -> None:
    """Others may write more loosely than the classes hold things."""
    fields = message["properties"]
    fields["timestamp"] = {
        "type": ["string", "number", "null"],
        "description": "A date and time, or an epoch.",
    }
    fields["stream"].pop("default")
    message["required"] = [name for name in message["required"] if name != "timestamp"]
    if "features" in fields:
        fields["features"] = {"type": "object", "description": "Nested values get dotted names."}
    if "label" in fields:
        fields["reason"] = {
            "type": ["string", "null"],
            "description": "Of a stop. It is joined to the label.",
        }
    for name in fields.keys() & {"id", "label", "code", "product"}:
        fields[name] = {"anyOf": [*fields[name].get("anyOf", [fields[name]]), {"type": "number"}]}


def schemas() -> dict[str, dict[str, Any]]:
    found = {topic: adapter(kind).json_schema() for topic, kind in INPUTS.items()}
    for message in [found["labels"], *found["events"]["$defs"].values()]:
        loosen(message)
    found |= {topic: adapter(kind).json_schema(mode="serialization") for topic, kind in OUTPUTS.items()}
    return {
        topic: {"$schema": "https://json-schema.org/draft/2020-12/schema"} | s for topic, s in found.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for topic, schema in schemas().items():
        (FOLDER / f"{topic}.json").write_text(json.dumps(schema, indent=1) + "\n")
