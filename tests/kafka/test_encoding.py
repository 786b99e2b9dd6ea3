"""The quick way to write a message gives what the general one gives."""

import json
from dataclasses import fields, replace

import numpy as np
import pytest

from stream_al.kafka.encoding import encoder
from stream_al.messages import LabelRequest, Part, Prediction, Verdict, moment, to_json

CASE = {"stream": 'ö"', "id": "1\n", "timestamp": moment(1_777_000_000.25), "label": "jam"}
VERDICT = Verdict(**CASE, source="model", suggestion=None, confidence=np.float64(1e-7))
CHANGES = {
    "timestamp": moment(0),
    "confidence": float("nan"),
    "chain": [("fill", "lack")],
    "trust": 0.0,
    "comment": "",
    "parts": [Part(label="a", place="a", reason=None, seconds=1.0)],
} | {each.name: True for each in fields(Verdict) if each.default is False}


@pytest.mark.parametrize(
    "message",
    [
        Prediction(**CASE, probabilities={"jam": 1.0}, asked=True),
        Prediction(**CASE, probabilities={}, asked=False, context={"not": "written"}),
        LabelRequest(
            **{key: CASE[key] for key in ("stream", "id", "timestamp")},
            suggestion=None,
            probabilities={},
            query_probability=np.float64(0.25),
            expires_at=moment(0),
            features={"a": 1.0, "b": "text"},
            context={"chain": [("fill", "lack")], "similar": [CASE], "usual": float("nan")},
        ),
        VERDICT,
        *(replace(VERDICT, **{name: value}) for name, value in CHANGES.items()),
    ],
)
def test_both_ways_agree(message):
    assert json.loads(encoder(type(message))(message)) == json.loads(to_json(message))
