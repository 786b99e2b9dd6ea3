"""How often a comparison is wrong on simulated plants, and how often it finds a repair.

Each plant runs for eight weeks. By default the simulator's own stops are compared. With --engine, its
reports go through the engine, the history and the report, at a budget of 5%.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from random import Random

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.output import show
from benchmarks.plants import FAMILIES, START, STREAM, PlantLog
from benchmarks.report import Log, play
from stream_al.config import StreamSettings
from stream_al.inputs import Entry
from stream_al.messages import stop_id
from stream_al.names import join_cause
from stream_al.offline.simulation.plant.design import Design, Incident
from stream_al.offline.simulation.plant.reporter import Reporter
from stream_al.report.comparison import FALSE_ALARMS
from stream_al.report.history import Database, Feed, StreamHistory
from stream_al.report.plant import plant_report
from stream_al.report.rates import Losses, change
from stream_al.report.selection import Filters

DAY, WEEKS = 86400, 28
TOP, LEFT = 3, 0.25  # So many of the largest causes are repaired, and keep this share of their faults.

Outcomes = defaultdict[str, list[bool]]


class TrueStops:
    """By cause: the day, the producing hours so far, and the minutes of each stop."""

    def __init__(self, family: str, design: Design, seed: str, days: int) -> None:
        stops, clock = defaultdict(list), [(0.0, 0.0)]
        changes = FAMILIES[family].changes(design, Random(f"{family}:changes:{seed}"))
        cause, since, hours = None, 0.0, 0.0
        for each in takewhile(lambda each: each.time < days * DAY, changes):
            if each.place == design.lead:
                if cause:
                    stops[cause].append((since / DAY, hours, (each.time - since) / 60))
                else:
                    hours += (each.time - since) / 3600
                cause, since = each.origin and each.origin.cause, each.time
                clock.append((since / DAY, hours))
        self._stops, self._clock = {cause: np.array(its).T for cause, its in stops.items()}, np.array(clock).T

    def largest(self) -> list[str]:
        """Of the first four weeks."""
        return sorted(self._stops, key=lambda cause: -self.losses(cause, 0, WEEKS).total)

    def losses(self, cause: str, first: int, days: int) -> Losses:
        day, hours, minutes = self._stops.get(cause, np.zeros((3, 0)))
        start, end = np.interp([first, first + days], *self._clock)
        chosen = (first <= day) & (day < first + days)
        return Losses(minutes[chosen], (hours[chosen] - start) / (end - start), end - start, days)


def from_stops(family: str, design: Design, seed: int, outcomes: Outcomes) -> None:
    steady = TrueStops(family, design, str(seed), 2 * WEEKS)
    causes = steady.largest()
    faults = [replace(f, per_day=f.per_day * LEFT) if f.cause in causes[:TOP] else f for f in design.faults]
    repaired = TrueStops(family, replace(design, faults=faults), f"{seed}:repaired", WEEKS)
    for cause in causes:
        before = steady.losses(cause, 0, WEEKS)
        for name, days in (("1 week", 7), ("4 weeks", WEEKS)):
            outcomes[name].append(change(before, steady.losses(cause, WEEKS, days)).changed is not None)
        if cause in causes[:TOP]:
            outcomes["found"].append(change(before, repaired.losses(cause, 0, WEEKS)).changed == "better")
    for day in range(WEEKS):
        sides = ((steady.losses(cause, day, WEEKS), steady.losses(cause, day + WEEKS, 1)) for cause in causes)
        changes = (change(*both, FALSE_ALARMS / len(causes)) for both in sides)
        outcomes["days"].append(any(each.changed == "worse" for each in changes))


@dataclass(frozen=True, kw_only=True)
class Repaired(Design):
    """Most incidents of the `repaired` causes no longer happen. It may be filled while the plant runs."""

    repaired: list[str]

    def incidents(self, random: Random, time: float = 0.0) -> Iterator[Incident]:
        for incident in super().incidents(random, time):
            if incident.fault.cause not in self.repaired or random.random() < LEFT:
                yield incident


def from_engine(family: str, design: Design, seed: int, outcomes: Outcomes) -> None:
    def day(number: int) -> str:
        return (START + timedelta(days=number)).isoformat()

    kind, plant = FAMILIES[family], PlantLog(Repaired(**vars(design), repaired=[]), [], {})
    repaired = plant.design.repaired
    reporter = Reporter(
        design, kind.reporting, Random(f"{family}:reports:{seed}"), stream=STREAM, start=START
    )
    for event, stop in reporter.reports(kind.changes(plant.design, Random(f"{family}:changes:{seed}"))):
        if (days := (event.timestamp - START).days) >= 2 * WEEKS:
            break
        if days >= WEEKS and not repaired:
            seconds = sum((Counter(each.seconds) for each in plant.stops.values()), Counter())
            repaired += [cause for cause, _ in seconds.most_common(TOP)]
        if stop:
            plant.stops[stop_id(STREAM, event.machine, event.timestamp)] = stop
        plant.log.append((event, stop and stop.cause))

    entries = [Entry(line, event, label) for line, (event, label) in enumerate(plant.log)]
    verdicts = play(Log(entries, {"lead": design.lead, "flow": design.flow}, Counter()), seed)
    with closing(Database()) as database, database.use() as connection:
        feed = Feed(database)
        feed.apply(lambda: [feed.take(message, number) for number, message in enumerate(verdicts)])
        lines = [StreamHistory(connection, STREAM)], lambda _: StreamSettings()
        for name, days in (("1 week", 7), ("4 weeks", WEEKS)):
            report = plant_report(*lines, Filters(end=day(WEEKS + days)), ["place", "reason"], day(WEEKS))
            rows = {join_cause(row["place"] or "", row["reason"]): row["changed"] for row in report.rows}
            steady = (cause for cause in design.causes if cause in rows and cause not in repaired)
            outcomes[name] += [rows[cause] is not None for cause in steady]
        outcomes["found"] += [rows.get(cause) == "better" for cause in repaired]
        for number in range(WEEKS, 2 * WEEKS):
            report = plant_report(*lines, Filters(start=day(number), end=day(number + 1)), ["place"])
            outcomes["days"].append(bool(report.worse))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.changes", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=2, help="plants of each family")
    parser.add_argument("--engine", action="store_true", help="measure the whole product")
    args = parser.parse_args()
    rows = []
    with threadpool_limits(1):
        for family in args.families:
            outcomes: Outcomes = defaultdict(list)
            for seed in range(args.seeds):
                design = FAMILIES[family].design(Random(f"{family}:design:{seed}"))
                (from_engine if args.engine else from_stops)(family, design, seed, outcomes)
            columns = (outcomes[name] for name in ("1 week", "4 weeks", "found", "days"))
            rows.append((family, *(f"{sum(each)} of {len(each)}" for each in columns)))
    header = "plants", "false, after 1 week", "false, after 4 weeks", "repairs found", "days with a list"
    show("Comparisons", header, rows)


if __name__ == "__main__":
    main()
