import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from stream_al.cli.files import check_paths, recording
from stream_al.cli.options import Options, add_flags
from stream_al.config import StreamSettings
from stream_al.engine.storage.state_file import FILE_NAME
from stream_al.inputs import InputCounts, InputSettings
from stream_al.inputs.counts import explained
from stream_al.messages import Estimate, Prediction, Status, Verdict, to_json
from stream_al.offline.replay.class_scores import ClassScore
from stream_al.offline.replay.oracle import Delay, Teaching
from stream_al.offline.replay.replay import ReplayReport, replay
from stream_al.report.history.warm_start import PastStops

SHOWN_CLASSES = 20


class ReplaySettings(Teaching):
    label_delay: Annotated[Delay, PlainValidator(Delay.parse)] = Delay()
    """each label comes back this many cases later, or after a duration such as 20m"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, JSON Lines (either gzipped), xlsx or Avro"
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    add_replay_flags(parser)


def add_replay_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write one prediction a line")
    parser.add_argument(
        "--verdicts", type=Path, metavar="FILE", help="write each case's last verdict, one a line"
    )
    parser.add_argument(
        "--state", type=Path, metavar="DIR", help="resume from DIR, and save there at the end"
    )
    for section in (ReplaySettings, StreamSettings, InputSettings):
        add_flags(parser, section)


def run(args: argparse.Namespace) -> None:
    report, counts = play(args, Options(args))
    if args.json:
        print(json.dumps(asdict(report)))
    else:
        print(f"\n{'':10}".join([f"{'records':<10}{counts}", *explained(counts.ignored)]))
        print(describe(report))


def play(
    args: argparse.Namespace, options: Options, publish: Callable[[Verdict | Status], None] | None = None
) -> tuple[ReplayReport, InputCounts]:
    """`publish` gets every verdict, from the stops of a saved state on, and then each status."""
    options.check_streams()
    settings = options.section(ReplaySettings)
    check_paths(args.file, [("--predictions", args.predictions), ("--verdicts", args.verdicts)])
    counts, last = InputCounts(), dict[tuple[str, str], bytes]()
    past = PastStops()
    if args.state and (args.state / FILE_NAME).exists():
        past.read(args.state)
    if publish:
        for verdict in past.verdicts:
            publish(verdict)

    def keep(verdict: Verdict) -> None:
        if args.verdicts:
            last[verdict.stream, verdict.id] = to_json(verdict) + b"\n"
        if args.state:
            past.add([verdict])
        if publish:
            publish(verdict)

    with ExitStack() as stack:
        verdicts = stack.enter_context(args.verdicts.open("wb")) if args.verdicts else None
        predictions = stack.enter_context(args.predictions.open("wb")) if args.predictions else None

        def write(prediction: Prediction, _truth: str | None) -> None:
            if predictions:
                predictions.write(to_json(prediction) + b"\n")

        report = replay(
            stack.enter_context(recording(args.file, options, counts)),
            options.stream,
            label_delay=settings.label_delay,
            teaching=settings,
            state=args.state,
            on_prediction=write,
            on_verdict=keep if verdicts or args.state or publish else None,
            on_status=publish,
            counts=counts,
        )
        if verdicts:
            verdicts.writelines(last.values())
    if args.state:
        past.write(args.state)
    return report, counts


def describe(report: ReplayReport) -> str:
    accuracy = "unknown: no case has a label" if report.accuracy is None else f"{report.accuracy:.1%}"
    if report.measured:
        accuracy += " of the first predictions, made as each stop began"
    if report.unlabelled and report.accuracy is not None:
        accuracy += f" (without the {report.unlabelled:,} cases that have no label)"
    share = report.requests / max(report.cases, 1)
    lines = {
        "cases": f"{report.cases:,}",
        "requests": f"{report.requests:,} ({share:.1%} of the cases, with the warm-up)",
        "labels": f"{report.labels:,}"
        + (f", {report.volunteered:,} of them volunteered" if report.volunteered else "")
        + ("; more no longer help" if report.saturated else ""),
        "rejected": f"{report.rejected:,}",
        "accuracy": accuracy,
    }
    if report.measured:
        lines["judged"] = f"{report.measured.cause:.1%} of the judgements made as each stop ended"
    lines["estimate"] = _describe_estimate(report.estimate)
    if report.measured and report.estimate.is_known:
        lines["estimate"] += " for `judged`, from the answers alone"
    if report.cost is not None:
        lines["cost"] = f"{report.cost:,.10g} for all mistakes"
    if report.per_class and not report.measured:
        lines["classes"] = _describe_classes(report.per_class)
    lines |= _against_baseline(report) | {"seconds": f"{report.seconds:.2f}"}
    return "\n".join(f"{name:<10}{text}" for name, text in lines.items())


def _describe_estimate(estimate: Estimate) -> str:
    if not estimate.is_known:
        return "unknown: the answers say nothing about the other cases"
    if estimate.low == estimate.high:
        return f"{estimate.accuracy:.1%} (exact: every prediction was checked)"
    return f"{estimate.accuracy:.1%} (90% interval {estimate.low:.1%} to {estimate.high:.1%})"


def _describe_classes(scores: list[ClassScore]) -> str:
    def cell(counted: float | None, estimate: Estimate | None) -> str:
        interval = f"{estimate.low:.0%} to {estimate.high:.0%}" if estimate else "unknown"
        return "never predicted" if counted is None else f"{counted:6.1%} ({interval})"

    rows = [("class", "cases", "recall (estimated)", "precision (estimated)")] + [
        (
            each.label if len(each.label) <= 30 else each.label[:29] + "…",
            f"{each.cases:,}",
            cell(each.recall, each.estimated_recall),
            cell(each.precision, each.estimated_precision),
        )
        for each in scores[:SHOWN_CLASSES]
    ]
    width = max(len(row[0]) for row in rows)
    lines = [
        f"{name:<{width}} {cases:>9}  {recall:<23}{precision}" for name, cases, recall, precision in rows
    ]
    more = ["--json has more classes"] if len(scores) > SHOWN_CLASSES else []
    return f"\n{'':10}".join(lines + more)


def _against_baseline(report: ReplayReport) -> dict[str, str]:
    """For a line: the model beside the guess that needs no labels."""

    def span(estimate: Estimate) -> str:
        interval = f" ({estimate.low:.1%} to {estimate.high:.1%})" if estimate.low < estimate.high else ""
        return f"{estimate.accuracy:.1%}{interval}" if estimate.is_known else "unknown"

    lines = {}
    for level in ("place", "cause") if report.measured else ():
        names = level, f"baseline_{level}"
        ours, free = (getattr(report.measured, name) for name in names)
        lines[level] = f"{ours:.1%} right; the guess without labels: {free:.1%}"
        if report.comparison and report.labels:
            ours, free = (span(getattr(report.comparison, name)) for name in names)
            lines[level] += f"\n{'':10}estimated {ours}; without labels {free}"
    return lines
