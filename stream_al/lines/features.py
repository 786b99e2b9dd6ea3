"""A stop's evidence as named features, for the learners of feature rows."""

import math
from datetime import datetime, tzinfo

import numpy as np

from stream_al.lines import evidence as column
from stream_al.lines.causes.encoding import without_numbers
from stream_al.lines.evidence import Evidence
from stream_al.lines.graph.halts import HALTED
from stream_al.lines.suspects import FEATURES, Suspect, Suspects
from stream_al.messages import Value

FAILURE = HALTED.index("failure") + 1


def basic_features(evidence: Evidence) -> dict[str, Value]:
    """Three for each place. Every stop keeps these."""
    features: dict[str, Value] = {}
    for name, row in zip(evidence.places, evidence.table.tolist(), strict=True):
        since = max(-row[column.START] - row[column.LENGTH], 0)
        failure = (0.1 / (1 + since / 30) ** 2 if since else 1.0) if row[column.STATE] == FAILURE else 0.0
        features[f"{name}.blame"] = round(row[column.BLAME], 3)
        features[f"{name}.failure"] = round(failure, 3)
        features[f"{name}.standstill"] = round(_log(-row[column.HALTED_AT]), 3)
    return features


def more_features(evidence: Evidence, zone: tzinfo) -> dict[str, Value]:
    """The rest, which is kept only for a learner that reads it. Lengths count up to now."""
    time, (place, code) = datetime.fromtimestamp(evidence.start, zone), evidence.signal
    features: dict[str, Value] = {
        "length": _log(evidence.seconds or 0),
        "hour": time.hour + time.minute / 60,
        "weekday": time.weekday(),
        "gap": _log(evidence.gap or 0),
        "previous_length": _log(evidence.previous or 0),
        "product": evidence.product,
        "changeover": float(evidence.next_product not in (None, evidence.product)),
        "code": f"{place}: {without_numbers(code)}" if code else None,
    }
    for name, row in zip(evidence.places, evidence.table.tolist(), strict=True):
        features[f"{name}.halt"] = _log(row[column.LENGTH])
        features[f"{name}.restart"] = _log(-row[column.RESTARTED])
        features[f"{name}.speed"] = row[column.SPEED] or None
    return features


def suspects_of(features: dict[str, Value], start: float) -> Suspects | None:
    """A stop from a state of format 1 has only its basic features."""
    items, rows = [], []
    for feature, blame in features.items():
        name, _, kind = feature.rpartition(".")
        if kind == "blame" and isinstance(blame, float) and blame > 0:
            state = "failure" if features.get(f"{name}.failure") else "other"
            standstill = 10 * math.expm1(float(features.get(f"{name}.standstill") or 0))
            items.append(Suspect(name, name, "", state, "", start - standstill))
            rows.append([math.log(blame)] * 3 + [0.0] * (len(FEATURES) - 3))
    return Suspects(items, np.array(rows), None) if items else None


def _log(seconds: float) -> float:
    return math.log1p(max(seconds, 0) / 10)
