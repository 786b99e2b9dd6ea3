import argparse
import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream_al.cli.options import Options, add_flags
from stream_al.cli.state_import import import_commands_for, replaced
from stream_al.config import KafkaSettings, parse_duration
from stream_al.engine.storage.records import StateError
from stream_al.engine.storage.state_file import SavedStreams, read_state, write_state
from stream_al.errors import StreamALError
from stream_al.inspection import Inspection, StateSummary
from stream_al.kafka.backup import back_up, restore
from stream_al.kafka.clients import connected
from stream_al.kafka.envelopes import Command
from stream_al.kafka.layout import accept_loss
from stream_al.kafka.remote import Remote, verdict_commands
from stream_al.messages import moment
from stream_al.names import fold

TIMEOUT_SECONDS = 30
LABELS_PER_COMMAND = 500
ACTIONS = {
    "list": "show every stream",
    "backup": "save all of a plant to a file: models, labels, every stop and the time ledger",
    "restore": "bring a plant back from a backup; stop the service and consoles first. If topics are in "
    "the way, it only prints what to do",
    "accept-loss": "go on without a backup, after the state, verdicts or labels topic was deleted",
    "labels": "print a stream's labels with their features, as JSON Lines that `replay` reads",
    "export": "write a stream's labels and model to a file",
    "import": "start a stream from an export or the folder of `replay --state`, or a line from its sister",
    "remove-stops": "remove another line's stops and time, which an import has copied into this line",
    "freeze": "stop asking and learning; labels that come are kept, and learned at unfreeze",
    "unfreeze": "ask and learn again",
    "take-back": "remove the labels given since a time, by one labeller, or both",
    "rename": "rename a class, place or cause with its labels, or merge it into one that exists",
    "reset": "start a stream from nothing; its labels stay in the archive",
    "remove": "end a stream, such as one made by a mistake; its labels stay in the archive",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, summary in ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == "list":
            action.add_argument("--json", action="store_true", help="print a JSON array")
        elif name not in ("backup", "restore", "accept-loss"):
            action.add_argument("name", metavar="STREAM")
        if name in ("backup", "restore", "export", "import"):
            action.add_argument("file", type=Path, metavar="FILE")
        if name == "import":
            action.add_argument("--from", dest="source", metavar="STREAM", help="which of the file's streams")
            action.add_argument(
                "--history",
                action=argparse.BooleanOptionalAction,
                help="replace the model and add the stops, as the line's own past, or only learn "
                "the labels; default: by the names of the two streams",
            )
            action.add_argument(
                "--map", default="", metavar="OLD=NEW,...", help="the sister's machines, and their names here"
            )
        if name == "remove-stops":
            action.add_argument(
                "--from", dest="source", metavar="STREAM", required=True, help="the other line"
            )
        if name == "rename":
            action.add_argument("old", metavar="OLD")
            action.add_argument("new", metavar="NEW")
        if name == "take-back":
            action.add_argument(
                "--since", metavar="TIME", help="such as 2026-03-02T06:00, or 8h for 8 hours ago"
            )
            action.add_argument("--labeller", metavar="NAME", help="whose labels to remove")
        if name in ("take-back", "remove-stops"):
            action.add_argument("--dry-run", action="store_true", help="only count them")
        add_flags(action, KafkaSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    with connected(options.section(KafkaSettings)) as clients:
        if args.action == "backup":
            print(f"backup {args.file}: done; {back_up(clients, args.file)}")
            return
        if args.action == "restore":
            held, written = restore(clients, args.file)
            print(f"restore {args.file}: done; {written}")
            if str(held) != str(written):
                print(f"Topics that were never deleted needed only what they had lost. The backup has {held}")
            return
        if args.action == "accept-loss":
            lost = " and ".join(accept_loss(clients))
            print(f"The plant goes on without what was in {lost}" if lost else "No topic is lost")
            return
        remote = Remote(clients)
        if args.action == "list":
            inspections = (Inspection(*item) for item in sorted(remote.read().items()))
            _list([each.summary() for each in inspections if each.exists], as_json=args.json)
        elif args.action == "import":
            _send(remote, import_commands_for(args, options, remote.read(args.name).get(args.name, {})))
        elif args.action == "remove-stops":
            _remove_stops(args, remote)
        elif not (state := remote.read(args.name, past=args.action == "export")):
            raise StreamALError(f"there is no stream {args.name!r}: `stream-al state list` shows them")
        elif args.action == "export":
            _export(args.file, state)
            inspection = Inspection(args.name, state[args.name])
            count = len(inspection.labels())
            print(f"Wrote {count} labels and the model to {args.file}")
            if archived := inspection.summary().archived if inspection.exists else count:
                print(f"{archived} of them are archived: an import keeps those, but does not learn from them")
        elif args.action == "labels":
            _print_labels(args.name, Inspection(args.name, state[args.name]))
        elif args.action == "rename":
            _send(remote, [Command(stream=args.name, action="rename", old=args.old, new=args.new)])
        elif args.action == "take-back":
            _take_back(args, options, remote, Inspection(args.name, state[args.name]))
        else:
            if args.action in ("reset", "remove"):
                print(replaced(args.name, state[args.name]))
            _send(remote, [Command(stream=args.name, action=args.action)])


def _export(path: Path, state: SavedStreams) -> None:
    try:
        if path.is_file() and path.stat().st_size:
            read_state(path)
    except StateError as error:
        raise StreamALError(f"{path} is not an export, so it is not replaced: choose another name") from error
    try:
        write_state(path, state)
    except OSError as error:
        raise StreamALError(
            f"cannot write {path}: {error.strerror}. No earlier export was changed"
        ) from error


def _list(summaries: list[StateSummary], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps([asdict(summary) for summary in summaries]))
        return
    table = Table(*(name.replace("_", " ") for name in StateSummary.__dataclass_fields__), box=None)
    for summary in summaries:
        table.add_row(*(Text(str(value)) for value in asdict(summary).values()))
    Console().print(table)


def _print_labels(stream: str, inspection: Inspection) -> None:
    for label in inspection.labels().values():
        time, given = (at and moment(at).isoformat() for at in (label.pop("time"), label.pop("given")))
        print(json.dumps({"stream": stream, "timestamp": time, "given": given, **label}))


def _remove_stops(args: argparse.Namespace, remote: Remote) -> None:
    if f"{args.name}:".startswith(prefix := f"{args.source}:"):
        raise StreamALError("--from must name another line: these are the line's own stops")
    verdicts = [each for each in remote.verdicts(args.name, prefix) if not each.copied]
    print(f"Stops of {args.source!r} in {args.name!r}: {sum(not each.withdrawn for each in verdicts)}")
    if verdicts and not args.dry_run:
        _send(remote, verdict_commands(args.name, "remove-stops", verdicts))


def _take_back(args: argparse.Namespace, options: Options, remote: Remote, inspection: Inspection) -> None:
    if not (args.since or args.labeller):
        raise StreamALError("take-back needs --since or --labeller")
    since = _since(args.since, options, args.name) if args.since else 0
    names = [
        name
        for name, label in inspection.labels().items()
        if (label["given"] or 0) >= since
        and (not args.labeller or fold(label["labeller"] or "") == fold(args.labeller))
    ]
    print(f"Labels that match: {len(names)}")
    parts = [names[start : start + LABELS_PER_COMMAND] for start in range(0, len(names), LABELS_PER_COMMAND)]
    if parts and not args.dry_run:
        _send(remote, [Command(stream=args.name, action="take-back", labels=part) for part in parts])


def _since(text: str, options: Options, stream: str) -> float:
    try:
        if text[-1].isalpha() and "-" not in text:
            return float(datetime.now(UTC).timestamp() - parse_duration(text))
        time = datetime.fromisoformat(text)
    except ValueError:
        raise StreamALError(
            f"--since: {text!r} is neither a time such as 2026-03-02T06:00 nor an age such as 8h"
        ) from None
    return time.replace(tzinfo=time.tzinfo or options.stream(stream).timezone).timestamp()


def _send(remote: Remote, commands: list[Command]) -> None:
    applied = remote.send(commands, TIMEOUT_SECONDS)
    outcome = "done" if applied else "queued; no instance has taken it yet, and the next to run will"
    print(f"{commands[-1].action} {commands[-1].stream}: {outcome}")
