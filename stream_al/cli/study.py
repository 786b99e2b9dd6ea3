"""What `compare` and `plan` share: their input, and their three outputs."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from stream_al.cli.files import check_paths, recording
from stream_al.cli.options import Options, add_flags
from stream_al.config import StreamSettings
from stream_al.inputs import InputSettings
from stream_al.offline.studies.compare import Comparison
from stream_al.offline.studies.dataset import Dataset, load
from stream_al.offline.studies.findings import Findings
from stream_al.offline.studies.plan import Plan
from stream_al.offline.studies.trials import StudySettings

STREAM_FLAGS = {"learner", "max_labels", "classes", "seed", "timezone"}
LINE_FLAGS = {"lead", "machines", "flow", "wait", "min_stop", "merge_gap"}
WIDEST = 1000  # Columns. A table is never cut to fit a terminal.


def add_arguments(parser: argparse.ArgumentParser, study: type[StudySettings], *stream_flags: str) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a labelled recording, as for replay")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write an HTML page with plots")
    add_flags(parser, study)
    add_flags(parser, StreamSettings, only={*STREAM_FLAGS, *LINE_FLAGS, *stream_flags})
    add_flags(parser, InputSettings)


def read(args: argparse.Namespace, options: Options, study: StudySettings) -> tuple[Dataset, StreamSettings]:
    check_paths(args.file, [("--report", args.report)])
    with recording(args.file, options) as entries:
        data = load(entries, options.stream, study.of_stream)
    return data, options.stream(data.stream)


def show(args: argparse.Namespace, result: Comparison | Plan, findings: Findings) -> None:
    if args.json:
        print(json.dumps(asdict(result)))
    else:
        first, *others = findings.header
        table = Table(first, *(Column(name, justify="right") for name in others), box=None, pad_edge=False)
        for row in findings.rows:
            table.add_row(*row)
        console = Console(width=WIDEST, markup=False, emoji=False, highlight=False)
        console.print(findings.setup, "", table, "", *findings.legend, "", findings.conclusion, sep="\n")
    if args.report:
        from stream_al.offline.studies import page, plots  # matplotlib is slow to import.

        if isinstance(result, Plan):
            title, figures = "What to label", plots.of_plan(result)
        else:
            title, figures = "Strategies compared", plots.of_comparison(result)
        args.report.write_text(
            page.render(f"{title}: {args.file.name}", findings, figures), "utf-8", "replace"
        )
