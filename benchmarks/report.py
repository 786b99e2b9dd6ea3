"""How right the report is: misbooked minutes, and how often its intervals hold."""

import argparse
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.output import show
from benchmarks.plants import FAMILIES, UNSEEN, record
from stream_al.config import StreamSettings
from stream_al.inputs import Entry, InputSettings, in_time_order, read_file
from stream_al.messages import Verdict
from stream_al.names import fold, join_cause
from stream_al.offline.replay.replay import replay
from stream_al.report.downtime import Downtime, downtime
from stream_al.report.history import Database, Feed, StreamHistory, stream_names
from stream_al.report.selection import Filters, Selection, calendar_of

LARGEST = 10
FIRST_SEED = 20  # The intervals' constants were chosen on lower seeds.
FILES = {
    "smt": ("placer2", "loader > printer > spi > placer1 > placer2 > placer3 > reflow > aoi > unloader"),
    "assembly": (
        "screwdriver",
        "load_a > press > join > screwdriver > tester > marker > pack; load_b > winder > welder > join; "
        "tester > rework > tester",
    ),
    "retrofit": ("wrapper", "mixer > former > cutter > wrapper > cartoner > packer"),
    "steel_stops": ("main", ""),
}


class Log(NamedTuple):
    entries: list[Entry]
    settings: dict[str, object]
    truth: Counter[str]  # Minutes by folded cause.


class Judgement(NamedTuple):
    answers: float
    misbooked: float
    held: float
    width: float


def simulated(family: str, seed: int, stops: int = 2000) -> Log:
    plant, truth = record(family, seed, stops), Counter[str]()
    for stop in plant.stops.values():
        truth.update({fold(cause): seconds / 60 for cause, seconds in stop.seconds.items()})
    entries = [Entry(line, event, label) for line, (event, label) in enumerate(plant.log)]
    return Log(entries, {"lead": plant.design.lead, "flow": plant.design.flow}, truth)


def recorded(path: Path, lead: str, flow: str) -> Log:
    """A label holds from its row until the next label, or until the lead no longer stands."""
    entries = list(in_time_order(read_file(path, InputSettings(), lambda _: UTC)))
    own = sorted(
        (each for each in entries if each.event.machine == lead), key=lambda each: each.event.timestamp
    )
    truth, cause = Counter[str](), None
    for entry, following in pairwise(own):
        cause = None if entry.event.state in ("productive", "planned") else entry.label or cause
        if cause:
            truth[fold(cause)] += (following.event.timestamp - entry.event.timestamp).total_seconds() / 60
    return Log(entries, {"lead": lead, "flow": flow}, truth)


def play(log: Log, seed: int = 0, wrong: float = 0, **changes: object) -> list[Verdict]:
    """Each request is answered at once. A wrong answer names any other cause of the log."""
    random, causes = Random(seed), sorted({entry.label for entry in log.entries if entry.label})
    entries = [
        Entry(entry.line, entry.event, random.choice([cause for cause in causes if cause != entry.label]))
        if entry.label and random.random() < wrong
        else entry
        for entry in log.entries
    ]
    settings, verdicts = StreamSettings(**log.settings | {"budget": "5%", "seed": seed} | changes), {}
    replay(entries, lambda _: settings, on_verdict=lambda verdict: verdicts.update({verdict.id: verdict}))
    return list(verdicts.values())


def report_of(verdicts: Iterable[Verdict]) -> Downtime:
    with closing(Database()) as database, database.use() as connection:
        feed = Feed(database)
        feed.apply(lambda: [feed.take(verdict, number) for number, verdict in enumerate(verdicts)])
        history = StreamHistory(connection, *stream_names(connection))
        selection = Selection(history, calendar_of(history, StreamSettings()), Filters())
        return downtime(selection, ["place", "reason"])


def judge(truth: Counter[str], report: Downtime) -> Judgement:
    """A cause that has no row, or no interval, counts as missed."""
    rows = {fold(join_cause(row["place"] or "", row["reason"])): row for row in report.rows}
    errors = (abs(rows.get(cause, {"minutes": 0})["minutes"] - truth[cause]) for cause in {*rows, *truth})
    causes = [cause for cause, _ in truth.most_common(LARGEST)]
    true = np.array([truth[cause] for cause in causes])
    low, high = (np.array([rows.get(cause, {}).get(end) or 0 for cause in causes]) for end in ("low", "high"))
    held = np.mean((low - 0.01 <= true) & (true <= high + 0.01))
    return Judgement(report.labelled, sum(errors) / 2 / truth.total(), held, (high - low).sum() / true.sum())


def logs(names: list[str], seeds: range, data: Path | None) -> Iterator[tuple[str, int, Log]]:
    """Each seed is another plant of a family, and other coins for a file."""
    for name in names:
        if name not in FILES:
            yield from ((name, seed, simulated(name, seed)) for seed in seeds)
        elif data:
            log = recorded(next(data.rglob(f"{name}.*")), *FILES[name])
            yield from ((name, seed, log) for seed in seeds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("--lines", nargs="+", choices=(names := [*FAMILIES, *UNSEEN, *FILES]), default=names)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--data", type=Path, help=f"a folder with the logs {', '.join(FILES)}")
    parser.add_argument("--wrong", type=float, default=0, help="the share of answers that are wrong")
    args, results = parser.parse_args(), {}
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        for name, seed, log in logs(args.lines, range(FIRST_SEED, FIRST_SEED + args.seeds), args.data):
            results.setdefault(name, []).append(judge(log.truth, report_of(play(log, seed, args.wrong))))
    results["**all**"] = [each for judged in results.values() for each in judged]
    rows = [
        (name, f"{answers:.0f}", f"{misbooked:.1%}", f"{held:.0%}", f"{width:.2f}")
        for name, judged in results.items()
        for answers, misbooked, held, width in [np.mean(judged, axis=0)]
    ]
    show("The report", ("lines", *Judgement._fields), rows)


if __name__ == "__main__":
    main()
