"""Pool strategies on toy data and benchmark sets (figures 4.7 to 4.10, tables 4.1 and 4.2)."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from statistics import mean

import numpy as np

from benchmarks.reproduce.classifiers import Forest, linear_svm, rbf_svm
from benchmarks.reproduce.setups import Effort, Setup, benchmark_sets, print_table, whole_pool
from benchmarks.reproduce.toys import Spread, circle, xor
from stream_al.offline.studies.curves import TARGET, labels_to_reach, summarise
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.pool_trial import pool_trial
from stream_al.offline.studies.trials import Curve, MakeLearner, repeat
from stream_al.selection.pool.base import Pool
from stream_al.selection.pool.strategy import Strategy

BANDITS = ("albl:random+entropy", "deal:random+entropy")
STRATEGIES = ("random", "entropy", "cluster-margin", "mean-distance", *BANDITS)
QUICK_RUNS = {"Iris": 10, "Wine": 3, "Digits": 3, "Fashion": 3, "3 vs 5": 6, "Dress vs coat": 6}
QUICK_EER_RUNS = {"Iris": 10, "Wine": 2, "Digits": 1, "Fashion": 1, "3 vs 5": 3, "Dress vs coat": 3}
SHAPES = {"circle": circle, "XOR": xor}
LEGEND = "mean lead over `random` in points (* where p < 0.05) / labels to 99% of its final accuracy"


def cell(curves: Sequence[Curve], baseline: Sequence[Curve]) -> str:
    baseline = baseline[: len(curves)]
    summary = summarise(curves, baseline)
    needed = labels_to_reach(curves, TARGET * mean(curve.accuracy[-1] for curve in baseline))
    labels = "never" if needed is None else f"{needed:.0f}"
    return f"{100 * summary.aulc:+.1f}{'*' * (summary.p_value < 0.05)} / {labels}"


def accuracy_at(curves: Sequence[Curve], step: float) -> float:
    return float(np.interp(step, curves[0].steps, np.mean([curve.accuracy for curve in curves], axis=0)))


def toy_trial(shape: str, spread: Spread, strategy: str, seed: int) -> Curve:
    data = Dataset.of(*SHAPES[shape](200, spread, np.random.default_rng([seed, 2])))
    return pool_trial(data, whole_pool(100, 100, 2), rbf_svm, strategy, seed)


def toys(effort: Effort) -> None:
    strategies, seeds = ("random", "entropy", "nearest-neighbour", *BANDITS), effort.seeds(10, 100)

    def rows() -> Iterator[list[str]]:
        for shape, spread in product(SHAPES, ("uniform", "gaussian")):
            curves = repeat(partial(toy_trial, shape, spread), strategies, seeds, effort.jobs)
            yield [f"{shape}, {spread}"] + [
                f"{100 * accuracy_at(its, 10):.0f}, {100 * accuracy_at(its, 20):.0f} / "
                f"{cell(its, curves['random'])}"
                for its in curves.values()
            ]

    title = f"RBF SVM, {len(seeds)} runs: accuracy in % at 10 and 20 labels / {LEGEND}"
    print_table(title, ["set", *strategies], rows())


def with_svm(effort: Effort) -> None:
    _compare("Linear SVM", linear_svm, STRATEGIES, effort)


def with_forest(effort: Effort) -> None:
    strategies = STRATEGIES if effort.thesis else STRATEGIES[:2]
    _compare("Forest of 10 trees", Forest, strategies, effort)


def _compare(title: str, make: MakeLearner, strategies: Sequence[str], effort: Effort) -> None:
    eer = "eer" if effort.thesis else "eer(candidates=5)"

    def row(setup: Setup) -> list[object]:
        trial = partial(pool_trial, setup.data, setup.protocol, make)
        seeds = effort.seeds(QUICK_RUNS[setup.name], setup.runs)
        curves = repeat(trial, strategies, seeds, effort.jobs)
        cells = [cell(its, curves["random"]) for its in curves.values()]
        eer_seeds = effort.seeds(max(QUICK_EER_RUNS[setup.name], effort.eer_runs), setup.eer_runs)
        its = repeat(trial, [eer], eer_seeds, effort.jobs)[eer]
        cells.append(f"{cell(its, curves['random'])} ({len(eer_seeds)} runs)")
        return [setup.name, len(seeds), f"{accuracy_at(curves['random'], np.inf):.1%}", *cells]

    header = ["set", "runs", "final accuracy", *strategies, eer]
    print_table(f"{title}: {LEGEND}", header, map(row, benchmark_sets(effort.tables)))


def query_time(effort: Effort) -> None:
    strategies, seeds = [*STRATEGIES[1:], "eer"], effort.seeds(1, 10)
    rows = (
        [setup.name, *(f"{1000 * mean(_seconds(setup, name, s) for s in seeds):.0f}" for name in strategies)]
        for setup in benchmark_sets(effort.tables)
    )
    title = (
        f"Linear SVM, {len(seeds)} runs: CPU milliseconds to fit and choose, with half of the pool labelled"
    )
    print_table(title, ["set", *strategies], rows)


def _seconds(setup: Setup, name: str, seed: int) -> float:
    cases, _ = setup.protocol.split(setup.data, seed)
    learner, half = linear_svm(seed=seed), len(cases) // 2
    learner.fit([cases.example(number) for number in range(half)], cases.rows)
    pool = Pool.beside(learner, cases.rows[half:], cases.classes, np.random.default_rng(seed))
    started = time.thread_time()
    learner.predict(cases.rows[:1], cases.classes)  # The learner fits when first asked.
    Strategy(name, half).pick(pool, 1)
    return time.thread_time() - started
