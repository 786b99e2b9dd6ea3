import argparse
import gc
import logging

from stream_al.cli.lifecycle import log_as_json, stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.config import KafkaSettings, StreamSettings, WebSettings
from stream_al.health import Health
from stream_al.inputs import Decoder, InputSettings
from stream_al.inputs.settings import RegistrySettings
from stream_al.kafka.service import serve
from stream_al.kafka.session import Setup
from stream_al.metrics import Metrics
from stream_al.web.monitoring import monitoring_app
from stream_al.web.server import serving

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    for section in (StreamSettings, KafkaSettings, RegistrySettings, WebSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    stopping = stop_on_signal()
    options = Options(args)
    kafka, web = options.section(KafkaSettings), options.section(WebSettings)
    decoder = Decoder(options.section(InputSettings), options.zone)
    warnings = options.check_streams()
    log_as_json()
    for warning in warnings:
        log.warning("%s", warning)
    setup = Setup(
        settings_of=options.stream, decoder=decoder, metrics=Metrics(), health=Health(), stopping=stopping
    )
    gc.set_threshold(50_000)  # Or each step would end with a collection.
    with serving(monitoring_app(setup.health, setup.metrics), web) as url:
        log.info("started", extra={"metrics": f"{url}/metrics", "brokers": kafka.bootstrap_servers})
        serve(kafka, setup)
    log.info("stopped")
