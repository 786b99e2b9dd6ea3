import json
import re
from datetime import UTC, datetime

import pytest
from jsonschema import validate

from scripts.schemas import FOLDER, OUTPUTS, schemas
from stream_al.messages import to_json
from stream_al.offline.simulation import LEAD, MACHINES, LineSettings
from stream_al.offline.simulation.playback import record
from tests.engine.driving import Driver


def published(topic):
    return json.loads((FOLDER / f"{topic}.json").read_text())


@pytest.mark.parametrize("topic", schemas())
def test_the_published_schemas_are_current(topic):
    assert published(topic) == schemas()[topic], "run: python -m scripts.schemas"


def test_what_the_engine_sends_fits_them():
    driver = Driver(lead=LEAD, machines=MACHINES)
    driver.feed([event for event, _ in record(LineSettings(), 0, datetime(2026, 3, 2, tzinfo=UTC), 5)])
    driver.label(driver.outputs[0].id, "wash")
    driver.outputs.append(driver.engine.status())
    for topic, kind in OUTPUTS.items():
        validate(json.loads(to_json(driver.sent(kind)[-1])), published(topic))


def test_the_manuals_examples_fit_them():
    sections = re.findall(
        r"### `([\w-]+)`(.*?)(?=\n##|\Z)", (FOLDER.parent / "reference/messages.md").read_text(), re.S
    )
    examples = [(topic, line) for topic, text in sections for line in re.findall(r"^\{.*\}$", text, re.M)]
    assert {topic for topic, _ in examples} >= schemas().keys() - {"status"}
    for topic, example in examples:
        validate(json.loads(example), published(topic))
