from types import SimpleNamespace

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.kafka.statuses import Statuses
from stream_al.metrics import Metrics


def test_a_service_without_news_repeats_one_status_so_that_consoles_know_it_runs():
    engines = {name: new_engine(name, StreamSettings()) for name in ("one", "two")}
    statuses, written = Statuses(SimpleNamespace(engines=engines), Metrics()), []
    statuses.touch(engines)
    for second in range(100, 101 + 3 * limits.HEARTBEAT_SECONDS):
        statuses.publish(second, SimpleNamespace(publish=written.extend))
    assert len(written) == len(engines) + 3
