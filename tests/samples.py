"""Small made-up data."""

import csv

import numpy as np

from stream_al.messages import FeatureEvent

CENTRES = {"wash": (0, 0, 0), "fill": (3, 0, 1), "pal": (0, 3, 2)}


def blobs(count, seed=0):
    """(features, label) for three classes that overlap a little."""
    random = np.random.default_rng(seed)
    labels = random.choice(list(CENTRES), count).tolist()
    return [
        (dict(zip("abc", random.normal(CENTRES[label]).round(4).tolist(), strict=True)), label)
        for label in labels
    ]


def blob_events(count, seed=0):
    """Events, and their true labels by id."""
    rows = blobs(count, seed)
    events = [FeatureEvent(stream="s", id=f"c{n}", features=features) for n, (features, _) in enumerate(rows)]
    return events, {event.id: label for event, (_, label) in zip(events, rows, strict=True)}


def write_table(path, rows):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, [*rows[0][0], "label"])
        table.writeheader()
        table.writerows(features | {"label": label} for features, label in rows)
    return path
