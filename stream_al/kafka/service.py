"""The service: one session after another, until told to stop."""

import logging
import time

from kafka.errors import KafkaError

from stream_al.config import KafkaSettings
from stream_al.errors import UnavailableError
from stream_al.kafka.clients import Clients, explain
from stream_al.kafka.session import Session, Setup, StoppedError
from stream_al.kafka.slot import PoisonError

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1


def serve(settings: KafkaSettings, setup: Setup) -> None:
    """An abort cannot undo learning in memory, so every failure ends in a restore from the last commit."""
    while not setup.stopping():
        setup.health.beat()
        with Clients(settings) as clients:
            try:
                Session(clients, setup).run()
                continue
            except StoppedError:
                return
            except PoisonError as error:
                setup.poison.add(error.origin)
                setup.health.waiting_for = "recovering from a fault"
                log.exception("a record could not be handled", extra={"origin": error.origin})
            except UnavailableError as error:
                setup.health.waiting_for = str(error)
                log.warning("%s", error)
            except KafkaError as error:
                setup.health.waiting_for = f"waiting for Kafka: {explain(error)}"
                log.warning("%s", setup.health.waiting_for)
            setup.metrics.restarts.inc()
        time.sleep(PAUSE_SECONDS)
