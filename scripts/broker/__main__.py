"""One Apache Kafka broker in the foreground, on this machine only. Ctrl-C stops it."""

import argparse
import signal
import sys
from contextlib import suppress
from pathlib import Path

from scripts.broker import HOME, VERSION, Cluster, listening, missing_tools

parser = argparse.ArgumentParser(prog="python -m scripts.broker", description=__doc__)
parser.add_argument("port", nargs="?", type=int, default=9092, help="default: %(default)s")
parser.add_argument("--data", type=Path, metavar="FOLDER", help="where its data stays; default: in .broker/")
parser.add_argument("--version", default=VERSION, help="the release of Kafka; default: %(default)s")
args = parser.parse_args()
if problem := missing_tools(args.version) or (listening(args.port) and f"port {args.port} is in use"):
    sys.exit(problem)
print("Starting Apache Kafka; the first time downloads it.", flush=True)
signal.signal(signal.SIGTERM, signal.default_int_handler)
name = f"port-{args.port}" + ("" if args.version == VERSION else f"-{args.version}")
cluster = Cluster((args.data or HOME / name).absolute(), [args.port], version=args.version)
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
    cluster.kill()
