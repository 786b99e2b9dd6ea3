"""How right the report is on simulated plants: misbooked minutes, and how often its intervals hold."""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.output import show, with_spread
from benchmarks.plants import FAMILIES, STREAM, PlantLog, record
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.errors import RefusedError
from stream_al.messages import Label, LabelRequest, Status, Verdict
from stream_al.names import join_cause
from stream_al.report.downtime import Downtime, downtime
from stream_al.report.history import Database, Feed, StreamHistory
from stream_al.report.selection import Filters, Selection, calendar_of

LARGEST = 10
AUDITS = 1000
NORMAL_90 = 1.645


class Judgement(NamedTuple):
    """Widths are shares of the true minutes, summed over the largest causes."""

    answers: float
    misbooked: float
    held: float
    width: float
    audit_held: float
    audit_width: float
    audit_spread: float


def play(plant: PlantLog, **changes: object) -> Iterator[Verdict | Status]:
    """Each request is answered at once, and rightly."""
    settings = StreamSettings(
        **{"lead": plant.design.lead, "flow": plant.design.flow, "budget": "5%"} | changes
    )
    engine = new_engine(STREAM, settings, explain=False, persistent=False)

    def follow(outputs):
        yield from (output for output in outputs if isinstance(output, Verdict))
        for request in (output for output in outputs if isinstance(output, LabelRequest)):
            stop = plant.stops.get(request.id)
            yield from follow(engine.label(Label(stream=STREAM, id=request.id, label=stop and stop.cause)))

    for outputs in engine.observe([event for event, _ in plant.log]):
        yield from () if isinstance(outputs, RefusedError) else follow(outputs)
    yield from follow(engine.on_idle())
    yield engine.status()


def report_of(messages: Iterator[Verdict | Status]) -> Downtime:
    with closing(Database()) as database, database.use() as connection:
        feed = Feed(database)
        feed.apply(lambda: [feed.take(message, number) for number, message in enumerate(messages)])
        history = StreamHistory(connection, STREAM)
        return downtime(
            Selection(history, calendar_of(history, StreamSettings()), Filters()), ["place", "reason"]
        )


def judge(plant: PlantLog, report: Downtime) -> Judgement:
    """A cause that has no row counts as missed."""
    truth: Counter[str] = Counter()
    for stop in plant.stops.values():
        truth.update({cause: seconds / 60 for cause, seconds in stop.seconds.items()})
    rows = {join_cause(row["place"] or "", row["reason"]): row for row in report.rows}
    errors = (abs(rows.get(cause, {"minutes": 0})["minutes"] - truth[cause]) for cause in {*rows, *truth})
    causes = [cause for cause, _ in truth.most_common(LARGEST)]
    true = np.array([truth[cause] for cause in causes])
    low, high = (np.array([rows.get(cause, {end: 0})[end] for cause in causes]) for end in ("low", "high"))
    return Judgement(
        report.labelled,
        sum(errors) / 2 / truth.total(),
        np.mean((low - 0.01 <= true) & (true <= high + 0.01)),
        (high - low).sum() / true.sum(),
        *_audit(plant, causes, report.labelled),
    )


def _audit(plant: PlantLog, causes: list[str], size: int) -> tuple[float, float, float]:
    """As many stops, drawn at random. A cause gets its share of their minutes, with a normal interval.

    The spread is the range in which 90% of such audits fall: the width that their interval would need.
    """
    minutes = (
        np.array([[stop.seconds.get(cause, 0) for cause in causes] for stop in plant.stops.values()]) / 60
    )
    lengths = np.array([sum(stop.seconds.values()) for stop in plant.stops.values()]) / 60
    random = np.random.default_rng(0)
    drawn = np.array([random.choice(len(lengths), size, replace=False) for _ in range(AUDITS)])
    shares = minutes[drawn].sum(axis=1) / lengths[drawn].sum(axis=1, keepdims=True)
    residuals = minutes[drawn] - shares[:, None] * lengths[drawn, None]
    error = residuals.std(axis=1, ddof=1) * np.sqrt((1 - size / len(lengths)) / size)
    reach = NORMAL_90 * error / lengths[drawn].mean(axis=1, keepdims=True) * lengths.sum()
    estimates, true = shares * lengths.sum(), minutes.sum(axis=0)
    width = (estimates + reach - np.maximum(estimates - reach, 0)).mean(axis=0)
    spread = np.subtract(*np.quantile(estimates, [0.95, 0.05], axis=0))
    return np.mean(abs(estimates - true) <= reach), width.sum() / true.sum(), spread.sum() / true.sum()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=4, help="plants of each family")
    args = parser.parse_args()
    results = {}
    with threadpool_limits(1):
        for family in args.families:
            plants = (record(family, seed) for seed in range(args.seeds))
            results[family] = np.array([judge(plant, report_of(play(plant))) for plant in plants])
    results["**all**"] = np.vstack(list(results.values()))
    header = "plants", "answers", "misbooked", "held", "width", "audit: held", "audit: width", "audit: spread"
    rows = [
        (
            name,
            f"{figures[:, 0].mean():.0f}",
            with_spread(figures[:, 1]),
            *(with_spread(each, 2) for each in figures.T[2:]),
        )
        for name, figures in results.items()
    ]
    show("The report", header, rows)


if __name__ == "__main__":
    main()
