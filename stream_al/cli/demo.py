import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from pydantic import ValidationError
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stream_al.cli.lifecycle import stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.cli.terminal import progress
from stream_al.config import StreamSettings, WebSettings, first_problem
from stream_al.engine.engine import Engine
from stream_al.engines import new_engine
from stream_al.errors import StreamALError
from stream_al.health import Health
from stream_al.messages import Status
from stream_al.names import fold
from stream_al.offline.demo import WINDOW, Demo, DemoPlant, DemoSettings, ScoredStop
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.plant.brewery import BREWERY, WORN
from stream_al.report.history import Database
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app, console_parts
from stream_al.web.console.settings import ConsoleSettings
from stream_al.web.server import serving

STEP_SECONDS = 0.05
SHOWN_STOPS = 8
PAST_BUDGET = "10%"  # The default would ask about a third of the stops, and the past would take minutes.


class DemoLineSettings(LineSettings):
    plant: bool = True
    """simulate the plant with twins, a loop, silent conveyors and codes; --machines means the plain chain"""


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (DemoSettings, DemoLineSettings, StreamSettings, ConsoleSettings, WebSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    stopping, options = stop_on_signal(), Options(args)
    line, console = options.section(DemoLineSettings), options.section(ConsoleSettings)
    web = options.section(WebSettings)
    if options.stream(line.stream).machines and not options.is_given("plant"):
        line = line.model_copy(update={"plant": False})

    settings = options.section(DemoSettings)
    defaults = {"budget": PAST_BUDGET} if settings.past_seconds else {}

    def engine_of(stream: str) -> Engine:
        engine = new_engine(stream, _for_line(options.stream(stream), line, defaults), persistent=False)
        for notice in engine.check_settings():
            print(f"stream-al: {notice.text}", file=sys.stderr)
        return engine

    console_state, history, feed = console_parts(
        Database(), options.stream, hide_suggestions=console.hide_suggestions
    )
    feed.recall()
    health = Health()
    plant = DemoPlant(engine_of, line, settings, feed.publish)
    app = console_app(
        console_state,
        history,
        plant,
        Access(console, web.host),
        health,
        metrics=plant.metrics,
        on_view=plant.hold,
    )
    with serving(app, web) as url:
        lines = list(plant.lines.values())
        what = f"{len(lines)} simulated bottling lines" if lines[1:] else "a simulated bottling line"
        print(f"Play the operator of {what} at {url}")
        if plant.repair:
            name, day = plant.repair[0], plant.repair[1].date()
            print(f"On {name}, {WORN} was repaired on {day}. Did it help? {url}/?compare_at={day}#report")
        print(f"Metrics are at {url}/metrics and Ctrl-C ends the demo.\n", flush=True)
        with progress("playing the past") as show_share:
            for share in takewhile(lambda _: not stopping(), plant.catch_up()):
                health.beat()
                health.wait(f"playing the past: {share:.0%}", "reading", percent=round(100 * share))
                show_share(share)
        health.waiting_for = None
        with _display(lines[0]) as show:
            while any(each.running for each in lines) and not stopping():
                health.beat()
                outcomes, *_ = (each.step() for each in lines)  # The terminal follows the first line.
                show(outcomes)
                time.sleep(STEP_SECONDS)
    for name, each in plant.lines.items():
        print(f"{name}: " * (len(lines) > 1) + _summary(each))


def _for_line(settings: StreamSettings, line: LineSettings, defaults: dict[str, str]) -> StreamSettings:
    """With the line's lead, and with the plant's layout unless the user has given one."""
    if fold(settings.lead or LEAD) != LEAD:
        raise StreamALError(f"the simulated line's lead machine is {LEAD}: leave out --lead")
    flow = tuple(BREWERY.flow) if line.plant and not (settings.flow or settings.machines) else settings.flow
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    try:
        return StreamSettings.model_validate(defaults | given | {"lead": LEAD, "flow": flow})
    except ValidationError as error:
        raise StreamALError(first_problem(error)[1]) from None


@contextmanager
def _display(demo: Demo) -> Iterator[Callable[[list[ScoredStop]], None]]:
    if not sys.stdout.isatty():
        yield lambda outcomes: _print_lines(demo, outcomes)
        return
    with Live(_panel(demo), refresh_per_second=4) as live:
        yield lambda _: live.update(_panel(demo))


def _print_lines(demo: Demo, outcomes: list[ScoredStop]) -> None:
    for outcome in outcomes:
        print(
            f"stop {outcome.number}: model says {outcome.prediction.label or 'nothing'}, {_mark(outcome)}"
            f"; {demo.status.requests} questions, {demo.status.labels} labels, "
            f"{demo.recent_score.cause:.0%} of the last {len(demo.latest)} right "
            f"({demo.recent_score.baseline_cause:.0%} without answers)",
            flush=True,
        )


def _mark(outcome: ScoredStop) -> str:
    return "right" if outcome.score.cause else "only the place is right" if outcome.score.place else "wrong"


def _panel(demo: Demo) -> Group:
    status, recent = demo.status, demo.recent_score
    stops = Table("stop", "model says", "sure", "", "", box=None, pad_edge=False)
    for outcome in list(demo.latest)[-SHOWN_STOPS:]:
        label, probabilities = outcome.prediction.label, outcome.prediction.probabilities
        stops.add_row(
            str(outcome.number),
            Text(label or "nothing"),
            f"{probabilities.get(label, 0):.0%}" if label else "",
            Text(
                _mark(outcome),
                "cyan" if outcome.score.cause else "" if outcome.score.place else "bold yellow",
            ),
            "asked the operator" if demo.was_asked(outcome.prediction.id) else "",
        )
    bars = Table.grid(padding=(0, 2))
    bars.add_row(f"right, of the last {WINDOW}", "with answers", "", "without any", "")
    bars.add_row("  place and reason", *_bar(recent.cause), *_bar(recent.baseline_cause))
    bars.add_row("  place", *_bar(recent.place), *_bar(recent.baseline_place))
    totals = Table.grid(padding=(0, 2))
    totals.add_row("right, of all stops", f"{demo.score.cause:.0%}")
    totals.add_row("its own estimate of that", _estimate(status))
    totals.add_row("stops labelled", f"{status.labels} of {status.cases}")
    return Group(bars, "", totals, "", stops, "")


def _bar(share: float) -> tuple[ProgressBar, str]:
    return ProgressBar(1, share, width=20, complete_style="cyan", finished_style="cyan"), f"{share:4.0%}"


def _estimate(status: Status) -> str:
    if not status.estimate.is_known:
        return "unknown until a question is answered"
    return f"{status.estimate.accuracy:.0%} ({status.estimate.low:.0%} to {status.estimate.high:.0%})"


def _summary(demo: Demo) -> str:
    status, score, recent = demo.status, demo.score, demo.recent_score
    return (
        f"{status.cases} stops, {status.requests} requests; answers: {demo.answers['people']} yours and "
        f"{demo.answers['simulated']} simulated.\n"
        f"The model named the cause of {score.cause:.0%} of all stops, "
        f"and of {recent.cause:.0%} of the last {len(demo.latest)}.\n"
        f"Its own estimate for all: {_estimate(status)}.\n"
        f"Without any answer it would have named the cause of {score.baseline_cause:.0%}, "
        f"and the place of {score.baseline_place:.0%} instead of {score.place:.0%}."
    )
