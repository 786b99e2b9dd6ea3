"""The `stream-al` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from types import ModuleType

from stream_al.errors import StreamALError

SUMMARY = "Names the causes of a line's stops, or classifies any stream of rows, from few labels."
COMMANDS = {
    "demo": "watch a simulated bottling line being learned, with no broker",
    "run": "run the service, which reads events and labels from Kafka",
    "console": "serve the page on which people answer questions and read the report",
    "replay": "play a recorded file as the service would; the file's labels answer the questions",
    "report": "report the lost minutes by cause, shift or product, from a file or from Kafka",
    "simulate": "write a bottling line's events to a file or to Kafka",
    "compare": "compare strategies for asking, with learning curves, statistics and plots",
    "plan": "find the cheapest share of stops to label in a shift",
    "clean": "correct rule-made labels, with a few trusted ones",
    "check": "show how a few records are read, without changing anything",
    "state": "back up and restore a plant; list, move, freeze, correct or reset what streams have learned",
}


def main(arguments: Sequence[str] | None = None) -> int:
    # The matrices are small: more threads would only compete with other instances.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # The search for plugins opens every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="stream-al", description=SUMMARY)
    number = "" if arguments and arguments[0] in COMMANDS else version("stream-al")  # It is slow to find.
    parser.add_argument("--version", action="version", version=f"stream-al {number}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if arguments and arguments[0] == name:  # Only one is imported, for a quick start.
            module = _import(f"stream_al.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the letters of a label.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="stream-al: %(message)s")
    try:
        args.run(args)
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StreamALError, OSError) as error:
        print(f"stream-al: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _import(name: str) -> ModuleType:
    """Without garbage collection, which would scan the modules many times and find nothing."""
    if name in sys.modules:
        return sys.modules[name]
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
