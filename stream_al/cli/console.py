import argparse
import logging
from contextlib import closing

from stream_al.cli.lifecycle import log_as_json, stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.config import KafkaSettings, StreamSettings
from stream_al.health import Health
from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.console_backend import KafkaBackend
from stream_al.kafka.history_reader import open_history
from stream_al.report.history import HistorySettings
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app, console_parts
from stream_al.web.console.settings import ConsoleSettings, ListenSettings
from stream_al.web.server import serving

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (ConsoleSettings, ListenSettings, HistorySettings, KafkaSettings):
        add_flags(parser, section)
    add_flags(parser, StreamSettings, only=["timezone", "roster", "schedule", "breaks", "planned_reasons"])


def run(args: argparse.Namespace) -> None:
    stopping, options = stop_on_signal(), Options(args)
    settings, web = options.section(ConsoleSettings), options.section(ListenSettings)
    kafka, access = options.section(KafkaSettings), Access(settings, web.host)
    kept, health = options.section(HistorySettings), Health()
    decoder = Decoder.without_registry(options.section(InputSettings), options.zone)
    options.stream(None)  # Refuse a bad zone or roster now.
    log_as_json()
    with closing(open_history(kept, kafka)) as database:
        console_state, history, feed = console_parts(
            database, options.stream, hide_suggestions=settings.hide_suggestions
        )
        backend = KafkaBackend(kafka, kept, decoder, feed, health)
        with serving(console_app(console_state, history, backend, access, health), web) as url:
            facts = {"console": url, "brokers": kafka.bootstrap_servers, "history": str(database.path)}
            log.info("started", extra=facts)
            backend.follow(stopping)
    log.info("stopped")
