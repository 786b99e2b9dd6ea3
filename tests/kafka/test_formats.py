"""Binary formats through a real broker, and from a real MQTT broker."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from paho.mqtt.publish import single

from scripts.broker import free_ports, listening
from tests.inputs.registry import STATE_FIELDS, MockRegistry, avro_record, avro_writer
from tests.inputs.sparkplug import STATE, T, birth, data, payload, topic
from tests.tools import eventually, find, stream_al

BRIDGE = Path(__file__).parents[2] / "deploy/mqtt/bridge.py"


def sparkplug_flags(plant):
    plant.create("sparkplug", 3, {"retention.ms": "-1"})  # Some tests give their records old times.
    config = plant.folder / "plant.toml"
    source = 'preset = "sparkplug"\nstream = "line-2"\nstate_table = "packml"'
    config.write_text(f'lead = "fill"\nwait = 1\n[[sources]]\ntopic = "{plant.topic("sparkplug")}"\n{source}')
    return "--config", config


def durations(plant, count):
    def found():
        ended = {verdict["id"]: verdict["duration_seconds"] for verdict in plant.read("verdicts")}
        return [ended[stop] for stop in sorted(ended) if ended[stop]]

    eventually(lambda: len(found()) >= count)
    return found()


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_service_waits_for_its_registry_and_loses_nothing(plant):
    with MockRegistry() as registry:
        write = avro_writer(registry.url, avro_record("State", STATE_FIELDS))
        states = enumerate(["productive", "failure", "productive"])
        records = [
            write({"machine": "fill", "state": state, "timestamp": T + 60_000 * n}) for n, state in states
        ]
        registry.fault, registry.authorization = "hang up", "Bearer abc"
        flags = "--lead", "fill", "--wait", "1", "--schema-registry-url", registry.url
        service = plant.start(*flags, STREAM_AL_SCHEMA_REGISTRY_TOKEN="abc").ready()
        plant.send("events", [*records, records[-1], b"\0\0\0\0\x63\x02"], partition=0)
        eventually(lambda: "waiting for the schema registry" in service.get("/readyz").text)
        assert service.get("/healthz").status_code == 200
        assert not plant.raw("dead-letters")
        registry.fault = None
        assert durations(plant, 1) == [60]
        assert ["does not have it" in letter["detail"] for letter in plant.dead_letters(1)] == [True]
        eventually(lambda: service.metric("ignored_records_total", reason="repeat") == 1)
        assert service.ready().metric("reconnects_total") == 0


def test_aliases_survive_a_crash_and_a_rebalance(plant):
    def send(kind, value, partition):
        producer.produce(plant.topic("sparkplug"), value, topic(kind), partition)
        assert producer.flush(60) == 0

    def stop(second, alias, seconds):
        send("DDATA", data(second, alias, 9), 1)
        send("DDATA", data(second + 1, 3 - alias, 6), 1)  # The oil's 6 must not end the stop.
        send("DDATA", data(second + seconds, alias, 6), 1)

    flags, producer = sparkplug_flags(plant), plant.producer()
    send("DBIRTH", birth(0, 1, 2), 2)
    stop(10, 1, 11)
    send("DBIRTH", birth(30, 2, 1), 2)
    stop(40, 2, 12)
    first = plant.start(*flags).ready()
    assert durations(plant, 2) == [11, 12]
    eventually(lambda: first.metric("ignored_records_total", reason="other-tag") == 4)
    second = plant.start(*flags).ready()
    stop(70, 2, 13)
    assert durations(plant, 3) == [11, 12, 13]
    first.kill()
    stop(100, 2, 14)
    assert durations(plant, 4) == [11, 12, 13, 14]
    assert not plant.raw("dead-letters")
    second.stop()


def test_a_node_that_dies_after_a_restart_ends_the_stops_of_all_its_lines(plant):
    def send(second, path, *metrics, written=None, **fields):
        value = payload(second if written is None else written, *metrics, **fields)
        key, headers = path.split("/")[1], {"mqtt.topic": f"spBv1.0/ulm/{path}"}
        producer.produce(plant.topic("sparkplug"), value, key, timestamp=T + 1000 * second, headers=headers)
        assert producer.flush(60) == 0

    def state(line, code):
        return {"name": f"{line}/{STATE}", "int_value": code}

    flags, producer, lines = sparkplug_flags(plant), plant.producer(), ("a", "b", "c", "d")
    flags[1].write_text(flags[1].read_text().replace('stream = "line-2"', 'fields.stream = "$location[0]"'))
    send(0, "NBIRTH/edge", {"name": "bdSeq", "long_value": 3}, seq=0)
    send(1, "DBIRTH/edge/fill", *(state(line, 6) for line in lines), seq=1)
    send(60, "DDATA/edge/fill", *(state(line, 9) for line in lines), seq=4)
    service = plant.start(*flags).ready()
    eventually(lambda: service.metric("missed_messages_total") == 2)
    eventually(lambda: len({verdict["id"] for verdict in plant.read("verdicts")}) == 4)
    service.kill()
    plant.start(*flags).ready()
    send(70, "DDATA/other/fill", *(state(line, 6) for line in lines))
    send(80, "NDEATH/edge", {"name": "bdSeq", "long_value": 2}, written=0)
    send(100, "NDEATH/edge", {"name": "bdSeq", "long_value": 3}, written=0)
    send(9000, "DBIRTH/edge/fill", *(state(line, 6) for line in lines))
    assert durations(plant, 4) == [40] * 4
    assert {letter["reason"] for letter in plant.dead_letters(1)} == {"conflict"}


def test_the_mqtt_bridge(plant, tmp_path):
    mosquitto = find("mosquitto")
    (port,), flags = free_ports(1), sparkplug_flags(plant)
    config = tmp_path / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nqueue_qos0_messages true\n")
    settings = {"MQTT_URL": f"mqtt://127.0.0.1:{port}", "KAFKA_SERVERS": plant.servers}
    environment = os.environ | settings | {"KAFKA_TOPIC": plant.topic("sparkplug")}

    def bridge():
        return running(sys.executable, BRIDGE, env=environment, stdout=subprocess.PIPE)

    def publish(kind, value):
        single(topic(kind), value, hostname="127.0.0.1", port=port)

    with ExitStack() as stack:
        stack.enter_context(running(mosquitto, "-c", config))
        eventually(lambda: listening(port))
        with bridge() as first:
            assert b"copying" in first.stdout.readline()
            publish("DBIRTH", birth(0, 1, 2))
            eventually(lambda: plant.count("sparkplug") == 1)
        publish("DDATA", data(10, 1, 9))  # While the bridge is away.
        stack.enter_context(bridge())
        eventually(lambda: plant.count("sparkplug") == 2)
    shown = stream_al("check", *flags, *plant.flags).stdout
    assert "2026-03-10T09:00:10.000+00:00, machine 'fill' is failure" in shown
    assert "ignored fields: 'Oil'" in shown
