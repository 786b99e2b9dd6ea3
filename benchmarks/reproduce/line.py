"""The thesis' plant protocols (figures 5.3 to 5.8), on our simulated line: its own data is private."""

from collections.abc import Iterator
from functools import partial

from benchmarks.other_lines import START
from benchmarks.reproduce.classifiers import cubic_svm
from benchmarks.reproduce.pools import LEGEND, accuracy_at, cell
from benchmarks.reproduce.setups import Effort, print_table, whole_pool
from stream_al.config import StreamSettings
from stream_al.inputs import Entry
from stream_al.offline.simulation import LEAD, LineSettings, simulate
from stream_al.offline.studies.dataset import Dataset, load
from stream_al.offline.studies.plan import Option, PlanSettings, price, shift_trial
from stream_al.offline.studies.pool_trial import pool_trial
from stream_al.offline.studies.trials import repeat

STOPS = 342
STRATEGIES = ("random", "entropy", "nearest-neighbour", "deal:entropy+nearest-neighbour")
COST_RATIOS = (0.25, 0.5, 0.75, 0.9, 0.95)


def simulated_stops(count: int = STOPS, seed: int = 0) -> Dataset:
    def entries() -> Iterator[Entry]:
        stops = 0
        for event, cause in simulate(LineSettings(), seed=seed, start=START):
            if (stops := stops + (cause is not None)) > count:
                return
            yield Entry(0, event, cause)

    return load(entries(), lambda _: StreamSettings(lead=LEAD))


def main(effort: Effort) -> None:
    data, seeds = simulated_stops(), effort.seeds(6, 50)
    trial = partial(pool_trial, data, whole_pool(200, STOPS - 200, 3, scale=True), cubic_svm)
    curves = repeat(trial, STRATEGIES, seeds, effort.jobs)
    print_table(
        f"Simulated line, cubic SVM, {len(seeds)} runs: {LEGEND}",
        ["final accuracy", *STRATEGIES],
        [
            [
                f"{accuracy_at(curves['random'], 200):.1%}",
                *(cell(its, curves["random"]) for its in curves.values()),
            ]
        ],
    )

    seeds = effort.seeds(8, 500)
    shifts = {
        name: repeat(
            partial(shift_trial, data, PlanSettings(strategy=name), StreamSettings(), cubic_svm),
            range(1, 11),
            seeds,
            effort.jobs,
        )
        for name in ("random", "entropy")
    }

    def cheapest(name: str, ratio: float) -> Option:
        options = price(shifts[name], PlanSettings(label_cost=1 - ratio, error_cost=ratio))
        return min(options, key=lambda option: option.cost)

    def row(ratio: float) -> list[object]:
        by_lot, chosen = cheapest("random", ratio), cheapest("entropy", ratio)
        costs = (f"{option.share:.0%} / {option.cost:.1f}" for option in (by_lot, chosen))
        return [ratio, *costs, f"{1 - chosen.cost / by_lot.cost:.1%}"]

    title = f"Simulated line, 20 shifts of 10 stops, {len(seeds)} runs: the cheapest share / its cost"
    print_table(title, ["cost ratio c", "random", "entropy", "saved"], map(row, COST_RATIOS))
