"""Pool strategies in shift mode, as `stream-al compare --mode stream` runs them."""

from collections.abc import Sequence

import numpy as np

from benchmarks.output import show, with_spread
from benchmarks.reproduce.line import simulated_stops
from benchmarks.tables import Floats, Table, settings
from stream_al.config import StreamSettings
from stream_al.offline.simulation import LEAD
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.stream_trial import CHUNK_PREFIX, StreamProtocol, stream_trial
from stream_al.offline.studies.trials import learner_of

STRATEGIES = ("random", "deal", "margin", "auto")
CASES, BUDGET = 1000, "10%"


def measure(tables: Sequence[Table], seeds: range) -> None:
    on_rows = [Dataset.of(table.features, table.labels) for table in tables], settings(0, budget=BUDGET)
    on_stops = [simulated_stops(2 * CASES)], settings(0, budget=BUDGET, lead=LEAD)
    trials = ("the tables", 30, on_rows), ("the tables", 10, on_rows), ("simulated line", 30, on_stops)
    rows = []
    for name, size, (sets, chosen) in trials:
        accuracies = {strategy: _accuracies(sets, chosen, size, strategy, seeds) for strategy in STRATEGIES}
        lead = 100 * (accuracies["auto"] - accuracies["deal"])
        rows.append((name, size, *map(with_spread, accuracies.values()), with_spread(lead, 1)))
    show("Shifts", ("data", "cases a shift", *STRATEGIES, "auto over deal, in points"), rows)


def _accuracies(
    sets: Sequence[Dataset], chosen: StreamSettings, size: int, name: str, seeds: range
) -> Floats:
    """For each seed, the mean over the data sets."""

    def accuracy(data: Dataset, seed: int) -> float:
        protocol = StreamProtocol(cases=min(CASES, len(data)), chunk=size, settings=chosen)
        return float(stream_trial(data, protocol, learner_of(chosen), CHUNK_PREFIX + name, seed).accuracy[-1])

    return np.array([np.mean([accuracy(data, seed) for data in sets]) for seed in seeds])
