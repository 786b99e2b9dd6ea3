"""Simulated rules on public tables: python -m benchmarks.rule_labels DATA clean|stream [TABLE ...]"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stream_al.arrays import Indices, Matrix
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.inputs import InputSettings, read_table
from stream_al.learners.columns import Columns
from stream_al.messages import FeatureEvent, Label, NumericRow
from stream_al.offline.noisy_labels import correct_labels, correction_factor, falsify

ROWS = 2500
TRUSTED = 100
STREAM_CASES, BUDGET = 1500, "4%"


def load(path: Path) -> tuple[Matrix, Indices]:
    entries, columns = [row.entry for row in read_table(path, InputSettings()).rows[:ROWS]], Columns()
    for entry in entries:
        if columns.encode(entry.event.features) is None:
            columns.admit(entry.event.features)
    features = np.array([columns.encode(entry.event.features) for entry in entries])
    return features, np.unique([entry.label for entry in entries], return_inverse=True)[1]


def rules(features: Matrix, truth: Indices) -> dict[str, Indices]:
    """Wrong at random; wrong wherever a random direction is in its top quarter; and pure chance."""
    random, classes = np.random.default_rng(0), truth.max() + 1
    height = features @ (random.normal(size=features.shape[1]) / (features.std(0) + 1e-9))
    return {
        "slips": falsify(truth, 0.3),
        "region": np.where(height > np.quantile(height, 0.75), (truth + 1) % classes, truth),
        "useless": random.integers(classes, size=len(truth)),
    }


def cleaning(features: Matrix, truth: Indices) -> dict[str, str]:
    made, trusted = rules(features, truth), np.random.default_rng(1).permutation(len(truth)) < TRUSTED
    guided = np.where(trusted, truth, made["region"])

    def repair(given: Indices, **options) -> str:
        return f"{correction_factor(truth, given, correct_labels(features, given, **options).labels):.2f}"

    def harm(method: str) -> str:
        return f"{len(correct_labels(features, truth, method=method).changed) / len(truth):.1%}"

    return {
        "as it is": f"{harm('auto')} ({harm('nnc')})",
        "slips": f"{repair(made['slips'])} ({repair(made['slips'], method='nnc')})",
        "region": f"{repair(guided, trusted=trusted)} ({repair(guided, trusted=trusted, method='nnc')})",
    }


def streaming(features: Matrix, truth: Indices) -> dict[str, str]:
    features, truth = features[:STREAM_CASES], truth[:STREAM_CASES]
    names = tuple(map(str, range(features.shape[1])))
    events = [
        FeatureEvent(id=str(case), features=NumericRow(names, row)) for case, row in enumerate(features)
    ]

    def accuracy(rule: Indices | None) -> float:
        engine, right = new_engine("table", StreamSettings(budget=BUDGET), explain=False), 0
        for case, (prediction, *_) in enumerate(engine.observe(events)):
            right += prediction.label == str(truth[case])
            if rule is not None:
                engine.label(Label(id=str(case), label=str(rule[case]), source="rule"))
            if prediction.asked:
                engine.label(Label(id=str(case), label=str(truth[case])))
        return right / len(truth)

    return {"people alone": f"{accuracy(None):.3f}"} | {
        name: f"{accuracy(rule):.3f}" for name, rule in rules(features, truth).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of tables named TABLE.csv.gz")
    parser.add_argument("study", choices=["clean", "stream"])
    parser.add_argument("tables", nargs="*")
    args = parser.parse_args()
    for path in [args.data / f"{name}.csv.gz" for name in args.tables] or sorted(args.data.glob("*.csv.gz")):
        table, started = load(path), time.process_time()
        with threadpool_limits(1):
            cells = (cleaning if args.study == "clean" else streaming)(*table)
        print(path.name, cells, f"{time.process_time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
