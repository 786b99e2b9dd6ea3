"""The brokers that plants have: old releases, and managed services that forbid topic settings."""

import shutil
import subprocess

import pytest
from confluent_kafka.admin import ConfigResource

from scripts.broker import OLDER_VERSIONS, VERSION, jars
from tests.tools import eventually, need, stream_al

POLICY = """
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

public class Managed implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (topic.topic().startsWith("__")) return;
        Map<String, String> settings = topic.configs();
        if (settings.containsKey("segment.ms") || settings.containsKey("segment.bytes"))
            throw new PolicyViolationException("not allowed");
        if (topic.topic().startsWith("plain") && "compact".equals(settings.get("cleanup.policy")))
            throw new PolicyViolationException("no compaction in this tier");
    }
    public void configure(Map<String, ?> settings) {}
    public void close() {}
}
"""
STREAMS = ("oven-1", "oven-4", "oven-5")


@pytest.mark.parametrize(
    "version",
    [*OLDER_VERSIONS, *(pytest.param(v, marks=pytest.mark.soak) for v in ("3.0.2", "3.9.1", "4.3.1"))],
)
def test_the_service_and_the_console_work_on_kafka(own_cluster, make_plant, version):
    (cluster := own_cluster(version=version)).start()
    plant = make_plant(cluster.servers)
    console = plant.start_console().ready()
    service = plant.start("--budget", "5%").ready()
    plant.work(1, STREAMS)
    service.kill()
    plant.start("--budget", "5%")
    plant.work(1, STREAMS)
    plant.assert_exactly_once(0.05)
    assert "done" in plant.state("freeze", "oven-1").stdout
    eventually(lambda: "oven-1" in console.get("/api/streams").text)


def test_topics_are_created_without_the_settings_that_a_managed_service_forbids(own_cluster, make_plant):
    need(None if shutil.which("javac") else "this test needs javac (apt-get install default-jdk-headless)")
    cluster = own_cluster(settings={"create.topic.policy.class.name": "Managed"})
    (source := cluster.folder / "Managed.java").write_text(POLICY)
    subprocess.run(
        ["javac", "-cp", f"{jars(VERSION)}/*", "-d", cluster.folder / "plugins", source], check=True
    )
    cluster.start()
    plant = make_plant(cluster.servers)
    service = plant.start().ready()
    plant.send("events", plant.rows(3))
    plant.wait_for("predictions", 3)
    (described,) = plant.admin.describe_configs([ConfigResource("topic", plant.topic("state"))]).values()
    settings = described.result(60)
    assert [settings[name].value for name in ("cleanup.policy", "max.message.bytes")] == [
        "compact",
        "8000000",
    ]
    refused = {entry["topic"]: sorted(entry["refused"]) for entry in service.log if "refused" in entry}
    assert refused[plant.topic("state")] == ["segment.bytes", "segment.ms"]

    flags = "--bootstrap-servers", cluster.servers, "--topic-prefix", "plain", "--stops", 1
    assert "no compaction in this tier" in stream_al("simulate", *flags, status=2).stderr
