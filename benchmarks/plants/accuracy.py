"""Accuracy on each family of lines: beside a plain forest, and against the number of labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks import plants
from benchmarks.output import show
from benchmarks.plants.runs import Run, Stops
from stream_al.cli.simulate import FILE_START
from stream_al.messages import StateEvent
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.plant.brewery import BREWERY
from stream_al.offline.simulation.playback import record

BUDGETS = ("0%", "1%", "2%", "5%", "10%", "20%")
SELECTORS = {"auto": "#0072b2", "random": "#d55e00"}
YEARS_STOPS = 20_000
COINS = 3  # Runs for a family that has only one line, each with other coin flips.


def compare(families: Mapping[str, Sequence[Stops]]) -> None:
    rows = []
    for name, lines in families.items():
        pairs = [(stops, seed) for stops in lines for seed in range(COINS if len(lines) == 1 else 1)]
        runs = [stops.run(seed=seed) for stops, seed in pairs]
        forests = [stops.forest(run.labels, seed) for (stops, seed), run in zip(pairs, runs, strict=True)]
        ours, theirs = (Run(*np.mean(each, axis=0)) for each in (runs, forests))
        figures = ours.at_once, ours.place, ours.cause, theirs.cause, ours.misbooked, theirs.misbooked
        rows.append((name, f"{ours.labels:.0f}", *figures))
    header = "lines", "labels", "at once", "place", "cause", "forest: cause", "misbooked", "forest: misbooked"
    show("At 5%", header, rows)


def by_labels(lines: Sequence[Stops], plot: Path | None) -> None:
    means = {
        selector: [
            Run(*np.mean([each.run(budget, selector) for each in lines], axis=0)) for budget in BUDGETS
        ]
        for selector in SELECTORS
    }
    rows = [
        (budget, f"{auto.labels:.0f}", auto.cause, random.cause, auto.misbooked, random.misbooked)
        for budget, auto, random in zip(BUDGETS, *means.values(), strict=True)
    ]
    show("By labels", ("budget", "labels", "cause", "random: cause", "misbooked", "random: misbooked"), rows)
    if plot:
        _draw(means).savefig(plot, dpi=110)


def over_years() -> None:
    """The plant of `simulate --plant --seed 3` at 10%, which fills the model with labels four times over."""
    log = record(LineSettings(plant=True), 3, FILE_START, YEARS_STOPS, None)
    stops = Stops(log, {"lead": LEAD, "flow": BREWERY.flow})
    right = np.array([each.label == stops.causes[each.id] for each in stops.play("10%")[1]])
    rows = [(start, float(right[start : start + 2000].mean())) for start in range(0, len(right) - 1, 2000)]
    show("Over 20,000 stops", ("from stop", "cause"), rows)


def with_signals_only(seeds: range) -> None:
    """Machines say only whether they run, and no layout is given."""
    rows = []
    for family in ("brewery", "waves", "crates"):
        places = []
        for plant in (plants.record(family, seed) for seed in seeds):
            log = ((_signal(event), cause) for event, cause in plant.log)
            places.append(Stops(log, {"lead": plant.design.lead}).run().place)
        rows.append((family, *places))
    show("Right places, with run and stop signals only", ("lines", *map(str, seeds)), rows)


def _signal(event: StateEvent) -> StateEvent:
    state = event.state if event.state in ("productive", "planned") else "failure"
    return StateEvent(stream=event.stream, timestamp=event.timestamp, machine=event.machine, state=state)


def _draw(curves: dict[str, list[Run]]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    titles = {"cause": "Stops with the right place and reason", "misbooked": "Misbooked minutes"}
    for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (selector, runs), style in zip(curves.items(), ("o-", "s--"), strict=True):
            labels, values = [run.labels for run in runs], [getattr(run, name) for run in runs]
            axes.plot(
                labels, values, style, color=SELECTORS[selector], markersize=4, label=f"asking: {selector}"
            )
        axes.set(title=title, xlabel="labels in 2,000 stops", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure
