import json
import uuid

import pytest
from kafka import KafkaAdminClient, KafkaProducer

from stream_al.cli import main


def test_a_file(write, capsys):
    path = write("timestamp,machine,state,label\n1772432049,wash,8,\x1b[2J\nnever,wash,8,\n1,late,8,\n")
    assert main(["check", str(path), "--state-table", "packml", "--lead", "fill", "--count", "2"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "line 2: stream 'default', 2026-03-02T06:14:09.000+00:00, machine 'wash' is failure, "
        "label '\\x1b[2J'",
        "line 3: refused: timestamp: 'never' is not a time",
        "The counts below cover these 2 records. The warnings cover 3 records.",
        "",
        "1 understood, 1 refused",
        "records 2: 1 used, 0 repeats, 0 ignored, 1 rejected",
        "stream 'default' has the machines 'wash'",
        "  its lead machine 'fill' is not in these records; --count reads more of them",
    ]


def test_a_table(write, capsys):
    assert main(["check", str(write("id;a;b;c\np;0,5;;B\n"))]) == 0
    assert "no time, id 'p', 3 features (a=0.5, b=missing, c='B')" in capsys.readouterr().out


def test_an_unusable_file(write, capsys):
    assert main(["check", str(write(""))]) == 2
    assert "is empty" in capsys.readouterr().err


def test_a_topic_is_shown_and_nothing_is_written(broker, write, capsys):
    prefix = uuid.uuid4().hex
    topic = f"{prefix}.kepware"
    admin, producer = KafkaAdminClient(bootstrap_servers=broker), KafkaProducer(bootstrap_servers=broker)
    try:
        admin.create_topics({topic: {"num_partitions": 1, "replication_factor": 1}})
        admin.wait_for_topics([topic])
        for tag in ("State", "Speed"):
            values = [{"id": f"L2.Filler.{tag}", "v": 8, "t": 1773133205120}]
            producer.send(topic, json.dumps({"values": values}).encode()).get(30)
        producer.send(topic, b"\x1b[2J\xff").get(30)
        config = write(f'[[sources]]\npreset = "kepware"\ntopic = "{topic}"\nstate_table = "weihenstephan"')
        flags = ["--config", str(config), "--bootstrap-servers", broker, "--topic-prefix", prefix]
        assert main(["check", *flags]) == 0
        assert [name for name in admin.list_topics() if name.startswith(prefix)] == [topic]
        assert prefix not in str(admin.list_groups())
    finally:
        producer.close()
        admin.close()
    output = capsys.readouterr().out
    assert "-> stream 'default', 2026-03-10T09:00:05.120+00:00, machine 'Filler' is lack" in output
    assert "-> ignored" in output
    assert "  \\x1b[2J\\xff\n  -> refused (malformed)" in output
    assert "it needs --lead" in output


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ('[sources]\npreset = "kepware"', "write each source as [[sources]], with two brackets"),
        ('[[sources]]\npreset = "kepware"\nlead = "fill"', "move it above the first [[sources]]"),
        ('[[sources]]\ntopics = "plant"', "a source has no setting 'topics'; is it 'topic'?"),
        ('[[sources]]\nquality = "q"', "is it 'fields.quality'?"),
        ('[[sources]]\nfields.time_stamp = "t"', "is it 'fields.timestamp'?"),
        ('[[sources]]\ntopic = "spBv1.0/#"', "'spBv1.0/#' cannot be a Kafka topic"),
        ('[[sources]]\ntopic = "plant.*"', "topic_pattern"),
    ],
)
def test_usual_mistakes_in_a_source_are_explained(tmp_path, capsys, config, advice):
    (tmp_path / "plant.toml").write_text(config)
    (tmp_path / "log.csv").write_text("timestamp,machine,state\n2026-03-10T09:00:00Z,fill,lack\n")
    assert main(["check", str(tmp_path / "log.csv"), "--config", str(tmp_path / "plant.toml")]) == 2
    assert advice in capsys.readouterr().err
