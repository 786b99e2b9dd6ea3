"""Whatever fails, each case has one prediction, each request is sent once and each label is learned once."""

import random
import signal
import time

import pytest
from confluent_kafka import TopicPartition

from stream_al.config import KafkaSettings, StreamSettings
from stream_al.engines import Streams
from stream_al.kafka.clients import Clients, KafkaError, Membership
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_records import state_key
from stream_al.messages import FeatureEvent
from tests.tools import eventually, stream_al

STREAMS = ("oven-1", "oven-4", "oven-5")  # One in each of three slots.
BUDGET = "--budget", "5%"


def share_all_slots(*services):
    slots = [service.slots for service in services]
    return all(slots) and sorted(slot for its_slots in slots for slot in its_slots) == [0, 1, 2]


def test_kill_9_at_random_moments(plant):
    chance = random.Random(3)
    for _ in range(3):
        service = plant.start(*BUDGET).ready()
        plant.work(chance.uniform(0.3, 2), STREAMS)
        plant.send("events", plant.rows(200, STREAMS), key="id")
        time.sleep(chance.uniform(0, 0.1))
        service.kill()
    plant.start(*BUDGET)
    plant.assert_exactly_once(0.05)


def test_instances_join_leave_and_freeze(plant):
    first = plant.start(*BUDGET).ready()
    second, third = plant.start(*BUDGET), plant.start(*BUDGET)

    def work_until(check):
        eventually(lambda: plant.work(0.3, STREAMS, rows=4) or check(), 120)

    work_until(lambda: share_all_slots(first, second, third))
    plant.work(1, STREAMS)
    third.stop()
    work_until(lambda: share_all_slots(first, second))
    plant.work(1, STREAMS)
    first.process.send_signal(signal.SIGSTOP)
    work_until(lambda: share_all_slots(second))
    plant.work(1, STREAMS)
    first.process.send_signal(signal.SIGCONT)
    work_until(lambda: share_all_slots(first, second))
    plant.work(1, STREAMS)
    plant.assert_exactly_once(0.05)


def test_the_service_waits_for_an_absent_broker_and_outlives_its_restart(own_cluster, make_plant):
    cluster = own_cluster()
    plant = make_plant(cluster.servers)
    service = plant.start(*BUDGET)
    eventually(lambda: "waiting for Kafka" in service.get("/readyz").text)
    assert (service.get("/readyz").status_code, service.get("/healthz").status_code) == (503, 200)
    cluster.start()
    service.ready()
    plant.work(1, STREAMS)
    plant.send("events", plant.rows(500, STREAMS))
    cluster.kill()
    eventually(lambda: service.get("/readyz").status_code == 503)
    cluster.start()
    plant.work(1, STREAMS)
    plant.assert_exactly_once(0.05)


def test_one_broker_of_three_freezes_and_is_then_killed(own_cluster, make_plant):
    cluster = own_cluster(nodes=3)
    cluster.start()
    plant = make_plant(cluster.servers)
    eventually(lambda: len(plant.admin.list_topics(timeout=60).brokers) == 3)
    plant.start(*BUDGET).ready()

    def partitions():
        return plant.admin.list_topics(timeout=60).topics[plant.topic("state")].partitions

    plant.work(1, STREAMS)
    leader, places = partitions()[0].leader, [(plant.topic("state"), slot) for slot in range(3)]
    with Clients(KafkaSettings(bootstrap_servers=cluster.servers)) as clients:
        admin = clients.admin(120)
        admin._network.connections.config["request_timeout_ms"] = 600_000  # So that no timeout helps it.
        admin.log_ends(places)
        plant.send("events", plant.rows(200, STREAMS))
        cluster.nodes[leader].send_signal(signal.SIGSTOP)
        assert admin.log_ends(places).keys() == clients.admin().log_ends(places).keys()
    cluster.nodes[leader].send_signal(signal.SIGCONT)
    plant.work(1, STREAMS)
    eventually(lambda: all(len(partition.isrs) == 3 for partition in partitions().values()), 120)
    leader = partitions()[1].leader
    plant.send("events", plant.rows(200, STREAMS))
    cluster.kill(leader)
    plant.work(1, STREAMS)
    plant.assert_exactly_once(0.05)


def test_restore_from_a_compacted_state_topic(plant):
    eager = {"segment.ms": "200", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "100"}
    plant.create("state", 3, {"cleanup.policy": "compact", **eager})
    service = plant.start(*BUDGET, "--recent-cases", 50).ready()

    def compacted():
        plant.work(1, STREAMS)
        commits = service.metric("commit_seconds_count")
        return commits > 30 and plant.count("state", b'["", "offsets"]') < commits / 5

    eventually(compacted, 120)
    plant.settle()
    service.kill()
    plant.start(*BUDGET, "--recent-cases", 50).ready()
    plant.work(1, STREAMS)
    plant.assert_exactly_once(0.05)


