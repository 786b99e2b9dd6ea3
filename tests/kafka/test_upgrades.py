"""The topics and backups of every release are taken over."""

import json

import pytest
from confluent_kafka.admin import NewPartitions

from stream_al.kafka.ownership import partition_of
from tests.kafka.administration import RELEASES, load, recording
from tests.tools import eventually


def folders(name):
    found = sorted(path.parent for path in RELEASES.glob(f"*/{name}"))
    return pytest.mark.parametrize("folder", found, ids=[folder.name for folder in found])


@pytest.fixture
def facts(command, report):
    def read():
        labels = map(json.loads, command("state", "labels", "line-1").splitlines())
        shown = report()
        return [
            shown["stops"],
            pytest.approx(shown["minutes"]),
            {each["id"]: each["label"] for each in labels},
        ]

    return read


@folders("topics.json.gz")
def test_the_topics_of_a_release_are_taken_over(plant, facts, report, folder):
    release = recording(folder)
    plant.prefix = plant.flags[-1] = release["prefix"]
    load(plant, release["records"])
    service = plant.start(*release["flags"]).ready()
    assert (facts(), report()["warnings"]) == (release["before"], [])
    # The release had written the stops' verdicts to another partition than they go to now.
    grown = next(
        count for count in range(4, 20) if partition_of("line-1", count) != partition_of("line-1", 3)
    )
    topic = plant.topic("verdicts")
    plant.admin.create_partitions([NewPartitions(topic, grown)])[topic].result(60)
    service.stop()
    service = plant.start(*release["flags"]).ready()
    plant.send("events", release["events"])
    plant.send("labels", [release["label"]])
    eventually(lambda: facts() == release["after"])
    assert service.metric("lost_records_total") == service.metric("dead_letters_total") == 0


@folders("backup.gz")
def test_the_backup_of_a_release_is_restored(plant, command, facts, report, folder):
    release = recording(folder)
    plant.create("events", 3, {"retention.ms": "-1"})  # However old the unread events have become.
    assert f"unread events: {release['unread']}" in command("state", "restore", folder / "backup.gz")
    assert (facts(), report()["warnings"]) == (release["before"], [])
    service = plant.start(*release["flags"]).ready()
    plant.send("events", release["events"][release["unread"] :])
    plant.send("labels", [release["label"]])
    eventually(lambda: facts() == release["after"])
    assert service.metric("lost_records_total") == service.metric("dead_letters_total") == 0
