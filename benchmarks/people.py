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

TAPS = None  # In place of a share: an operator who soon just confirms the suggestion, which is in view.
# Each operator's share of wrong answers. They answer in turn.
CREWS = {
    "careful": (0,),
    "15% wrong": (0.15,),
    "50% wrong": (0.5,),
    "one careful, one 50% wrong": (0, 0.5),
    "taps the suggestion": (TAPS,),
}
TAPS_AFTER = 15  # Careful answers.
JUDGED_AT = 40  # Answers of the last operator.
HEADER = "Simulated operators", "Cause", "Misbooked", "Held", "Too high", "Named", "Careful one ever named"


class Outcome(NamedTuple):
    cause: float  # The share of the later half of the final verdicts that is right.
    misbooked: float
    held: float
    shown_too_high: float  # NaN if the estimate knows nothing.
    named: float
    careful_named: float  # At any time.


def slip(cause: str, causes: Sequence[str], random: Random) -> str:
    """Another cause: by how often each occurs, or any one, with equal chance."""
    others = [other for other in causes if other != cause]
    return random.choice(others if random.random() < 0.5 else sorted(set(others)))


def play(stops: Stops, crew: Sequence[float | None], seed: int) -> Outcome:
    random, turns = Random(f"{seed}:{stops.seconds.total():.0f}"), cycle(enumerate(crew))
    causes = list(stops.causes.values())
    engine = new_engine(STREAM, stops.settings(budget="5%", seed=seed), explain=False, persistent=False)
    verdicts, answers, named, careful_named = {}, 0, False, False
    for result in engine.observe(stops.news):
        for output in (outputs := list(result)):
            if isinstance(output, LabelRequest):
                (name, wrong), answers = next(turns), answers + 1
                label = Label(stream=STREAM, id=output.id, label=stops.causes[output.id], labeller=str(name))
                if wrong is TAPS and answers > TAPS_AFTER:
                    label.label, label.suggestion_shown = output.suggestion, True
                elif wrong and random.random() < wrong:
                    label.label = slip(label.label, causes, random)
                outputs += engine.label(label)
                unreliable = engine.model.predictor.reliability.rating(label.labeller).unreliable
                careful_named |= unreliable and wrong == 0
                named = unreliable if answers <= JUDGED_AT * len(crew) else named
            elif isinstance(output, Verdict):
                verdicts[output.id] = output
    status, late = engine.status(), list(verdicts.values())[len(verdicts) // 2 :]
    rows = report_of(iter([*verdicts.values(), status])).rows
    true = np.mean([each.suggestion == stops.causes[each.id] for each in verdicts.values()])
    return Outcome(
        np.mean([each.label == stops.causes[each.id] for each in late]),
        *_judge({join_cause(row["place"] or "", row["reason"]): row for row in rows}, stops.seconds),
        status.estimate.accuracy - true if status.estimate.is_known else np.nan,
        named,
        careful_named,
    )


def _summary(runs: Sequence[Outcome]) -> list[str]:
    cause, misbooked, held, too_high, named, careful_named = np.array(runs).T
    shown = 100 * too_high[~np.isnan(too_high)]
    return [
        *(f"{each.mean():.0%}" for each in (cause, misbooked, held)),
        f"{shown.mean():+.0f} ({shown.max():+.0f})" if len(shown) else "none shown",
        *(f"{each.sum():.0f} of {len(runs)}" for each in (named, careful_named)),
    ]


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
    show("Wrong answers", HEADER, [(name, *_summary(runs)) for name, runs in results.items()])


if __name__ == "__main__":
    main()
