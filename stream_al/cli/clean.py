import argparse
import json
import time
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import Field

from stream_al.cli.files import check_paths
from stream_al.cli.options import Options, add_flags
from stream_al.cli.terminal import printable
from stream_al.config import Names, Section, StreamSettings
from stream_al.errors import StreamALError
from stream_al.inputs import InputSettings, read_table
from stream_al.offline.noisy_labels import correct_labels
from stream_al.offline.noisy_labels.methods import NAMES, find_method
from stream_al.offline.studies.clean import TRUSTED, CleanReport, clean
from stream_al.offline.studies.clean_files import listed, relabelled, write

STREAM_FLAGS = ("lead", "machines", "flow", "wait", "min_stop", "merge_gap", "timezone", "seed")
SHOWN = 10


class CleanSettings(Section):
    method: str = Field(default="auto", description=NAMES)
    error_rate: float | None = Field(
        default=None, description="the share of labels that m-logit takes to be wrong; without it, 0.1"
    )
    trust: Names = Field(
        default=(), description=f"sources whose labels never change, besides {', '.join(TRUSTED)}"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, JSON Lines (either gzipped) or xlsx")
    parser.add_argument(
        "--output", type=Path, metavar="OUT.csv", help="write the rows here; without it, only report"
    )
    parser.add_argument(
        "--changes", type=Path, metavar="FILE", help="write every change and its reason, as CSV"
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    # Separate from the streams' `learner` setting, which a shared config file may set for other commands.
    parser.add_argument(
        "--learner",
        dest="classifier",
        metavar="NAME",
        help="the classifier of bcc and dictionary: kernel, river:NAME or sklearn:NAME",
    )
    add_flags(parser, CleanSettings)
    add_flags(parser, StreamSettings, STREAM_FLAGS)
    add_flags(parser, InputSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings, inputs = options.section(CleanSettings), options.section(InputSettings)
    method, seed = find_method(settings.method), options.stream(None).seed
    method.corrector(args.classifier, settings.error_rate)
    _check_paths(args.file, {"--output": args.output, "--changes": args.changes})
    started = time.perf_counter()
    table = read_table(args.file, inputs, options.zone)
    correct = partial(
        correct_labels, method=method.name, learner=args.classifier, error_rate=settings.error_rate, seed=seed
    )
    report = clean(table, options.stream, correct, method.judge, settings.trust)
    if args.output:
        labels = {change.line: change.new for change in report.changes}
        write(args.output, relabelled(args.file, table, inputs, labels))
    if args.changes:
        write(args.changes, listed(report.changes))
    if args.json:
        print(json.dumps({"method": method.name, "seconds": time.perf_counter() - started} | asdict(report)))
    else:
        print(describe(report, method.name, args.output))


def _check_paths(file: Path, outputs: dict[str, Path | None]) -> None:
    check_paths(file, outputs.items())
    if not file.is_file():
        raise StreamALError(f"{file}: not a plain file")
    for flag, path in outputs.items():
        if path and path.name.lower().removesuffix(".gz").endswith((".xlsx", ".json", ".jsonl", ".ndjson")):
            raise StreamALError(f"{flag} is written as CSV, so it cannot be named {path.name}")


def describe(report: CleanReport, method: str, output: Path | None) -> str:
    summary = {
        "rows": f"{report.rows:,}",
        "rejected": f"{report.rejected:,}",
        "unlabelled": f"{report.unlabelled:,}",
        "trusted": f"{report.trusted:,}",
        "checked": f"{report.checked:,} (method: {method})",
        "changed": f"{report.changed:,} ({report.changed / max(report.checked, 1):.1%} of those checked)",
        "written": str(output or "nothing: give --output"),
    }
    lines = [f"{name:<12}{text}" for name, text in summary.items()]
    if report.changed > SHOWN:
        pairs = Counter((change.old, change.new) for change in report.changes)
        lines += ["", "Most frequent changes:"]
        lines += [f"{count:>8,}  {old} -> {new}" for (old, new), count in pairs.most_common(SHOWN // 2)]
    if report.changes:
        lines += ["", "Changes:" if report.changed <= SHOWN else "First changes (--changes FILE lists all):"]
        lines += [
            f"  line {each.line}: {each.old} -> {each.new}: {each.reason}" for each in report.changes[:SHOWN]
        ]
    return "\n".join(map(printable, lines))
