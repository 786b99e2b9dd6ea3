"""The service: one session after another, until told to stop."""

import logging
import time

from stream_al.config import KafkaSettings
from stream_al.kafka.clients import TRANSACTION_SECONDS, Clients, KafkaError, SlowCommitError, explain
from stream_al.kafka.faults import PoisonError
from stream_al.kafka.session import Session, Setup, StoppedError

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1
LONGEST_TRANSACTION_SECONDS = 900  # The most that brokers allow by default.


def serve(settings: KafkaSettings, setup: Setup) -> None:
    """An abort cannot undo learning in memory, so every failure ends in a restore from the last commit."""
    transaction_seconds = TRANSACTION_SECONDS
    while not setup.stopping():
        setup.health.beat()
        with Clients(settings) as clients:
            try:
                Session(clients, setup, transaction_seconds).run()
                continue
            except StoppedError:
                return
            except PoisonError:  # In the last step. The next process meets it again, and deals with it.
                log.exception("the last step failed")
                return
            except KafkaError as error:
                setup.health.waiting_for = f"waiting for Kafka: {explain(error)}"
                log.warning("%s", setup.health.waiting_for)
                if isinstance(error, SlowCommitError):  # One record's outputs cannot be split over commits.
                    transaction_seconds = min(4 * transaction_seconds, LONGEST_TRANSACTION_SECONDS)
            setup.metrics.restarts.inc()
        time.sleep(PAUSE_SECONDS)
