import argparse
import time
from collections import deque

from stream_al.cli.lifecycle import stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.config import StreamSettings, WebSettings
from stream_al.engine import Engine
from stream_al.errors import RefusedError
from stream_al.health import Health
from stream_al.messages import LabelRequest, Prediction
from stream_al.metrics import Metrics, Tally
from stream_al.simulation import LEAD, LineSettings
from stream_al.simulation.playback import Playback, PlaybackSettings
from stream_al.web.monitoring import monitoring_app
from stream_al.web.server import serving


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (PlaybackSettings, LineSettings, StreamSettings, WebSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    stopping, options = stop_on_signal(), Options(args)
    line = options.section(LineSettings)
    settings = options.stream(line.stream)
    engine = Engine(line.stream, settings.model_copy(update={"lead": settings.lead or LEAD}))
    playback = Playback(line, options.section(PlaybackSettings), settings.seed)
    health, metrics, right = Health(), Metrics(), deque[bool](maxlen=50)
    with serving(monitoring_app(health, metrics), options.section(WebSettings)) as url:
        print(f"A simulated bottling line is running. Metrics: {url}/metrics", flush=True)
        health.waiting_for = None
        while playback.running and not stopping():
            health.beat()
            events = playback.reports()
            tally = Tally(events=len(events))
            for outputs in engine.observe(events):
                for output in () if isinstance(outputs, RefusedError) else outputs:
                    tally.output(output)
                    if isinstance(output, Prediction):
                        right.append(output.label == playback.causes.get(output.id))
                        print(
                            f"stop {engine.cases}: {output.label}; {sum(right) / len(right):.0%} right",
                            flush=True,
                        )
                    elif isinstance(output, LabelRequest):
                        playback.ask(output.id)
            for label in playback.answers():
                tally.label(label, engine.label(label))
            metrics.count(line.stream, tally)
            metrics.show(engine.status(), engine.line.silences())
            time.sleep(0.1)
