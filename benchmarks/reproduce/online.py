"""The coin against labelling everything (figures 4.13 to 4.16)."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

import numpy as np

from benchmarks.reproduce.classifiers import Forest, linear_svm
from benchmarks.reproduce.pools import accuracy_at
from benchmarks.reproduce.setups import Effort, Setup, benchmark_sets, print_table
from stream_al.config import StreamSettings
from stream_al.offline.studies.engine_run import EngineRun
from stream_al.offline.studies.trials import Curve, MakeLearner, repeat

COINS = {
    "everything": {"selector": "random", "weights": "none"},
    "uncertainty": {"selector": "uncertainty", "weights": "none"},
    "uncertainty, weighted": {"selector": "uncertainty", "weights": "inverse-probability"},
    "eer": {"selector": "eer", "weights": "none"},
    "eer, weighted": {"selector": "eer-weighted", "weights": "inverse-probability"},
}
CLASSIFIERS = {"SVM": linear_svm, "forest": Forest}
EER_CASES = 50  # `eer` refits eleven times a class for every case, and up to ten times that with weights.
STRIDE = 10
EARLY = 30


def trial(setup: Setup, make: MakeLearner, most: int | None, coin: str, seed: int) -> Curve:
    """Test accuracy as the pool passes, by the cases after the start labels. No budget limits the coin."""
    cases, test = setup.protocol.split(setup.data, seed)
    start = setup.protocol.start
    settings = StreamSettings.model_validate(COINS[coin] | {"budget": "100%", "warm_up": start, "seed": seed})
    run = EngineRun(cases, settings, make)
    points = [
        (passed - start, run.labels, run.accuracy(test))
        for passed in islice(run.play(), most and start + most)
        if passed == len(cases) or (passed >= start and (passed - start) % STRIDE == 0)
    ]
    return Curve(*map(np.array, zip(*points, strict=True)))


def cell(curves: Sequence[Curve], everything: Sequence[Curve], step: float) -> str:
    labels = float(np.interp(step, curves[0].steps, np.mean([curve.labels for curve in curves], axis=0)))
    usual = accuracy_at(everything[: len(curves)], labels - everything[0].labels[0])
    return (
        f"{accuracy_at(curves, step):.1%} / {labels:.0f} / {100 * (accuracy_at(curves, step) - usual):+.1f}"
    )


def main(effort: Effort) -> None:
    if effort.thesis:
        _compare("all", None, list(COINS), effort.seeds(3, 50), effort)
    else:
        _compare("all", None, [coin for coin in COINS if "eer" not in coin], effort.seeds(3, 50), effort)
        _compare(f"the first {EER_CASES}", EER_CASES, list(COINS), effort.seeds(effort.eer_runs, 50), effort)


def _compare(which: str, most: int | None, coins: list[str], seeds: list[int], effort: Effort) -> None:
    def rows() -> Iterator[list[object]]:
        for setup, (classifier, make) in product(benchmark_sets(effort.tables), CLASSIFIERS.items()):
            curves = repeat(partial(trial, setup, make, most), coins, seeds, effort.jobs)
            ends = {setup.name: np.inf}
            if (setup.name, classifier, most) == ("Wine", "forest", None):
                ends[f"Wine, after {EARLY} cases"] = EARLY
            for name, step in ends.items():
                yield [name, classifier, *(cell(curves[coin], curves["everything"], step) for coin in coins)]

    legend = "test accuracy / labels spent / lead in points over as many labels taken in order"
    print_table(f"Online, {which} cases, {len(seeds)} runs: {legend}", ["set", "classifier", *coins], rows())
