"""Times a pool study against the same study in scikit-activeml with a random forest, on one core.

python -m benchmarks.pool [TABLE ...]    Without a table: scikit-learn's 8x8 digits.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import RandomSampling, UncertaintySampling
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from stream_al.config import StreamSettings
from stream_al.inputs import InputSettings, read_file
from stream_al.offline.studies.compare import CompareSettings, pool_protocol
from stream_al.offline.studies.curves import areas
from stream_al.offline.studies.dataset import Dataset, load
from stream_al.offline.studies.pool_trial import PoolProtocol, pool_trial
from stream_al.offline.studies.trials import Curve, learner_of, repeat, trial_seeds

STRATEGIES = ("random", "margin")


def read_dataset(path: Path) -> Dataset:
    settings = StreamSettings()
    return load(read_file(path, InputSettings(), lambda _: settings.timezone), lambda _: settings)


def peer_trial(data: Dataset, protocol: PoolProtocol, trees: int, strategy: str, seed: int) -> Curve:
    """The forest is fitted once for each label, and for `random` only where accuracy is measured."""
    pool, test = protocol.split(data, seed)
    features, known, steps = pool.rows.features, np.full(len(pool), np.nan), protocol.steps()
    known[: protocol.start] = pool.labels[: protocol.start]
    forest = RandomForestClassifier(trees, random_state=seed)
    model = SklearnClassifier(forest, classes=list(range(data.classes)), random_state=seed)
    if strategy == "random":
        query = RandomSampling(random_state=seed).query
    else:
        sampling = UncertaintySampling("margin_sampling", random_state=seed)
        query = partial(sampling.query, clf=model, fit_clf=False)
    accuracies = []
    for labels in range(protocol.start, steps[-1] + 1):
        if labels in steps or strategy != "random":
            model.fit(features, known)
        if labels in steps:
            accuracies.append((model.predict(test.rows.features) == test.labels).mean())
        if labels < steps[-1]:
            asked = query(features, known)
            known[asked] = pool.labels[asked]
    return Curve(np.array(steps), np.array(steps), np.array(accuracies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path, nargs="*", metavar="TABLE")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--trees", type=int, default=100, help="of the forest (default: scikit-learn's 100)")
    args = parser.parse_args()
    tables = {path.name: read_dataset(path) for path in args.tables}
    print("| table | library | CPU seconds | mean accuracy, random | mean accuracy, margin | time ratio |")
    print("|---|---|--:|--:|--:|--:|")
    for name, data in (tables or {"digits": Dataset.of(*load_digits(return_X_y=True))}).items():
        protocol, seconds = pool_protocol(data, CompareSettings()), []
        for library, trial in {
            "stream-al": partial(pool_trial, data, protocol, learner_of(StreamSettings())),
            "scikit-activeml": partial(peer_trial, data, protocol, args.trees),
        }.items():
            started = time.process_time()
            curves = repeat(trial, STRATEGIES, trial_seeds(0, args.repeats), jobs=1)
            seconds.append(time.process_time() - started)
            means = " | ".join(f"{areas(curves[strategy]).mean():.3f}" for strategy in STRATEGIES)
            print(f"| {name} | {library} | {seconds[-1]:.1f} | {means} | {seconds[-1] / seconds[0]:.1f} |")


if __name__ == "__main__":
    main()
