"""A real Apache Kafka on this machine, without Docker. It needs Java 17, and Maven to download it."""

import base64
import shutil
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).parent
JARS = HERE.parents[1] / ".broker" / "libs"
HOST = "127.0.0.1"


def missing_tools() -> str | None:
    """What has to be installed first, and how."""
    needed = ["java"] if JARS.exists() else ["java", "mvn"]
    if all(map(shutil.which, needed)):
        return None
    return (
        "a Kafka broker needs Java 17 and Maven (Debian, Ubuntu: apt-get install default-jre-headless maven)"
    )


def download() -> None:
    if not JARS.exists():
        draft = JARS.with_suffix(".draft")
        maven = ["mvn", "--batch-mode", "--quiet", "--file", str(HERE / "pom.xml")]
        subprocess.run([*maven, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"], check=True)
        draft.rename(JARS)


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


class Cluster:
    """Nodes that are each broker and controller. The data in `folder` outlives them."""

    def __init__(
        self,
        folder: Path,
        ports: Sequence[int],
        settings: Mapping[str, object] = {},
        listeners: Sequence[str] = (),
    ) -> None:
        download()
        self.folder, self.ports = folder, ports
        self.servers = ",".join(f"{HOST}:{port}" for port in ports)
        self.nodes: dict[int, subprocess.Popen[bytes]] = {}
        folder.mkdir(parents=True, exist_ok=True)
        controllers, copies = free_ports(len(ports)), len(ports)
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for node, port in enumerate(ports):
            advertised = ",".join([f"PLAINTEXT://{HOST}:{port}", *listeners])
            properties = {
                "process.roles": "broker,controller",
                "node.id": node,
                "controller.quorum.voters": ",".join(f"{n}@{HOST}:{p}" for n, p in enumerate(controllers)),
                "controller.listener.names": "CONTROLLER",
                "listeners": f"{advertised},CONTROLLER://{HOST}:{controllers[node]}",
                "advertised.listeners": advertised,
                "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
                + ",".join(f"{name}:{name}" for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")),
                "log.dirs": (folder / f"data-{node}").as_posix(),
                "default.replication.factor": copies,
                "offsets.topic.replication.factor": copies,
                "offsets.topic.num.partitions": 3,
                "transaction.state.log.replication.factor": copies,
                "transaction.state.log.min.isr": min(copies, 2),
                "transaction.state.log.num.partitions": 3,
                "group.initial.rebalance.delay.ms": 0,
                "log.cleaner.dedupe.buffer.size": 16_000_000,
                **settings,
            }
            self._config(node).write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
            if not (folder / f"data-{node}").exists():
                command = _java("kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c")
                subprocess.run([*command, self._config(node)], check=True, stdout=subprocess.DEVNULL)

    def start(self, *nodes: int) -> None:
        """Start these nodes, or all, and wait until they listen."""
        nodes = nodes or tuple(range(len(self.ports)))
        for node in nodes:
            with self.log(node).open("ab") as log:
                self.nodes[node] = subprocess.Popen(
                    [*_java("kafka.Kafka"), self._config(node)], stdout=log, stderr=log
                )
        deadline = time.monotonic() + 120
        for node in nodes:
            while not listening(self.ports[node]):
                if self.nodes[node].poll() is not None or time.monotonic() > deadline:
                    self.kill()
                    raise RuntimeError(f"Kafka did not start:\n{self.log(node).read_text()[-2000:]}")
                time.sleep(0.1)

    def kill(self, *nodes: int) -> None:
        for node in nodes or list(self.nodes):
            process = self.nodes.pop(node)
            process.kill()
            process.wait()

    def log(self, node: int) -> Path:
        return self.folder / f"kafka-{node}.log"

    def _config(self, node: int) -> Path:
        return self.folder / f"node-{node}.properties"


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _java(*arguments: str) -> list[str]:
    # The quick compiler alone: a small broker starts sooner, and leaves the cores to others.
    options = [
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    ]
    return ["java", *options, "-cp", f"{JARS}/*", *arguments]
