"""Accuracy on plants: with and without their layout, and against the number of labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.output import show, with_spread
from benchmarks.plants import STREAM, PlantLog, record
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.lines.new_stop import NewStop, StopEnd
from stream_al.lines.source import LineSource
from stream_al.messages import Label, LabelRequest, Prediction
from stream_al.names import split_cause

BUDGETS = ("0%", "1%", "2%", "5%", "10%", "20%")
SELECTORS = {"auto": "#0072b2", "random": "#d55e00"}
LATE = 1000  # Stops.


class Run(NamedTuple):
    labels: int
    place: float
    cause: float
    late_place: float
    late_cause: float


class Stops:
    """A plant's stops. They do not depend on labels, so they are read once for all runs."""

    def __init__(self, plant: PlantLog, flow: Sequence[str]) -> None:
        self._settings = {"lead": plant.design.lead, "flow": flow}
        self._causes = {key: stop.cause for key, stop in plant.stops.items()}
        line = LineSource(STREAM, StreamSettings(**self._settings))
        self._news: list[NewStop | StopEnd] = [each for event, _ in plant.log for each in line.observe(event)]
        self._news += line.flush()

    def by_rule(self) -> float:
        stops = (each for each in self._news if isinstance(each, NewStop) and each.id in self._causes)
        return np.mean([stop.prior.by_rule == split_cause(self._causes[stop.id])[0] for stop in stops])

    def run(self, budget: str, selector: str = "auto", seed: int = 0) -> Run:
        """Each request is answered at once, and rightly."""
        warm_up = {"warm_up": 0} if budget == "0%" else {}
        settings = StreamSettings(**self._settings, budget=budget, selector=selector, seed=seed, **warm_up)
        engine, right = new_engine(STREAM, settings, explain=False, persistent=False), []
        for outputs in engine.observe(self._news):
            for output in outputs:
                if isinstance(output, LabelRequest):
                    engine.label(Label(stream=STREAM, id=output.id, label=self._causes.get(output.id)))
                elif isinstance(output, Prediction) and (cause := self._causes.get(output.id)):
                    right.append((output.place == split_cause(cause)[0], output.label == cause))
        return Run(engine.status().labels, *np.mean(right, axis=0), *np.mean(right[-LATE:], axis=0))


def measure(families: Sequence[str], seeds: range, plot: Path | None) -> None:
    figures = {family: [] for family in families}
    curves, rules = {selector: [] for selector in SELECTORS}, []
    for family in families:
        for seed in seeds:
            plant = record(family, seed)
            bare, stops = Stops(plant, ()).run("5%"), Stops(plant, plant.design.flow)
            unlabelled = stops.run("0%")
            for selector, its_curves in curves.items():
                its_curves.append([unlabelled, *(stops.run(budget, selector) for budget in BUDGETS[1:])])
            auto, random = (curves[selector][-1][BUDGETS.index("5%")] for selector in SELECTORS)
            rules.append(stops.by_rule())
            late = bare.late_place, bare.late_cause
            figures[family].append((*late, rules[-1], unlabelled.place, auto.place, auto.cause, random.cause))
    figures["**all**"] = [row for rows in figures.values() for row in rows]
    header = (
        *("plants", "no layout: place", "no layout: cause", "rule: place", "no labels: place"),
        *("place", "cause", "random: cause"),
    )
    show("At 5%", header, [(name, *map(with_spread, np.transpose(rows))) for name, rows in figures.items()])

    means = {selector: [Run(*row) for row in np.mean(runs, axis=0)] for selector, runs in curves.items()}
    rows = [
        (budget, f"{auto.labels:.0f}", auto.place, auto.cause, random.place, random.cause)
        for budget, auto, random in zip(BUDGETS, *means.values(), strict=True)
    ]
    show("By labels", ("budget", "labels", "place", "cause", "random: place", "random: cause"), rows)
    if plot:
        _draw(means, np.mean(rules)).savefig(plot, dpi=110)


def _draw(curves: dict[str, list[Run]], rule: float) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    place, cause = figure.subplots(1, 2, sharey=True)
    place.axhline(rule, color="#666666", linestyle=":", label="the rule")
    for axes, name, title in ((place, "place", "The place"), (cause, "cause", "The place and the reason")):
        for (selector, runs), style in zip(curves.items(), ("o-", "s--"), strict=True):
            labels, values = [run.labels for run in runs], [getattr(run, name) for run in runs]
            axes.plot(
                labels, values, style, color=SELECTORS[selector], markersize=4, label=f"asking: {selector}"
            )
        axes.set(title=title, xlabel="labels in 2,000 stops", ylim=(-0.02, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    place.set_ylabel("stops named right")
    place.legend(frameon=False, loc="lower right")
    return figure
