"""What happens on a real line: the concept changes, and labels come late, wrong or for rare classes."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.output import show, with_spread
from benchmarks.tables import Floats, Ints, Table, play

DELAY = 100
WRONG = 0.1
RARE = 0.05  # A table has rare classes where all but its largest make less than this share.
CHANGE, AFTER, WINDOW, NEAR = 2500, 2000, 200, 0.03
SETTLED = 500  # The cases before the change, and at the end, over which accuracy is reported.
DRIFT_TABLES = ("image_segments", "phishing")


def measure(tables: Sequence[Table], seeds: range) -> None:
    def accuracies(delay: int = 0, wrong: bool = False) -> Floats:
        """For each seed, the mean over the tables."""

        def accuracy(table: Table, seed: int) -> float:
            answers = _with_wrong_labels(table.labels, seed) if wrong else None
            return float(play(table, seed, delay=delay, answers=answers).right.mean())

        return np.array([np.mean([accuracy(table, seed) for table in tables]) for seed in seeds])

    usual = accuracies()
    rows = [
        (f"accuracy lost when labels come {DELAY} cases late", with_spread(usual - accuracies(delay=DELAY))),
        ("accuracy lost when one label in ten is wrong", with_spread(usual - accuracies(wrong=True))),
    ]
    rows += [
        (f"rare cases asked about on {table.name}, `{name}`", with_spread(_rare_asked(table, seeds, name), 1))
        for table in tables
        if np.bincount(table.labels).max() > (1 - RARE) * len(table.labels)
        for name in ("auto", "random")
    ]
    show("Late, wrong and rare labels", ("figure", "measured"), rows)
    recoveries = [(name, *_recovery(*concepts, seeds)) for name, *concepts in _changes(tables)]
    header = "change", "accuracy before", "accuracy at the end", "cases to learn", "cases to recover"
    show("When the process changes", header, recoveries)


def _with_wrong_labels(labels: Ints, seed: int) -> Ints:
    random, classes = np.random.default_rng([seed, 1]), labels.max() + 1
    others = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < WRONG, others, labels)


def _rare_asked(table: Table, seeds: range, selector: str) -> list[int]:
    rare = table.labels != np.bincount(table.labels).argmax()
    return [int(play(table, seed, selector=selector).asked[rare].sum()) for seed in seeds]


def _changes(tables: Sequence[Table]) -> Iterator[tuple[str, Floats, Ints, Ints]]:
    """Rows, with their labels before and after."""
    blobs = make_classification(
        3000, 12, n_informative=6, n_classes=4, n_clusters_per_class=1, class_sep=1.5, random_state=2
    )
    for table in [*(table for table in tables if table.name in DRIFT_TABLES), Table("blobs", *blobs)]:
        labels, classes = table.labels, table.labels.max() + 1
        yield f"{table.name}: every class renamed", table.features, labels, (labels + 1) % classes
        if classes > 2:
            yield (
                f"{table.name}: two classes swapped",
                table.features,
                labels,
                np.where(labels < 2, 1 - labels, labels),
            )
    points = np.random.default_rng(0).normal(size=(3000, 6))
    yield (
        "plane: other features decide",
        points,
        (points[:, :3].sum(1) > 0) * 1,
        (points[:, 3:].sum(1) > 0) * 1,
    )


def _recovery(features: Floats, before: Ints, after: Ints, seeds: range) -> tuple[str, str, str, str]:
    """Accuracy before the change and at the end, and the cases needed to come near the first of these.

    The cases are counted from the start and from the change, on the mean curve of all seeds.
    """
    curves = []
    for seed in seeds:
        rows = np.random.default_rng([seed, 2]).integers(len(before), size=CHANGE + AFTER)
        labels = np.concatenate([before[rows[:CHANGE]], after[rows[CHANGE:]]])
        curves.append(play(Table("", features[rows], labels), seed).right)
    runs = np.array(curves)
    curve, earlier = runs.mean(0), runs[:, CHANGE - SETTLED : CHANGE].mean(1)

    def cases_until_level(right: Floats) -> str:
        reached = np.convolve(right, np.ones(WINDOW) / WINDOW, "valid") >= earlier.mean() - NEAR
        return str(reached.argmax() + WINDOW) if reached.any() else f"over {len(right)}"

    return (
        with_spread(earlier),
        with_spread(runs[:, -SETTLED:].mean(1)),
        cases_until_level(curve[:CHANGE]),
        cases_until_level(curve[CHANGE:]),
    )
