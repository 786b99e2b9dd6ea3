"""Measures stream-al beside river and scikit-activeml, and prints the figures as Markdown."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import accuracy, estimate, life, speed
from benchmarks.tables import Table

PARTS = ("accuracy", "held-out", "life", "estimate", "speed")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.csv.gz tables, at any depth")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="where to draw the learning curves")
    args = parser.parse_args()
    if not (paths := sorted(args.folder.rglob("*.csv.gz"))):
        parser.error(f"{args.folder} holds no .csv.gz table")
    tables, seeds = [Table.read(path) for path in paths], range(args.seeds)
    parts = {
        "accuracy": lambda: accuracy.measure(tables, seeds, args.plot),
        "held-out": lambda: accuracy.compare("Held-out tables", list(accuracy.held_out()), seeds),
        "life": lambda: life.measure(tables, seeds),
        "estimate": lambda: estimate.measure(tables),
        "speed": lambda: speed.measure(paths, tables),
    }
    with threadpool_limits(1):
        for part in args.only:
            parts[part]()


if __name__ == "__main__":
    main()
