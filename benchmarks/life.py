"""What happens on a real line: the concept changes, and labels come late, wrong or for rare classes."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.output import show, show_targets
from benchmarks.tables import Floats, Ints, Table, play

DELAY = 100
SLIPS = 0.1
RARE = 0.05  # A table has rare classes where all but its largest make less than this share.
CHANGE, AFTER, WINDOW, NEAR = 2500, 2000, 200, 0.03
DRIFT_TABLES = ("image_segments", "phishing")
SLIP_SEEDS = 12  # The loss is a small difference of two noisy means, so it is also shown for more seeds.
DRIFT_RUNS = 2  # For each seed: the time at which a curve crosses a line is a noisy figure.


def measure(tables: Sequence[Table], seeds: range) -> None:
    def mean(**options: object) -> float:
        return float(np.mean([play(t, seed, **options).right.mean() for t in tables for seed in seeds]))

    losses = [
        np.mean([_loss_to_slips(t, seed) for t in tables]) for seed in range(max(SLIP_SEEDS, len(seeds)))
    ]
    late_lead = mean(delay=DELAY) - mean(delay=DELAY, selector="random")
    recoveries = [(name, *_recovery(*concepts, seeds)) for name, *concepts in _changes(tables)]
    show("Change of concept", ("change", "cases to learn", "cases to recover"), recoveries)
    _, learning, recovering = zip(*recoveries, strict=True)
    show_targets(
        "Life on a line",
        [
            ("cases to recover over cases to learn, summed", sum(recovering) / sum(learning), "at most", 1.5),
            (f"lead over `random` with labels {DELAY} cases late", late_lead, "at least", 0),
            ("accuracy lost to one wrong label in ten", np.mean(losses[: len(seeds)]), "at most", 0.03),
            (f"likewise, over {len(losses)} seeds", np.mean(losses), "at most", 0.03),
            *(
                (
                    f"rare cases asked about on {table.name}, over `random`",
                    _rare_gain(table, seeds),
                    "at least",
                    3,
                )
                for table in tables
                if np.bincount(table.labels).max() > (1 - RARE) * len(table.labels)
            ),
        ],
    )


def _loss_to_slips(table: Table, seed: int) -> float:
    slipping = play(table, seed, answers=_with_slips(table.labels, seed))
    return float(play(table, seed).right.mean() - slipping.right.mean())


def _with_slips(labels: Ints, seed: int) -> Ints:
    random, classes = np.random.default_rng([seed, 1]), labels.max() + 1
    others = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < SLIPS, others, labels)


def _rare_gain(table: Table, seeds: range) -> float:
    rare = table.labels != np.bincount(table.labels).argmax()
    found = [
        sum(play(table, seed, selector=s).asked[rare].sum() for seed in seeds) for s in ("auto", "random")
    ]
    return float(found[0] / max(found[1], 1))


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


def _recovery(features: Floats, before: Ints, after: Ints, seeds: range) -> tuple[int, int]:
    """Cases until the rolling accuracy nears the level before the change: from the start, and after it."""
    curves = []
    for seed in range(DRIFT_RUNS * len(seeds)):
        rows = np.random.default_rng([seed, 2]).integers(len(before), size=CHANGE + AFTER)
        labels = np.concatenate([before[rows[:CHANGE]], after[rows[CHANGE:]]])
        curves.append(play(Table("", features[rows], labels), seed).right)
    curve = np.mean(curves, 0)
    level = curve[CHANGE - 500 : CHANGE].mean() - NEAR

    def cases_until_level(right: Floats) -> int:
        reached = np.convolve(right, np.ones(WINDOW) / WINDOW, "valid") >= level
        return int(reached.argmax()) + WINDOW if reached.any() else len(right)

    return cases_until_level(curve[:CHANGE]), cases_until_level(curve[CHANGE:])
