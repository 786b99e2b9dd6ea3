"""One broker in the foreground: `python -m scripts.broker [PORT]`. Its data stays in .broker/."""

import signal
import sys
from contextlib import suppress

from scripts.broker import JARS, Cluster, listening, missing_tools

port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
if problem := missing_tools() or (listening(port) and f"port {port} is in use"):
    sys.exit(problem)
print("Starting Apache Kafka; the first time downloads it.", flush=True)
signal.signal(signal.SIGTERM, signal.default_int_handler)
cluster = Cluster(JARS.parent / f"port-{port}", [port])
try:
    with suppress(KeyboardInterrupt):
        cluster.start()
        print(
            f"Kafka listens on {cluster.servers}; its log is {cluster.log(0)}. Ctrl-C stops it.", flush=True
        )
        sys.exit(cluster.nodes[0].wait())
finally:
    for node in cluster.nodes.values():
        node.terminate()
        node.wait()
