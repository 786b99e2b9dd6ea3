import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of the many processes would compile our code anew.

import pytest
from hypothesis import HealthCheck, settings

from scripts.broker import VERSION, Cluster, free_ports, missing_tools
from tests.tools import need

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")
pytest.register_assert_rewrite("tests.kafka.plant")

# A broker that notices things sooner than one in production would.
IMPATIENT = {
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "log.cleaner.backoff.ms": 200,
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
}

# `make quick` runs the tests under tests/ whose names start with one of QUICK, but with none of SLOW.
QUICK = (
    "lines/",
    "offline/replay/",
    "offline/simulation/",
    "engine/",
    "inputs/",
    "learners/",
    "release/",
    "report/",
    "selection/",
    "test_",
    "web/test_console_state.py",
)
SLOW = (
    "engine/test_invariants.py::test_batches_and_restarts_change_nothing",
    "engine/test_stop_requests.py::test_choosing_the_questions",
    "report/test_command.py::test_the_intervals_hold",
    "test_docs.py::test_the_walkthrough_runs",
    "test_own_model.py::test_the_classifier_passes_rivers_checks",
)
# Each file runs in one process. These go first, so that no process is left alone with a long one at the end.
FIRST = ("web/test_operators.py", "web/test_walk", "test_docs.py", "cli/test_demo.py", "kafka/", "web/")
OTHER_PROGRAMS = {"make_cluster", "browser"}  # The fixtures that start Kafka and Chromium.


@pytest.hookimpl(tryfirst=True)  # Before pytest selects by marker.
def pytest_collection_modifyitems(items):
    names = {
        item: f"{item.path.relative_to(Path(__file__).parent).as_posix()}::{item.name}" for item in items
    }
    items.sort(key=lambda item: [not names[item].startswith(first) for first in FIRST])
    for item, name in names.items():
        if name.startswith(QUICK) and not name.startswith(SLOW) and not OTHER_PROGRAMS & {*item.fixturenames}:
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("STREAM_AL_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session", autouse=True)
def _no_history_in_the_users_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def make_cluster(tmp_path_factory):
    """Makes clusters that are not yet started, and kills them in the end."""
    clusters = []

    def make(nodes=1, settings=None, listeners=(), version=VERSION):
        need(missing_tools(version))
        folder = tmp_path_factory.mktemp("kafka")
        clusters.append(Cluster(folder, free_ports(nodes), IMPATIENT | (settings or {}), listeners, version))
        return clusters[-1]

    yield make
    for cluster in clusters:
        cluster.kill()


@pytest.fixture(scope="session")
def broker(make_cluster):
    """The address of a real Apache Kafka that all tests share, each under its own topic prefix."""
    cluster = make_cluster()
    cluster.start()
    return cluster.servers
