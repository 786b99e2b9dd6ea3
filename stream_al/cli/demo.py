import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stream_al.cli.lifecycle import stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.config import StreamSettings, WebSettings
from stream_al.drivers.demo import WINDOW, Demo, DemoSettings, ScoredStop
from stream_al.engine import Engine
from stream_al.errors import StreamALError
from stream_al.health import Health
from stream_al.names import fold
from stream_al.simulation import LEAD, LineSettings
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app
from stream_al.web.console.settings import ConsoleSettings
from stream_al.web.console.state import ConsoleState
from stream_al.web.server import serving

STEP_SECONDS = 0.05
SHOWN_STOPS = 8


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (DemoSettings, LineSettings, StreamSettings, ConsoleSettings, WebSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    stopping, options = stop_on_signal(), Options(args)
    line, console = options.section(LineSettings), options.section(ConsoleSettings)
    web = options.section(WebSettings)
    settings = options.stream(line.stream)
    if fold(settings.lead or LEAD) != LEAD:
        raise StreamALError(f"the simulated line's lead machine is {LEAD}: leave out --lead")
    engine = Engine(line.stream, settings.model_copy(update={"lead": LEAD}), persistent=False)
    for notice in engine.check_settings():
        print(f"stream-al: {notice.text}", file=sys.stderr)
    console_state, health = ConsoleState(hide_suggestions=console.hide_suggestions), Health()
    demo = Demo(engine, line, options.section(DemoSettings), console_state.take)
    app = console_app(
        console_state, demo, Access(console, web.host), health, metrics=demo.metrics, on_view=demo.hold
    )
    health.waiting_for = None
    with serving(app, web) as url:
        print(f"Play the operator of a simulated bottling line at {url}")
        print(f"Metrics are at {url}/metrics and Ctrl-C ends the demo.\n", flush=True)
        with _display(demo) as show:
            while demo.running and not stopping():
                health.beat()
                show(demo.step())
                time.sleep(STEP_SECONDS)
    print(_summary(demo))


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
            f"{', asked' if outcome.prediction.asked else ''}; {demo.status.labels} labels, "
            f"{demo.recent_accuracy:.0%} of the last {len(demo.latest)} right",
            flush=True,
        )


def _mark(outcome: ScoredStop) -> str:
    return "right" if outcome.right else "wrong"


def _panel(demo: Demo) -> Group:
    status, estimate = demo.status, demo.status.estimate
    stops = Table("stop", "model says", "sure", "", "", box=None, pad_edge=False)
    for outcome in list(demo.latest)[-SHOWN_STOPS:]:
        label, probabilities = outcome.prediction.label, outcome.prediction.probabilities
        stops.add_row(
            str(outcome.number),
            Text(label or "nothing"),
            f"{probabilities.get(label, 0):.0%}" if label else "",
            Text(_mark(outcome), "cyan" if outcome.right else "bold yellow"),
            "asked the operator" if outcome.prediction.asked else "",
        )
    bars = Table.grid(padding=(0, 2))
    for title, share, note in (
        (f"right, of the last {WINDOW}", demo.recent_accuracy, ""),
        ("right, of all stops", demo.accuracy, ""),
        ("its own estimate of that", estimate.accuracy, f"{estimate.low:.0%} to {estimate.high:.0%}"),
        ("stops labelled", status.labels / max(status.cases, 1), f"{status.labels} of {status.cases}"),
    ):
        bar = ProgressBar(1, share, width=30, complete_style="cyan", finished_style="cyan")
        bars.add_row(title, bar, f"{share:4.0%}", note)
    return Group(bars, "", stops, "")


def _summary(demo: Demo) -> str:
    status, estimate = demo.status, demo.status.estimate
    return (
        f"{status.cases} stops, {status.requests} requests; answers: {demo.answers['people']} yours and "
        f"{demo.answers['simulated']} simulated.\n"
        f"The model named the cause of {demo.accuracy:.0%} of all stops, "
        f"and of {demo.recent_accuracy:.0%} of the last {len(demo.latest)}.\n"
        f"Its own estimate for all: {estimate.accuracy:.0%} ({estimate.low:.0%} to {estimate.high:.0%})."
    )
