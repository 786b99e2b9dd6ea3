"""How often place and reason are named right on many kinds of line, and what a stop costs."""

import argparse
import tomllib
from collections.abc import Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

from threadpoolctl import threadpool_limits

from benchmarks.plants import FAMILIES, accuracy, cost, record
from benchmarks.plants.runs import Stops
from stream_al.inputs import Entry, InputSettings, in_time_order, read_file

PARTS = ("accuracy", "labels", "cost")
FIRST_SEED = 10  # The model's constants were chosen on lower seeds.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plants", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=3, help="plants of each family")
    parser.add_argument(
        "--logs", type=Path, help="a TOML file with a table of settings for each labelled log's path"
    )
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against the number of labels")
    args = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
    with threadpool_limits(1):
        if "cost" in args.only:
            cost.measure(FIRST_SEED)
        if "accuracy" in args.only:
            logs = tomllib.loads(args.logs.read_text()) if args.logs else {}
            families = {family: _plants(family, seeds) for family in args.families}
            accuracy.compare(
                families | {Path(path).name: _log(Path(path), each) for path, each in logs.items()}
            )
        if "labels" in args.only:
            accuracy.by_labels(
                [each for name in args.families for each in _plants(name, seeds[:1])], args.plot
            )


def _plants(family: str, seeds: range) -> Iterator[Stops]:
    for seed in seeds:
        plant = record(family, seed)
        settings = {"lead": plant.design.lead, "flow": plant.design.flow}
        yield Stops(plant.log, settings, [stop.seconds for stop in plant.stops.values()])


def _log(path: Path, settings: dict) -> Iterator[Stops]:
    entries = in_time_order(read_file(path, InputSettings(), lambda _: ZoneInfo("UTC")))
    yield Stops(((each.event, each.label) for each in entries if isinstance(each, Entry)), settings)


if __name__ == "__main__":
    main()
