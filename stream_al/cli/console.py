import argparse
import logging

from stream_al.cli.lifecycle import log_as_json, stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.config import KafkaSettings
from stream_al.health import Health
from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.console_backend import KafkaBackend
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app
from stream_al.web.console.settings import ConsoleSettings, ListenSettings
from stream_al.web.console.state import ConsoleState
from stream_al.web.server import serving

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (ConsoleSettings, ListenSettings, KafkaSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    stopping, options = stop_on_signal(), Options(args)
    settings, web = options.section(ConsoleSettings), options.section(ListenSettings)
    kafka, access = options.section(KafkaSettings), Access(settings, web.host)
    console_state, health = ConsoleState(hide_suggestions=settings.hide_suggestions), Health()
    backend = KafkaBackend(
        kafka, Decoder(options.section(InputSettings), options.zone), console_state, health
    )
    log_as_json()
    with serving(console_app(console_state, backend, access, health), web) as url:
        log.info("started", extra={"console": url, "brokers": kafka.bootstrap_servers})
        backend.follow(stopping)
    log.info("stopped")
