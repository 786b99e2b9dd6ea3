import pytest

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
