"""Measures stream-al beside river and scikit-activeml, and prints the figures as Markdown."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import (
    accuracy,
    costs,
    estimate,
    false_alarms,
    life,
    machines,
    shifts,
    speed,
    streams,
)
from benchmarks.peers import PeerRuns
from benchmarks.tables import Table

PARTS = (
    "accuracy",
    "held-out",
    "streams",
    "machines",
    "costs",
    "life",
    "false-alarms",
    "shifts",
    "estimate",
    "replay",
    "speed",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.csv.gz tables, at any depth")
    parser.add_argument(
        "--streams", type=Path, nargs="+", default=[], help="NAME.csv.gz tables whose rows are in time order"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=12, help="runs of stream-al on each table")
    parser.add_argument("--peer-seeds", type=int, default=2, help="runs of each peer; 0 leaves them out")
    parser.add_argument("--peer-cache", type=Path, help="a JSON file that keeps the peers' runs")
    parser.add_argument("--plot", type=Path, help="where to draw the learning curves")
    args = parser.parse_args()
    if args.seeds < 1 or args.peer_seeds < 0:
        parser.error("--seeds must be at least 1, and --peer-seeds at least 0")
    if not (paths := sorted(args.folder.rglob("*.csv.gz"))):
        parser.error(f"{args.folder} holds no .csv.gz table")
    tables, seeds = [Table.read(path) for path in paths], range(args.seeds)
    peers, peer_seeds = PeerRuns(args.peer_cache), range(args.peer_seeds)
    terms = seeds, peers, peer_seeds

    ordered = list(map(Table.read, args.streams))

    def on_streams() -> None:
        if ordered:
            streams.measure("Streams in their own order", ordered, *terms)

    def on_machines() -> None:
        streams.measure("Simulated machines", list(machines.tuned_on()), *terms)
        streams.measure("Simulated machines, held out", list(machines.held_out()), *terms)

    parts = {
        "streams": on_streams,
        "machines": on_machines,
        "accuracy": lambda: accuracy.measure("Accuracy", tables, seeds, peers, peer_seeds, args.plot),
        "held-out": lambda: accuracy.measure("Held out", list(accuracy.held_out()), seeds, peers, peer_seeds),
        "costs": lambda: costs.measure([*tables, *ordered], seeds),
        "life": lambda: life.measure(tables, seeds),
        "false-alarms": lambda: false_alarms.measure(tables),
        "shifts": lambda: shifts.measure(tables, seeds),
        "estimate": lambda: estimate.measure(tables, seeds),
        "replay": lambda: speed.replays(paths, tables),
        "speed": speed.measure,
    }
    with threadpool_limits(1):
        for part in args.only:
            parts[part]()


if __name__ == "__main__":
    main()
