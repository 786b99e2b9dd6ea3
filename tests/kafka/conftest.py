import json

import pytest

from stream_al.cli import main
from tests.kafka.administration import RELEASE, load
from tests.kafka.plant import Plant


@pytest.fixture
def make_plant(tmp_path):
    plants = []

    def make(servers):
        plants.append(Plant(servers, tmp_path))
        return plants[-1]

    yield make
    for plant in plants:
        plant.close()


@pytest.fixture
def plant(make_plant, broker):
    return make_plant(broker)


@pytest.fixture
def own_cluster(make_cluster):
    """Makes clusters that end with the test."""
    clusters = []

    def make(**options):
        clusters.append(make_cluster(**options))
        return clusters[-1]

    yield make
    for cluster in clusters:
        cluster.kill()


@pytest.fixture
def command(plant, capsys, tmp_path):
    """Runs a command in this process, and gives what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main([*map(str, arguments), *plant.flags]) == status, capsys.readouterr().err
        return capsys.readouterr()[bool(status)]

    return run


@pytest.fixture
def report(command, tmp_path_factory):
    """The report of a console that starts from nothing."""

    def read():
        folder = tmp_path_factory.mktemp("history")
        return json.loads(command("report", "--stream", "line-1", "--json", "--history-dir", folder))

    return read


@pytest.fixture
def backup(plant, command, tmp_path):
    """Of a plant whose service has stopped."""
    load(plant, [record for record in RELEASE["records"] if record[0] != "events"])
    command("state", "backup", tmp_path / "backup")
    return tmp_path / "backup"
