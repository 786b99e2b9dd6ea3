"""What wrong answers cost, and how soon a careless operator is named. All operators are simulated."""

import argparse
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.output import show
from benchmarks.plants import FAMILIES, STREAM
from benchmarks.plants.__main__ import FIRST_SEED, log_stops, plant_stops
from benchmarks.plants.runs import Stops
from benchmarks.report import LARGEST, report_of
from stream_al.engines import new_engine
from stream_al.messages import Label, LabelRequest, Verdict
from stream_al.names import join_cause

# Each operator's share of wrong answers. They answer in turn.
CREWS = {"careful": (0,), "15% wrong": (0.15,), "one careful, one 50% wrong": (0, 0.5)}
JUDGED_AT = 40  # Answers of the last operator.


class Outcome(NamedTuple):
    cause: float  # The share of the later half of the final verdicts that is right.
    misbooked: float
    held: float
    shown_too_high: float
    reliability: float
    named: float
    others_named: float


def slip(cause: str, causes: Sequence[str], random: Random) -> str:
    """Another cause: by how often each occurs, or any one, with equal chance."""
    others = [other for other in causes if other != cause]
    return random.choice(others if random.random() < 0.5 else sorted(set(others)))


def play(stops: Stops, crew: Sequence[float], seed: int) -> Outcome:
    random, turns, causes = (
        Random(f"{seed}:{stops.seconds.total():.0f}"),
        cycle(enumerate(crew)),
        list(stops.causes.values()),
    )
    settings = stops.settings(budget="5%", seed=seed)
    engine = new_engine(STREAM, settings, explain=False, persistent=False)
    verdicts, answers, labellers = {}, 0, []
    for result in engine.observe(stops.news):
        for output in (outputs := list(result)):
            if isinstance(output, LabelRequest):
                (name, wrong), cause = next(turns), stops.causes[output.id]
                cause = slip(cause, causes, random) if random.random() < wrong else cause
                outputs += engine.label(Label(stream=STREAM, id=output.id, label=cause, labeller=str(name)))
                if (answers := answers + 1) == JUDGED_AT * len(crew):
                    labellers = sorted(engine.status().labellers, key=lambda each: each.name)
            elif isinstance(output, Verdict):
                verdicts[output.id] = output
    status, late = engine.status(), list(verdicts.values())[len(verdicts) // 2 :]
    rows = report_of(iter([*verdicts.values(), status])).rows
    *others, last = labellers
    return Outcome(
        np.mean([each.label == stops.causes[each.id] for each in late]),
        *_judge({join_cause(row["place"] or "", row["reason"]): row for row in rows}, stops.seconds),
        status.estimate.accuracy
        - np.mean([each.suggestion == stops.causes[each.id] for each in verdicts.values()]),
        last.reliability.accuracy,
        last.unreliable,
        any(each.unreliable for each in others),
    )


def _judge(rows: Mapping[str, Any], seconds: Counter[str]) -> tuple[float, float]:
    """A cause without a row or without an interval counts as missed."""
    apart = sum(
        abs(rows.get(cause, {}).get("minutes", 0) * 60 - seconds[cause]) for cause in {*rows, *seconds}
    )
    held = [
        cause in rows
        and rows[cause]["low"] is not None
        and rows[cause]["low"] <= true / 60 <= rows[cause]["high"]
        for cause, true in seconds.most_common(LARGEST)
    ]
    return apart / 2 / seconds.total(), np.mean(held)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.people", description=__doc__)
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=1, help="sets of answers for each line")
    parser.add_argument("--logs", type=Path, help="as for benchmarks.plants")
    args = parser.parse_args()
    logs = tomllib.loads(args.logs.read_text()) if args.logs else {}
    lines = chain(
        *(plant_stops(family, range(FIRST_SEED, FIRST_SEED + 1)) for family in args.families),
        (log_stops(Path(path), settings) for path, settings in logs.items()),
    )
    results: dict[str, list[Outcome]] = {name: [] for name in CREWS}
    with threadpool_limits(1):
        for stops in lines:
            for name, crew in CREWS.items():
                results[name] += (play(stops, crew, FIRST_SEED + seed) for seed in range(args.seeds))
    header = "who answers", *(name.replace("_", " ") for name in Outcome._fields)
    show("People's answers", header, [(name, *np.mean(runs, axis=0)) for name, runs in results.items()])


if __name__ == "__main__":
    main()
