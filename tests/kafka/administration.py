"""What people do to a plant's topics, and the topics that the releases wrote."""

import gzip
import json
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from stream_al.config import KafkaSettings
from stream_al.kafka.clients import Clients
from stream_al.kafka.state_records import state_key
from stream_al.kafka.state_topic import LAYOUT, SLOT
from stream_al.kafka.topics import CONFIGS

FLAGS = ["--lead", "fill", "--budget", "10%"]
RELEASES = Path(__file__).parents[1] / "release"


def recording(folder):
    return json.loads(gzip.decompress((folder / "topics.json.gz").read_bytes()))


RELEASE = recording(RELEASES / "53e31c1")


def load(plant, records):
    """The recorded topics, under the prefix that their records name."""
    for role, settings in CONFIGS.items():
        plant.create(role.replace("_", "-"), 3, settings | {"retention.ms": "-1"})
    producer = plant.producer()
    for role, partition, timestamp, *texts, headers in records:
        key, value = (text and text.encode("latin-1") for text in texts)
        headers = [(name, text.encode("latin-1")) for name, text in headers]
        if key == state_key(SLOT, LAYOUT):
            value = _with_present_ids(plant, value)
        producer.produce(plant.topic(role), value, key, partition, timestamp=timestamp, headers=headers)
    assert producer.flush(60) == 0


def _with_present_ids(plant, record):
    """No broker lets us choose a topic's id, so the layout gets those of the copies."""
    layout = json.loads(record)
    if ids := layout["data"].get("topics"):
        with Clients(KafkaSettings(bootstrap_servers=plant.servers)) as clients:
            found = clients.admin().topic_ids([plant.topic(role) for role in ids])
        ids |= {role: found[plant.topic(role)] for role in ids}
    return json.dumps(layout).encode()


def configure(plant, role, settings):
    entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in settings.items()]
    resource = ConfigResource("topic", plant.topic(role), incremental_configs=entries)
    plant.admin.incremental_alter_configs([resource])[resource].result(60)


def trim(plant, role, share):
    """What a time limit does, which is lifted again later."""
    configure(plant, role, {"cleanup.policy": "delete"})
    reader = Consumer({"bootstrap.servers": plant.servers, "group.id": "test"})
    places = [TopicPartition(plant.topic(role), number) for number in range(3)]
    for place in places:
        place.offset = int(share * reader.get_watermark_offsets(place, 60)[1])
    reader.close()
    for done in plant.admin.delete_records(places).values():
        done.result(60)


def last_words(process):
    assert process.process.wait(60) == 2
    return process.log_file.read_text().splitlines()[-1]
