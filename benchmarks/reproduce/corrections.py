"""Label correction as in Bachhuber 2020: figures 4.18 to 4.25, and tables 5.1 to 5.3 on our simulated line.

python -m benchmarks.reproduce.corrections [--full]
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.reproduce.line import simulated_stops
from stream_al.arrays import Indices, Matrix
from stream_al.offline.noisy_labels import correct_labels, correction_factor, falsify
from stream_al.offline.noisy_labels.pool import LabelPool
from stream_al.offline.noisy_labels.thesis.adaptive_weights import AdaptiveWeightMLP
from stream_al.offline.noisy_labels.thesis.dictionary import encode, learn_atoms
from stream_al.offline.simulation import MACHINES

METHODS = ("nnc", "ade", "cc", "bcc", "auto")
SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
PRIMARY, AUXILIARY, TRAINING = 342, 6703, 200
RUNS = 20
STEPS, STEPS_BETWEEN_TESTS = 6000, 500


@dataclass(frozen=True)
class Stops:
    features: Matrix
    causes: Indices
    suspects: Indices  # By the rule.


def main(data: Path, full: bool = False) -> None:
    """These data sets come with scikit-learn or are simulated, so `data` is not read."""
    with threadpool_limits(1):
        for name, load, folds in ("Iris", load_iris, 5), ("Wine", load_wine, 5), ("Digits", load_digits, 1):
            falsified_tables(name, *load(return_X_y=True), 10 * RUNS if full else folds)
        on_the_line(RUNS if full else 1)


def on_the_line(runs: int) -> None:
    primary, auxiliary = labelled_stops((PRIMARY, 1), (AUXILIARY, 2))
    wrong = (auxiliary.suspects != auxiliary.causes).mean()
    print(f"\nSimulated line, {primary.features.shape[1]} features: {wrong:.1%} of rule labels err")
    adapting_weights(primary, auxiliary, runs)
    dictionaries(primary, auxiliary, RUNS)
    corrected_pools(primary, auxiliary, runs)


def falsified_tables(name: str, features: Matrix, labels: Indices, folds: int) -> None:
    """Nine tenths of the labels are falsified and corrected, and 1-NN is tested on the last tenth."""
    factors, accuracies = np.full((2, folds, 1 + len(METHODS), len(SHARES)), np.nan)
    splits = RepeatedKFold(n_splits=10, n_repeats=RUNS, random_state=0).split(features)
    for fold, (train, test) in enumerate(islice(splits, folds)):
        for column, share in enumerate(SHARES):
            given = falsify(labels[train], share, seed=fold)
            for row, method in enumerate((None, *METHODS)):
                corrected = _corrected(features[train], given, method, fold)
                model = KNeighborsClassifier(1).fit(features[train], corrected)
                accuracies[fold, row, column] = model.score(features[test], labels[test])
                factors[fold, row, column] = (
                    correction_factor(labels[train], given, corrected)
                    if share
                    else (corrected != given).mean()
                )
    header = ["falsified", *(f"{share:.0%}" for share in SHARES)]
    title = f"{name}, {folds} folds: correction factor (at 0%, the share changed) / accuracy of 1-NN"
    cells = np.char.add(np.char.mod("%.2f / ", factors.mean(0)), np.char.mod("%.2f", accuracies.mean(0)))
    _show(title, header, ([method, *row] for method, row in zip(("none", *METHODS), cells, strict=True)))


def labelled_stops(*pools: tuple[int, int]) -> list[Stops]:
    """For each count and seed, that many stops. All have the same columns."""
    groups = [simulated_stops(count, seed) for count, seed in pools]
    names = sorted({name for data in groups for case in data.cases for name in case.features})
    return [
        Stops(
            np.array([[case.features.get(name, 0.0) for name in names] for case in data.cases]),
            np.array([MACHINES.index(answer) for answer in data.answers]),
            np.array([MACHINES.index(case.prior.by_rule) for case in data.cases]),
        )
        for data in groups
    ]


def adapting_weights(primary: Stops, auxiliary: Stops, runs: int) -> None:
    rows = []
    for name, fixed in ("constant", True), ("adapting", False):
        curves, dropped = np.zeros((runs, STEPS // STEPS_BETWEEN_TESTS)), np.zeros(runs)
        for run in range(runs):
            pool = LabelPool(auxiliary.features, auxiliary.suspects, np.full(AUXILIARY, fixed))
            model = AdaptiveWeightMLP(pool, np.random.default_rng(run))
            for test in range(curves.shape[1]):
                model.train(STEPS_BETWEEN_TESTS)
                curves[run, test] = (model.predict(primary.features).argmax(1) == primary.causes).mean()
            dropped[run] = (model.weights < 0.1).mean()
        curve = curves.mean(0)
        peak = f"{curve.max():.1%} at step {(1 + curve.argmax()) * STEPS_BETWEEN_TESTS}"
        rows.append([name, peak, f"{curve[-1]:.1%}", f"{dropped.mean():.1%}"])
    _show(f"Table 5.1, {runs} runs", ["weights", "peak", f"at step {STEPS}", "weights < 0.1"], rows)


def dictionaries(primary: Stops, auxiliary: Stops, runs: int) -> None:
    accuracies = np.zeros((runs, 3))
    for run in range(runs):
        random = np.random.default_rng(run)
        train, test = np.split(random.permutation(PRIMARY), [TRAINING])
        codes = [
            encode(primary.features, learn_atoms(pool.features, random)) for pool in (primary, auxiliary)
        ]
        for column, features in enumerate([primary.features, *codes]):
            model = SVC(kernel="linear").fit(features[train], primary.causes[train])
            accuracies[run, column] = model.score(features[test], primary.causes[test])
    header = ["no dictionary", "from the primary pool", "from the auxiliary pool"]
    _show(f"Table 5.2, {runs} runs, linear SVM", header, [[f"{mean:.1%}" for mean in accuracies.mean(0)]])


def corrected_pools(primary: Stops, auxiliary: Stops, runs: int) -> None:
    def measure(labels: Indices, run: int) -> list[float]:
        models = SVC(kernel="linear"), RandomForestClassifier(100, random_state=run)
        scores = [
            model.fit(auxiliary.features, labels).score(primary.features, primary.causes) for model in models
        ]
        return [*scores, (labels != auxiliary.suspects).mean(), (labels != auxiliary.causes).mean()]

    def guided(run: int) -> Indices:
        """With the true causes of as many stops as table 5.2 trains on. The test stops are not among them."""
        trusted = np.random.default_rng(run).permutation(AUXILIARY) < TRAINING
        given = np.where(trusted, auxiliary.causes, auxiliary.suspects)
        return correct_labels(auxiliary.features, given, trusted, seed=run).labels

    results = {
        method or "none": [
            measure(_corrected(auxiliary.features, auxiliary.suspects, method, run), run)
            for run in range(runs)
        ]
        for method in (None, *METHODS)
    }
    results[f"auto, {TRAINING} rows trusted"] = [measure(guided(run), run) for run in range(runs)]
    rows = ([name, *(f"{mean:.1%}" for mean in np.mean(result, 0))] for name, result in results.items())
    _show(f"Table 5.3, {runs} runs", ["method", "linear SVM", "forest", "changed", "wrong"], rows)


def _corrected(features: Matrix, labels: Indices, method: str | None, seed: int) -> Indices:
    """The thesis leaves its features unscaled."""
    return (
        correct_labels(features, labels, method=method, scale=False, seed=seed).labels if method else labels
    )


def _show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="the thesis' 20 runs of everything; takes hours")
    main(Path(), parser.parse_args().full)
