"""A real Apache Kafka on this machine, without Docker. It needs Java 17, and Maven to download it."""

import base64
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).parent
HOME = HERE.parents[1] / ".broker"
HOST = "127.0.0.1"
VERSION = "4.1.2"
OLDER_VERSIONS = "2.8.2", "3.6.2"  # `make test` runs on these too.


def jars(version: str) -> Path:
    return HOME / ("libs" if version == VERSION else f"libs-{version}")


def missing_tools(version: str = VERSION) -> str | None:
    """What has to be installed first, and how."""
    needed = ["java"] if jars(version).exists() else ["java", "mvn"]
    if all(map(shutil.which, needed)):
        return None
    return (
        "a Kafka broker needs Java 17 and Maven (Debian, Ubuntu: apt-get install default-jre-headless maven)"
    )


def download(version: str) -> None:
    if jars(version).exists():
        return
    HOME.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        draft = Path(folder) / "libs"
        maven = [
            "mvn",
            "--batch-mode",
            "--quiet",
            "--file",
            str(HERE / "pom.xml"),
            f"-Dkafka.version={version}",
        ]
        subprocess.run([*maven, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"], check=True)
        if not jars(version).exists():  # Another test process may have been quicker.
            draft.rename(jars(version))


def download_all() -> None:
    """Before tests that run side by side: several Maven processes must not fill one cache at once."""
    for version in (VERSION, *OLDER_VERSIONS):
        download(version)


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


class Cluster:
    """Nodes that are each broker and controller. The data in `folder` outlives them.

    Before Kafka 3, transactions need ZooKeeper, which then runs beside the nodes.
    """

    def __init__(
        self,
        folder: Path,
        ports: Sequence[int],
        settings: Mapping[str, object] = {},
        listeners: Sequence[str] = (),
        version: str = VERSION,
    ) -> None:
        download(version)
        self.folder, self.ports, self.version = folder, ports, version
        self.servers = ",".join(f"{HOST}:{port}" for port in ports)
        self.nodes: dict[int, subprocess.Popen[bytes]] = {}
        self._zookeeper: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True)
        controllers, copies = free_ports(len(ports)), len(ports)
        self._zookeeper_port = controllers[0] if version.startswith("2.") else None
        # It must not begin with a dash, which older releases take for a flag.
        self._id = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        for node, port in enumerate(ports):
            advertised = ",".join([f"PLAINTEXT://{HOST}:{port}", *listeners])
            if self._zookeeper_port:
                role = {"broker.id": node, "zookeeper.connect": f"{HOST}:{self._zookeeper_port}"}
            else:
                role = {
                    "process.roles": "broker,controller",
                    "node.id": node,
                    "controller.quorum.voters": ",".join(
                        f"{n}@{HOST}:{p}" for n, p in enumerate(controllers)
                    ),
                    "controller.listener.names": "CONTROLLER",
                    "listeners": f"{advertised},CONTROLLER://{HOST}:{controllers[node]}",
                }
            properties = {
                "listeners": advertised,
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
                **role,
                **settings,
            }
            _write(self._config(node), properties)

    def start(self, *nodes: int) -> None:
        """Start these nodes, or all, and wait until they listen."""
        if self._zookeeper_port and not self._zookeeper:
            config, log = self.folder / "zookeeper.properties", self.folder / "zookeeper.log"
            address = {"clientPortAddress": HOST, "clientPort": self._zookeeper_port}
            _write(config, {"dataDir": self.folder / "zookeeper", "admin.enableServer": "false", **address})
            self._zookeeper = self._run("org.apache.zookeeper.server.ZooKeeperServerMain", config, log)
            self._await(self._zookeeper, self._zookeeper_port, log)
        nodes = nodes or tuple(range(len(self.ports)))
        for node in nodes:
            if not self._zookeeper_port and not (self.folder / f"data-{node}").exists():
                command = self._java("kafka.tools.StorageTool", "format", f"--cluster-id={self._id}", "-c")
                subprocess.run([*command, self._config(node)], check=True, stdout=subprocess.DEVNULL)
            self.nodes[node] = self._run("kafka.Kafka", self._config(node), self.log(node))
        for node in nodes:
            self._await(self.nodes[node], self.ports[node], self.log(node))

    def kill(self, *nodes: int) -> None:
        """Kill these nodes, or everything."""
        processes = [self.nodes.pop(node) for node in nodes or list(self.nodes)]
        if self._zookeeper and not nodes:
            processes, self._zookeeper = [*processes, self._zookeeper], None
        for process in processes:
            process.kill()
            process.wait()

    def log(self, node: int) -> Path:
        return self.folder / f"kafka-{node}.log"

    def _config(self, node: int) -> Path:
        return self.folder / f"node-{node}.properties"

    def _run(self, program: str, config: Path, log: Path) -> subprocess.Popen[bytes]:
        with log.open("ab") as file:
            return subprocess.Popen([*self._java(program), config], stdout=file, stderr=file)

    def _await(self, process: subprocess.Popen[bytes], port: int, log: Path) -> None:
        deadline = time.monotonic() + 120
        while not listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)

    def _java(self, *arguments: str) -> list[str]:
        # The quick compiler alone: a small broker starts sooner, and leaves the cores to others.
        options = [
            "-Xmx512m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        ]
        path = os.pathsep.join([f"{jars(self.version)}/*", str(self.folder / "plugins")])
        return ["java", *options, "-cp", path, *arguments]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _write(path: Path, properties: Mapping[str, object]) -> None:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
