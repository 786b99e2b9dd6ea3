"""How often the root cause is named right on simulated lines: python -m benchmarks.line [LINE ...]"""

import argparse
import time
from collections.abc import Iterator, Sequence
from statistics import mean

from benchmarks.other_lines import PLANTS, START
from stream_al.config import StreamSettings
from stream_al.inputs import Entry
from stream_al.lines.new_stop import NewStop
from stream_al.lines.source import LineSource
from stream_al.messages import StateEvent, stop_id
from stream_al.offline.replay.replay import replay
from stream_al.offline.simulation import LEAD, MACHINES, LineSettings, simulate

STOPS = 2000
COLUMNS = ("rule alone", "most blamed", "--machines", "no order", "other names")

Log = list[tuple[StateEvent, str | None]]


def record(events: Iterator[tuple[StateEvent, str | None]]) -> Log:
    """The reports up to, but without, the stop after the last one wanted."""
    log: Log = []
    stops = 0
    for event, cause in events:
        stops += cause is not None
        if stops > STOPS:
            break
        log.append((event, cause))
    return log


def without_labels(log: Log, settings: StreamSettings) -> tuple[float, float]:
    """The accuracy of the rule's suspect, and of the machine with the highest blame."""
    line = LineSource("line", settings)
    news = [*(item for event, _ in log for item in line.observe(event)), *line.flush()]
    stops = [item for item in news if isinstance(item, NewStop)]
    causes = {stop_id("line", event.machine, event.timestamp): cause for event, cause in log if cause}
    return (
        mean(stop.prior.by_rule == causes[stop.id] for stop in stops),
        mean(stop.prior.likeliest == causes[stop.id] for stop in stops),
    )


def with_labels(log: Log, settings: StreamSettings, prefix: str = "") -> list[bool]:
    """Whether each stop was predicted right."""
    right: list[bool] = []
    entries = (Entry(number, event, cause and prefix + cause) for number, (event, cause) in enumerate(log, 1))
    replay(entries, lambda _: settings, on_prediction=lambda guess, truth: right.append(guess.label == truth))
    return right


def measure(name: str, seed: int) -> Sequence[float]:
    if name == "bottling":
        lead, machines, events = LEAD, list(MACHINES), simulate(LineSettings(), seed=seed, start=START)
    else:
        lead, machines, events = PLANTS[name].lead, PLANTS[name].machines, PLANTS[name].events(seed)
    log = record(events)
    options = {"lead": lead, "budget": "5%", "seed": seed}
    unordered = StreamSettings.model_validate(options)
    ordered = StreamSettings.model_validate(options | {"machines": machines})
    return (
        *without_labels(log, ordered),
        mean(with_labels(log, ordered)),
        mean(with_labels(log, unordered)[STOPS // 2 :]),
        mean(with_labels(log, unordered, prefix="cause at ")[STOPS // 2 :]),
    )


def speed() -> str:
    log = record(simulate(LineSettings(), seed=0, start=START))
    seconds = []
    for lead in ("a machine that never stops", LEAD):
        line, started = LineSource("line", StreamSettings(lead=lead)), time.process_time()
        for event, _ in log:
            line.observe(event)
        seconds.append(time.process_time() - started)
    report, stop = seconds[0] / len(log), (seconds[1] - seconds[0]) / STOPS
    return f"CPU time: {report * 1e6:.1f} µs a report, {stop * 1e3:.2f} ms a stop"


def main() -> None:
    lines = ["bottling", *PLANTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", nargs="*", metavar="LINE", help=f"any of {', '.join(lines)}")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.lines) - set(lines):
        parser.error(f"there is no line named {min(unknown)!r}")
    print(f"| line | {' | '.join(COLUMNS)} |\n|{' --- |' * (len(COLUMNS) + 1)}")
    for name in arguments.lines or lines:
        columns = zip(*(measure(name, seed) for seed in range(arguments.seeds)), strict=True)
        cells = [f"{mean(column):.3f} ({min(column):.3f})" for column in columns]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nThe mean over {arguments.seeds} seeds, and the worst. {speed()}")


if __name__ == "__main__":
    main()
