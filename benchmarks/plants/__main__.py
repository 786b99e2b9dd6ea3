"""How often place and reason are named right on simulated plants, and what a stop costs."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.plants import FAMILIES, accuracy, cost

PARTS = ("accuracy", "cost")
FIRST_SEED = 10  # The model's constants were chosen on lower seeds.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plants", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=3, help="plants of each family")
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against the number of labels")
    args = parser.parse_args()
    with threadpool_limits(1):
        if "cost" in args.only:
            cost.measure(FIRST_SEED)
        if "accuracy" in args.only:
            accuracy.measure(args.families, range(FIRST_SEED, FIRST_SEED + args.seeds), args.plot)


if __name__ == "__main__":
    main()
