"""What rare defects cost with `--cost`, beside never and always raising the alarm."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.random import Generator
from river import datasets
from sklearn.datasets import load_digits, make_classification

from benchmarks import machines
from benchmarks.output import show, with_spread
from benchmarks.regimes import Scenario
from benchmarks.tables import Flags, Floats, Table, play

MISS = 20
ROWS = 4000
LASTING_SHARE = 0.045  # Spells are kept until they reach this share of the other rows.

# For each table: the classes that become "defect", and the share of the rows that they are thinned to.
TUNED_ON = {
    "ai4i": ((0, 2, 3, 4, 5), 0.06),
    "steel_plates": ((4,), 0.06),
    "image_segments": ((2,), 0.03),
    "wall_robot": ((2,), 0.06),
    "gas_drift": ((2,), 0.04),
    "mnist_2k": ((3,), 0.05),
    "insects": ((0,), 0.02),
}
HELD_OUT = {
    "steel_plates": ((1, 5), 0.05),
    "image_segments": ((0, 6), 0.04),
    "wall_robot": ((3,), 0.03),
    "gas_drift": ((5,), 0.02),
    "fashion_2k": ((7,), 0.04),
    "phishing": ((1,), 0.06),
    "hydraulic": ((2,), 0.05),
}


def measure(tables: Sequence[Table], seeds: range) -> None:
    by_name = {table.name: table for table in tables}
    for title, group in (("tuned on", tuned_on(by_name)), ("held out", held_out(by_name))):
        _compare(f"Rare defects, {title}", [[table] * len(seeds) for table in group], seeds)
    for title, recordings in (("tuned on", machines.tuned_on), ("held out", machines.held_out)):
        # A recording has only a few defects, so each seed gets a new one.
        group = zip(*(lasting(recordings(seed), seed) for seed in seeds), strict=True)
        _compare(f"Defects that last, {title}", list(group), seeds)


def _compare(title: str, group: Sequence[Sequence[Table]], seeds: range) -> None:
    """`group` has each table once for each seed."""
    rows, ratios = [], []
    for tables in group:
        runs = list(zip(tables, seeds, strict=True))
        ratio, recall, held = np.array([_with_cost(*run) for run in runs]).T
        plain, threshold = np.array([_without_cost(*run) for run in runs]).T
        ratios.append([ratio, plain, threshold])
        rows.append(
            (
                tables[0].name,
                f"{np.mean([table.labels.mean() for table in tables]):.1%}",
                *(with_spread(each, 2) for each in ratios[-1]),
                f"{recall.mean():.2f}",
                f"{held.sum():.0f} of {len(held)}",
            )
        )
    header = "table", "defects", "`--cost`", "without", "threshold alone", "recall", "intervals that hold it"
    show(title, header, [*rows, ("**mean**", "", *map(with_spread, np.mean(ratios, 0)), "", "")])


def relative_cost(alarms: Flags, defects: Flags) -> float:
    cost = MISS * (defects & ~alarms).sum() + (alarms & ~defects).sum()
    return float(cost / min(MISS * defects.sum(), (~defects).sum()))


def _without_cost(table: Table, seed: int) -> tuple[float, float]:
    """The cost of the likelier class, and that of an alarm from a probability of 1 / (1 + MISS) on."""
    run, defects = play(table, seed), table.labels == 1
    known = run.confidence > 0
    likelier = known & (run.right == defects)
    possible = known & (run.confidence < MISS / (1 + MISS))
    return relative_cost(likelier, defects), relative_cost(likelier | possible, defects)


def _with_cost(table: Table, seed: int) -> tuple[float, float, bool]:
    predicted, status = Scenario(table, {"budget": "5%", "cost": [f"1={MISS}"]}).play(seed)
    alarms, defects = predicted == 1, table.labels == 1
    recall = float(alarms[defects].mean())
    held = any(
        each.recall.low <= recall <= each.recall.high for each in status.per_class if each.label == "1"
    )
    return relative_cost(alarms, defects), recall, held


def tuned_on(tables: Mapping[str, Table]) -> Iterator[Table]:
    random = np.random.default_rng(0)
    yield from _with_rare_classes(tables, TUNED_ON, random)
    features, labels = make_classification(
        ROWS, 20, n_informative=6, weights=[0.96], class_sep=1.5, flip_y=0, random_state=1
    )
    yield Table("clusters", features, labels)
    features = _sensors(random, 12)
    yield Table("limits", features, _top(np.maximum(features[:, 0], -features[:, 3]), 0.03, random))
    rows, labels = zip(*datasets.Shuttle().take(ROWS), strict=True)
    shuttle = Table("shuttle", np.array([list(row.values()) for row in rows], float), np.array(labels))
    yield _thinned(shuttle, (1,), 0.02, random)


def held_out(tables: Mapping[str, Table]) -> Iterator[Table]:
    """No constant was chosen on these."""
    random = np.random.default_rng(1)
    yield from _with_rare_classes(tables, HELD_OUT, random)
    yield _thinned(Table("digits", *load_digits(return_X_y=True)), (5,), 0.04, random)
    features = _sensors(random, 8)
    yield Table("product", features, _top(features[:, 1] * features[:, 2], 0.05, random))
    features, defects = _sensors(random, 30), random.random(ROWS) < 0.025
    faults = 2.5 * random.normal(size=(3, 30)) * (random.random((3, 30)) < 0.2)
    features[defects] += faults[random.integers(3, size=defects.sum())]
    yield Table("three faults", features, defects.astype(int))


def lasting(recordings: Iterable[Table], seed: int) -> Iterator[Table]:
    """A simulated machine's second state becomes the defect. Whole spells of it are left out."""
    random = np.random.default_rng([seed, 3])
    for table in recordings:
        defects = table.labels == np.unique(table.labels)[1]
        spells = np.cumsum(np.diff(defects, prepend=defects[0]))
        order = random.permutation(np.unique(spells[defects]))
        earlier = np.cumsum(lengths := np.bincount(spells)[order]) - lengths
        rows = ~defects | np.isin(spells, order[earlier < LASTING_SHARE * (~defects).sum()])
        yield Table(table.name, table.features[rows], defects[rows].astype(int))


def _with_rare_classes(
    tables: Mapping[str, Table], recipes: Mapping[str, tuple[tuple[int, ...], float]], random: Generator
) -> Iterator[Table]:
    return (_thinned(tables[name], *recipe, random) for name, recipe in recipes.items() if name in tables)


def _thinned(table: Table, classes: Sequence[int], share: float, random: Generator) -> Table:
    """The rows keep their order."""
    defects = np.isin(table.labels, classes)
    kept = share / (1 - share) * (~defects).sum() / defects.sum()
    rows = np.flatnonzero(~defects | (random.random(len(defects)) < kept))[: ROWS + 1000]
    return Table(table.name, table.features[rows], defects[rows].astype(int))


def _sensors(random: Generator, count: int) -> Floats:
    """Readings that have three common causes, and noise of their own."""
    return random.normal(size=(ROWS, 3)) @ random.normal(0, 0.5, (3, count)) + random.normal(
        0, 0.6, (ROWS, count)
    )


def _top(strain: Floats, share: float, random: Generator) -> Flags:
    strain = strain + random.normal(0, 0.15 * strain.std(), len(strain))
    return (strain > np.quantile(strain, 1 - share)).astype(int)
