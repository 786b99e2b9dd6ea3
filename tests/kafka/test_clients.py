"""The faults of kafka-python that the wrapper mends, each on a real socket or broker."""

import gc
import os
import socket
import threading

import pytest
from confluent_kafka.admin import NewPartitions
from kafka.errors import KafkaConnectionError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager

from scripts.broker import free_ports
from stream_al.config import KafkaSettings
from stream_al.kafka import group
from stream_al.kafka.clients import Clients, NoAnswerError, connections
from stream_al.kafka.ownership import slot_assignor
from stream_al.metrics import Metrics
from tests.tools import eventually


@pytest.fixture
def clients(broker):
    with Clients(KafkaSettings(bootstrap_servers=broker)) as clients:
        yield clients


@pytest.fixture
def silent():
    """Servers that accept a connection and say nothing, as a frozen broker does."""
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(5)]
    yield [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]
    for server in servers:
        server.close()


def settle(*members):
    """Poll until all are in one generation."""

    def settled():
        for member in members:
            member.poll_assigned(0.02)
        generations = {member.membership and member.membership.generation for member in members}
        return len(generations) == 1 and generations.pop()

    return eventually(settled)


def test_a_rejoin_that_new_metadata_began_ends_although_the_poll_timed_out(plant, clients, monkeypatch):
    plant.create("labels", 1)
    member = clients.member(plant.prefix, [labels := plant.topic("labels")], slot_assignor(1))
    settle(member)
    send = KafkaConnectionManager.send

    def slow_sync(manager, request, *more):
        async def later():
            await manager._net.sleep(0.3)
            return await send(manager, request, *more)

        return (
            manager.call_soon(later)
            if "SyncGroup" in type(request).__name__
            else send(manager, request, *more)
        )

    monkeypatch.setattr(KafkaConnectionManager, "send", slow_sync)
    plant.admin.create_partitions([NewPartitions(labels, 2)])[labels].result(60)

    def rejoined():
        member._network.cluster.request_update()
        member.poll_assigned(0.02)
        return member.membership and member.assignment() == [(labels, 0), (labels, 1)]

    eventually(rejoined)


def test_no_assignment_leaves_out_a_topic_that_only_another_member_knew_of(plant, clients):
    for role in ("events", "plc"):
        plant.create(role, 2)
    leader = clients.member(plant.prefix, [plant.topic("events")], slot_assignor(2))
    settle(leader)
    other = clients.member(plant.prefix, [plant.topic("plc")], slot_assignor(2))
    settle(other, leader)
    assert [topic for topic, _ in other.assignment()] == [plant.topic("plc")]


def test_a_join_waits_for_a_peer_that_restores_for_minutes(plant, monkeypatch):
    for role in ("labels", "routed"):
        plant.create(role, 2)
    with Clients(KafkaSettings(bootstrap_servers=plant.servers, topic_prefix=plant.prefix)) as clients:
        busy, new = (group.Group(clients, clients.admin(), [], [], 2, Metrics()) for _ in range(2))
        eventually(lambda: busy.poll() or busy.joined())
        new._joining_since -= 240
        assert not any(new.poll() or new.joined() for _ in range(5))
        eventually(lambda: busy.poll() or new.poll() or new.joined())


@pytest.mark.parametrize(
    ("server", "protocol"), [("absent", "PLAINTEXT"), ("silent", "PLAINTEXT"), ("silent", "SSL")]
)
def test_clients_that_cannot_connect_leave_no_file_or_thread(silent, monkeypatch, server, protocol):
    monkeypatch.setattr(connections, "CONNECT_SECONDS", 0.3)
    address = silent[0] if server == "silent" else f"127.0.0.1:{free_ports(1)[0]}"
    clients = Clients(KafkaSettings(bootstrap_servers=address, security_protocol=protocol))
    gc.collect()
    gc.disable()  # The service collects rarely, so nothing may be left to the collector.
    try:
        files, threads = len(os.listdir("/dev/fd")), set(threading.enumerate())
        for make in (clients.admin, clients.consumer, clients.producer):
            with pytest.raises(NoAnswerError, match=f"cannot connect to {address}"):
                make()
        eventually(lambda: len(os.listdir("/dev/fd")) <= files and set(threading.enumerate()) <= threads, 20)
    finally:
        gc.enable()


def test_every_client_finds_the_one_server_that_answers(broker, silent):
    with Clients(KafkaSettings(bootstrap_servers=[*silent, broker])) as clients:
        made = [clients.admin(), clients.consumer(), clients.producer(), clients.admin()]
        assert made[0].broker_count() == made[-1].broker_count() == 1


def test_asking_for_a_missing_topic_does_not_create_it(plant, clients):
    reader = clients.consumer()
    reader.assign([(plant.topic("state"), 0)])
    reader.poll(1)
    assert plant.topic("state") not in clients.admin().partition_counts()


def test_a_transaction_goes_on_after_its_coordinator_could_not_be_reached(plant, clients, monkeypatch):
    plant.create("events", 1)
    producer, failures = clients.transactions(plant.prefix), [KafkaConnectionError("refused")]
    await_ready = KafkaNetClient.await_ready

    def fail_once(*arguments):
        if failures:
            raise failures.pop()
        return await_ready(*arguments)

    monkeypatch.setattr(KafkaNetClient, "await_ready", fail_once)
    with producer.transaction():
        producer.send([(plant.topic("events"), b"key", b"value")])
    assert (failures, plant.count("events")) == ([], 1)
