"""Records a release's topics, backup and history: python -m tests.release.write_topics BROKERS FOLDER"""

import gzip
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.kafka.plant import OUTPUTS, QUIET, Plant
from tests.tools import eventually, stream_al

FLAGS = ["--lead", "fill", "--budget", "20%", "--recent-cases", "50", "--session-timeout", "10"]
UNREAD = 100  # The backup holds this many of the later events.


def records(plant):
    """The committed ones, as [role, partition, timestamp, key, value, headers]."""
    settings = {"group.id": "dump", "enable.partition.eof": True, "isolation.level": "read_committed"}
    for role in (*OUTPUTS, "events", "labels", "state", "routed"):
        reader, ended = Consumer({"bootstrap.servers": plant.servers, **QUIET, **settings}), set()
        reader.assign([TopicPartition(plant.topic(role), n, OFFSET_BEGINNING) for n in range(3)])
        while len(ended) < 3:
            if (message := reader.poll(60)).error():
                ended.add(message.partition())
                continue
            key, value = (each and each.decode("latin-1") for each in (message.key(), message.value()))
            headers = [(name, text.decode("latin-1")) for name, text in message.headers() or ()]
            yield role, message.partition(), message.timestamp()[1], key, value, headers
        reader.close()


def facts(plant):
    """The stops, the minutes and the labels, as the release itself gives them."""
    folder = tempfile.mkdtemp(dir=plant.folder)
    report = json.loads(stream_al("report", *plant.flags, "--json", "--history-dir", folder).stdout)
    labels = map(json.loads, plant.state("labels", "line-1").stdout.splitlines())
    return report["stops"], report["minutes"], {each["id"]: each["label"] for each in labels}


def history(plant):
    """The file of a console that has read all, as SQL."""
    folder = Path(tempfile.mkdtemp(dir=plant.folder))
    plant.start_console("--history-dir", folder).ready().stop()
    (path,) = folder.glob("*.sqlite")
    with closing(sqlite3.connect(path)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return "\n".join([*connection.iterdump(), f"PRAGMA user_version = {version};\n"])


def record(plant, folder):
    events = plant.line(80)
    cut, service = len(events) * 3 // 4, plant.start(*FLAGS).ready()
    for start in range(0, cut, 800):  # Several commits, so that the state has patches.
        plant.send("events", events[start : min(start + 800, cut)])
        time.sleep(1)
        plant.answer()
    time.sleep(5)
    service.stop()
    dump = {"prefix": plant.prefix, "flags": FLAGS, "records": list(records(plant)), "before": facts(plant)}
    label = {"stream": "line-1", "id": plant.read("predictions")[-2]["id"], "label": "roof / leak"}
    (folder / "history.sql").write_text(history(plant), "utf-8")
    plant.send("events", events[cut : cut + UNREAD])
    plant.state("backup", folder / "backup.gz")
    plant.start(*FLAGS).ready()
    plant.send("labels", [label])
    plant.send("events", events[cut + UNREAD :])
    eventually(lambda: plant.status("line-1")["cases"] == 80)
    time.sleep(5)
    dump |= {"events": events[cut:], "unread": UNREAD, "label": label, "after": facts(plant)}
    (folder / "topics.json.gz").write_bytes(gzip.compress(json.dumps(dump).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        plant = Plant(sys.argv[1], Path(folder))
        try:
            record(plant, Path(sys.argv[2]))
        finally:
            plant.close()
