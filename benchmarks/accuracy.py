"""Accuracy for the labels spent, beside the peers."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from river import datasets
from sklearn.datasets import load_breast_cancer, load_digits, make_classification

from benchmarks.output import show, show_targets
from benchmarks.peers import FOREST, NEIGHBOURS, PEERS
from benchmarks.tables import Flags, Floats, Table, play

OURS, RANDOM = "stream-al", "stream-al, random"
COLOURS = {OURS: "#0b5cad", RANDOM: "#7fb2e5", FOREST: "#d9730d", NEIGHBOURS: "#6b6b6b"}

Curves = Mapping[str, Sequence[Floats]]  # For each contender and table, how often each case was right.


def compare(title: str, tables: Sequence[Table], seeds: range) -> Curves:
    curves = {
        name: [np.mean([contender(table, seed) for seed in seeds], 0) for table in tables]
        for name, contender in (
            {OURS: partial(_ours, "auto"), RANDOM: partial(_ours, "random")} | PEERS
        ).items()
    }
    accuracies, leads = _accuracies(curves)
    rows = zip([table.name for table in tables], *accuracies, leads, strict=True)
    show(title, ("table", *curves, "lead"), [*rows, ("**mean**", *accuracies.mean(1), leads.mean())])
    return curves


def measure(tables: Sequence[Table], seeds: range, plot: Path | None) -> None:
    curves = compare("Accuracy", tables, seeds)
    (ours, random, *_), leads = _accuracies(curves)
    calibration = np.mean([play(table, seed).calibration_error for table in tables for seed in seeds])
    show_targets(
        "Accuracy targets",
        [
            ("mean accuracy", ours.mean(), "at least", 0.79),
            ("least lead over a table's best peer", leads.min(), "at least", -0.01),
            ("lead of `auto` over `random`", (ours - random).mean(), "at least", 0.03),
            ("expected calibration error", calibration, "at most", 0.08),
        ],
    )
    if plot:
        draw(tables, curves, plot)


def _ours(selector: str, table: Table, seed: int) -> Flags:
    return play(table, seed, selector=selector).right


def _accuracies(curves: Curves) -> tuple[Floats, Floats]:
    """One row a contender and one column a table, and our lead over each table's best peer."""
    accuracies = np.array([[curve.mean() for curve in its_curves] for its_curves in curves.values()])
    return accuracies, accuracies[0] - accuracies[2:].max(0)


def held_out() -> Iterator[Table]:
    """Tables that come with scikit-learn and river, and that no default was chosen on."""
    for name, (features, labels) in {
        "digits": load_digits(return_X_y=True),
        "breast_cancer": load_breast_cancer(return_X_y=True),
        "make_classification": make_classification(2000, 30, n_informative=8, n_classes=4, random_state=7),
    }.items():
        order = np.random.default_rng(0).permutation(len(labels))
        yield Table(name, features[order], labels[order])
    for name, stream in {
        "led": datasets.synth.LED(seed=7, noise_percentage=0.1, irrelevant_features=True),
        "random_rbf": datasets.synth.RandomRBF(7, 7, n_classes=4),
        "hyperplane": datasets.synth.Hyperplane(seed=7, mag_change=0.002),
    }.items():
        rows, labels = zip(*stream.take(2000), strict=True)
        yield Table(name, np.array([list(row.values()) for row in rows], float), np.array(labels, int))


def draw(tables: Sequence[Table], curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure  # Needed for nothing else.

    figure = Figure(figsize=(10, 2.5 * -(-len(tables) // 3) + 0.5), layout="constrained")
    for index, table in enumerate(tables):
        axes = figure.add_subplot(-(-len(tables) // 3), 3, index + 1, title=table.name)
        window = len(table.labels) // 8
        for name, colour in COLOURS.items():
            rolling = np.convolve(curves[name][index], np.ones(window) / window, "valid")
            axes.plot(np.arange(len(rolling)) + window, rolling, colour, linewidth=1.8 if name == OURS else 1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.legend(list(COLOURS), loc="outside upper center", ncols=len(COLOURS), frameon=False)
    figure.supxlabel("cases seen, of which 5% are labelled")
    figure.supylabel("accuracy over the latest eighth of the table")
    figure.savefig(path, dpi=90)
