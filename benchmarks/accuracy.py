"""Accuracy for the labels spent, beside the peers."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from river import datasets
from sklearn.datasets import load_breast_cancer, load_digits, make_classification

from benchmarks.output import show, with_spread
from benchmarks.peers import FOREST, NEIGHBOURS, PEERS, PeerRuns
from benchmarks.tables import Flags, Table, play

OURS, RANDOM = "stream-al", "stream-al, random"
COLOURS = {OURS: "#0b5cad", RANDOM: "#7fb2e5", FOREST: "#d9730d", NEIGHBOURS: "#6b6b6b"}

Results = Mapping[str, Sequence[Flags]]  # For each method and table: seeds by cases, true where it was right.


def measure(
    title: str,
    tables: Sequence[Table],
    seeds: range,
    peers: PeerRuns,
    peer_seeds: range,
    plot: Path | None = None,
) -> None:
    runs = [[play(table, seed) for seed in seeds] for table in tables]
    results = {
        OURS: [np.array([run.right for run in its_runs]) for its_runs in runs],
        RANDOM: [np.array([play(t, seed, selector="random").right for seed in seeds]) for t in tables],
    }
    for peer in PEERS if peer_seeds else ():
        results[peer] = [np.array([peers.right(peer, t, seed) for seed in peer_seeds]) for t in tables]
    # For each method: tables by seeds.
    accuracies = {name: np.array([right.mean(1) for right in rights]) for name, rights in results.items()}
    rows = [
        (table.name, *(with_spread(accuracy[index]) for accuracy in accuracies.values()))
        for index, table in enumerate(tables)
    ]
    means = [with_spread(accuracy.mean(0)) for accuracy in accuracies.values()]
    show(title, ("table", *results), [*rows, ("**mean**", *means)])
    gain = (accuracies[OURS] - accuracies[RANDOM]).mean(0)
    calibration = np.mean([[run.calibration_error for run in its_runs] for its_runs in runs], 0)
    show(
        f"{title}: over all tables",
        ("figure", "measured"),
        [("gain over random requests", with_spread(gain)), ("calibration error", with_spread(calibration))],
    )
    if plot:
        draw(tables, results, plot)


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


def draw(tables: Sequence[Table], results: Results, path: Path) -> None:
    from matplotlib.figure import Figure  # Needed for nothing else.

    colours = {name: colour for name, colour in COLOURS.items() if name in results}
    figure = Figure(figsize=(10, 2.5 * -(-len(tables) // 3) + 0.5), layout="constrained")
    for index, table in enumerate(tables):
        axes = figure.add_subplot(-(-len(tables) // 3), 3, index + 1, title=table.name)
        window = len(table.labels) // 8
        for name, colour in colours.items():
            rolling = np.convolve(results[name][index].mean(0), np.ones(window) / window, "valid")
            axes.plot(np.arange(len(rolling)) + window, rolling, colour, linewidth=1.8 if name == OURS else 1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.legend(list(colours), loc="outside upper center", ncols=len(colours), frameon=False)
    figure.supxlabel("cases seen, of which 5% are labelled")
    figure.supylabel("accuracy over the latest eighth of the table")
    figure.savefig(path, dpi=90)
