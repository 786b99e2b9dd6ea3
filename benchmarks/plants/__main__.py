"""How often place and reason are named right on many kinds of line, and what a stop costs."""

import argparse
import gc
import tomllib
from collections.abc import Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

from threadpoolctl import threadpool_limits

from benchmarks.plants import FAMILIES, UNSEEN, ablations, accuracy, cost, record
from benchmarks.plants.runs import Stops
from stream_al.inputs import Entry, InputSettings, in_time_order, read_file

PARTS = ("accuracy", "ablations", "labels", "years", "signals", "cost")
FIRST_SEED = 10  # The model's constants were chosen on lower seeds.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plants", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--families", nargs="*", choices=FAMILIES | UNSEEN, default=[*FAMILIES, *UNSEEN])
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
        if "years" in args.only:
            accuracy.over_years()
        if "signals" in args.only:
            accuracy.with_signals_only(range(FIRST_SEED, FIRST_SEED + 3))
        if not {"accuracy", "ablations", "labels"} & set(args.only):
            return
        lines = {family: list(plant_stops(family, seeds)) for family in args.families}
        for path, settings in tomllib.loads(args.logs.read_text()).items() if args.logs else ():
            lines[Path(path).name] = [log_stops(Path(path), settings)]
        gc.freeze()
        if "accuracy" in args.only:
            accuracy.compare(lines)
        if "ablations" in args.only:
            ablations.measure({name: each[0] for name, each in lines.items()})
        if "labels" in args.only:
            accuracy.by_labels([each[0] for each in lines.values()], args.plot)


def plant_stops(family: str, seeds: range) -> Iterator[Stops]:
    for seed in seeds:
        plant = record(family, seed)
        settings = {"lead": plant.design.lead, "flow": plant.design.flow}
        yield Stops(plant.log, settings, [stop.seconds for stop in plant.stops.values()])


def log_stops(path: Path, settings: dict) -> Stops:
    entries = in_time_order(read_file(path, InputSettings(), lambda _: ZoneInfo("UTC")))
    return Stops(((each.event, each.label) for each in entries if isinstance(each, Entry)), settings)


if __name__ == "__main__":
    main()
