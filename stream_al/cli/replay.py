import argparse
import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from stream_al.cli.options import Options, add_flags
from stream_al.cli.progress import progress
from stream_al.config import StreamSettings
from stream_al.drivers.oracle import Delay, Teaching
from stream_al.drivers.replay import ReplayReport, replay
from stream_al.errors import StreamALError
from stream_al.inputs import InputSettings, in_time_order, read_file
from stream_al.messages import Prediction, to_json


class ReplaySettings(Teaching):
    label_delay: Annotated[Delay, PlainValidator(Delay.parse)] = Delay()
    """each label comes back this many cases later, or after a duration such as 20m"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, JSON Lines (either gzipped) or xlsx")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write one prediction a line")
    parser.add_argument(
        "--state", type=Path, metavar="DIR", help="resume from DIR, and save there at the end"
    )
    for section in (ReplaySettings, StreamSettings, InputSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    options.check_streams()
    settings, inputs = options.section(ReplaySettings), options.section(InputSettings)
    if not args.file.exists():
        raise StreamALError(f"{args.file}: there is no such file")
    if args.predictions and args.predictions.exists() and args.predictions.samefile(args.file):
        raise StreamALError("--predictions would overwrite the file that is replayed")
    with ExitStack() as stack:
        predictions = stack.enter_context(args.predictions.open("wb")) if args.predictions else None

        def write(prediction: Prediction, _truth: str | None) -> None:
            if predictions:
                predictions.write(to_json(prediction) + b"\n")

        entries = read_file(args.file, inputs, options.zone, stack.enter_context(progress(args.file.name)))
        report = replay(
            in_time_order(entries),
            options.stream,
            label_delay=settings.label_delay,
            teaching=settings,
            state=args.state,
            on_prediction=write,
        )
    print(json.dumps(asdict(report)) if args.json else describe(report))


def describe(report: ReplayReport) -> str:
    estimate = report.estimate
    accuracy = "unknown: no case has a label" if report.accuracy is None else f"{report.accuracy:.1%}"
    if report.unlabelled and report.accuracy is not None:
        accuracy += f" (without the {report.unlabelled:,} cases that have no label)"
    share = report.requests / max(report.cases, 1)
    known = f"{estimate.accuracy:.1%} (90% interval {estimate.low:.1%} to {estimate.high:.1%})"
    lines = {
        "cases": f"{report.cases:,}",
        "requests": f"{report.requests:,} ({share:.1%} of the cases, with the warm-up)",
        "labels": f"{report.labels:,}"
        + (f", {report.volunteered:,} of them volunteered" if report.volunteered else "")
        + ("; more no longer help" if report.saturated else ""),
        "rejected": f"{report.rejected:,}",
        "accuracy": accuracy,
        "estimate": known if report.labels or report.accuracy else "unknown: no label was learned",
        "seconds": f"{report.seconds:.2f}",
    }
    return "\n".join(f"{name:<10}{text}" for name, text in lines.items())
