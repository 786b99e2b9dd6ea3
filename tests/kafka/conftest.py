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