def test_a_newer_state_is_refused_and_nothing_changes(plant):
    service = plant.start().ready()
    plant.send("events", plant.rows(5))
    plant.wait_for("predictions", 5)
    service.stop()
    producer, slot = plant.producer(), partition_of("oven", 3)
    producer.produce(plant.topic("state"), b'{"format": 99, "data": {}}', b'["oven", "engine"]', slot)
    producer.flush()
    plant.send("events", plant.rows(5))
    written = plant.count("state")
    assert "newer release" in stream_al("run", *plant.flags, "--port", 0, status=2).stderr
    assert plant.count("state") == written
    assert len(plant.read("predictions")) == 5


def test_offsets_lost_to_retention_are_reported_loudly(plant):
    plant.create("events", 1)
    plant.start().ready().stop()
    plant.send("events", plant.rows(30))
    for deletion in plant.admin.delete_records([TopicPartition(plant.topic("events"), 0, 20)]).values():
        deletion.result(30)
    service = plant.start().ready()
    assert [p["id"] for p in plant.wait_for("predictions", 10)] == [f"part-{n}" for n in range(20, 30)]
    assert service.metric("lost_records_total") == 20
    assert any(entry["level"] == "error" and "RECORDS LOST" in entry["message"] for entry in service.log)


def test_a_group_whose_offsets_expired_goes_on_from_the_state(plant):
    service = plant.start(*BUDGET).ready()
    plant.work(0.5, STREAMS)
    plant.settle()
    service.stop()
    plant.admin.delete_consumer_groups([plant.prefix])[plant.prefix].result(30)
    plant.start(*BUDGET).ready()
    plant.work(0.5, STREAMS)
    plant.assert_exactly_once(0.05)


def test_a_shift_is_asked_about_once_across_a_crash(plant):
    flags = "--shift", 40, "--budget", "10%"
    service = plant.start(*flags).ready()
    plant.send("events", plant.rows(70))
    plant.wait_for("predictions", 70)
    plant.answer()
    plant.send("events", plant.rows(20))
    service.kill()
    plant.start(*flags)
    plant.send("events", plant.rows(30))
    plant.wait_for("predictions", 120)
    asked = [
        int(request["id"].removeprefix("part-")) // 40 for request in plant.wait_for("label-requests", 22)
    ]
    assert asked == [0] * 14 + [1] * 4 + [2] * 4
    assert len({request["id"] for request in plant.read("label-requests")}) == 22
    assert len(plant.read("predictions")) == 120


def test_an_instance_that_lost_its_place_cannot_commit_even_without_new_input(plant):
    service = plant.start().ready()
    with Clients(KafkaSettings(bootstrap_servers=plant.servers)) as clients:
        records = {(plant.topic("predictions"), 0): [(b"zombie", b"{}", [])]}
        offsets = {(plant.topic("events"), 0): (0, "")}
        zombie = clients.transactions(f"{plant.prefix}-zombie")
        with pytest.raises(ValueError, match="live membership"):
            zombie.commit(records, offsets, Membership(plant.prefix, -1, ""))
        with pytest.raises(KafkaError, match="CommitFailed"):
            zombie.commit(records, offsets, Membership(plant.prefix, 1, "evicted"))
        clients.transactions(f"{plant.prefix}-zombie")
    plant.send("events", plant.rows(9, STREAMS))
    plant.assert_exactly_once(0.3)
    assert service.metric("reconnects_total") == 0


def test_a_restore_waits_for_the_former_owners_open_transaction(plant):
    plant.start().ready().stop()
    former = plant.producer(**{"transactional.id": f"{plant.prefix}-former"})
    former.init_transactions(30)
    former.begin_transaction()
    streams = Streams(lambda _: StreamSettings())
    list(streams.engine("oven").observe([FeatureEvent(features={"a": 1})]))
    for name, record in streams.save("oven").items():
        former.produce(plant.topic("state"), record, state_key("oven", name), partition_of("oven", 3))
    former.flush()
    service = plant.start()
    eventually(lambda: "restoring" in service.get("/readyz").text)
    time.sleep(1)
    assert "restoring" in service.get("/readyz").text
    former.commit_transaction(30)
    assert service.ready().metric("open_requests", stream="oven") == 1


def test_a_fault_of_ours_on_one_record_costs_only_that_record(plant):
    code = """
        from stream_al.engine.requester import Requester
        decide = Requester.decide
        def faulty(self, case, *more):
            outputs = decide(self, case, *more)
            return 1 / 0 if case.id == "part-3" else outputs
        Requester.decide = faulty
    """
    plant.start_patched(code).ready()
    plant.send("events", plant.rows(6))
    (letter,) = plant.dead_letters(1)
    assert (letter["reason"], b"part-3" in letter["value"]) == ("internal", True)
    assert [p["id"][-1] for p in plant.wait_for("predictions", 5)] == list("01245")
    assert plant.engine("oven").cases == 5
