"""The Prometheus metrics. docs/reference/metrics.md lists them."""

import math
import time
from collections import Counter as Counts
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream_al import limits
from stream_al.errors import IgnoreReason, Reason
from stream_al.messages import (
    ClassEstimate,
    Comparison,
    Label,
    LabelRequest,
    Output,
    Prediction,
    Status,
    Verdict,
)

OTHER_STREAMS = "(other)"
OTHER_CAUSES = "(other)", ""
SHOWN_CLASSES = 20  # Of each stream.
DELAY_BUCKETS = (1, 10, 60, 300, 900, 3600, 4 * 3600, 8 * 3600, 86400, 7 * 86400)
WORK_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10)


@dataclass(slots=True)
class WorkCounts:
    """One stream's work, which counts only once it is committed."""

    events: int = 0
    cases: int = 0
    requests: int = 0
    labels: Counts[str] = field(default_factory=Counts)
    delays: list[float] = field(default_factory=list)

    def output(self, output: Output) -> None:
        if isinstance(output, Prediction):
            self.cases += 1
        elif isinstance(output, LabelRequest):
            self.requests += 1

    def label(self, label: Label, outputs: Iterable[Output]) -> None:
        for verdict in () if label.keep_answer else outputs:
            if isinstance(verdict, Verdict) and verdict.id == label.id:  # It may revise other cases too.
                self.labels[label.source] += 1
                if label.source == "human" and verdict.request and label.timestamp and verdict.timestamp:
                    self.delays.append(max(0.0, (label.timestamp - verdict.timestamp).total_seconds()))


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._streams: dict[str, set[tuple[Gauge, tuple[str, ...]]]] = {}
        counter, gauge, histogram = self._counter, self._gauge, self._histogram

        self._events = counter("events", "Events that were taken in.", "stream")
        self._cases = counter("cases", "Cases that were predicted.", "stream")
        self._requests = counter("label_requests", "Label requests sent to the oracle.", "stream")
        self._labels = counter("labels", "Answers and corrections by people; repeats do not count.", "stream")
        self._rule_labels = counter("rule_labels", "Labels by rules; repeats do not count.", "stream")
        self._delay = histogram("label_delay_seconds", "From a case to its answer.", DELAY_BUCKETS, "stream")
        self._open = gauge("open_requests", "Requests that are neither answered nor expired.", "stream")
        self._labelled = gauge("labelled_cases", "Cases that have a person's label.", "stream")
        self._accuracy = gauge("estimated_accuracy", "Estimated accuracy over the recent cases.", "stream")
        self._low = gauge("estimated_accuracy_low", "The lower end of its 90% interval.", "stream")
        self._high = gauge("estimated_accuracy_high", "The upper end of its 90% interval.", "stream")
        self._compared = [
            gauge(f"compared_accuracy{end}", text, "stream", "guess", "level")
            for end, text in (
                ("", "Estimated accuracy over the recent stops, of the model and of the label-free guess."),
                ("_low", "The lower end of its 90% interval."),
                ("_high", "The upper end of its 90% interval."),
            )
        ]
        self._by_class = {
            figure: [
                gauge(f"estimated_{figure}{end}", text, "stream", "class")
                for end, text in (
                    ("", f"A class's estimated {figure}, over all cases."),
                    ("_low", "The lower end of its 90% interval."),
                    ("_high", "The upper end of its 90% interval."),
                )
            ]
            for figure in ("recall", "precision")
        }
        self._starved = gauge("starved", "1 if a rate leaves nearly all cases unasked.", "stream")
        self._failing = gauge("learner_failing", "1 while the learner cannot be used.", "stream")
        self._sample = gauge("effective_sample_size", "Effective sample size of the estimate.", "stream")
        self._drift = gauge("drift", "From 0 to 1: how sure it is that the concept has changed.", "stream")
        self._saturated = gauge("saturated", "1 if more labels no longer help.", "stream")
        self._frozen = gauge("frozen", "1 if the stream is frozen.", "stream")
        self._budget = gauge("budget_use_ratio", "The share of a budget that is spent.", "stream", "budget")
        self._last_event = gauge("last_event_timestamp_seconds", "When an event last came in.", "stream")
        self._lost = gauge("lost_seconds", "Downtime in a line's last 24 hours.", "stream", "place", "reason")
        self._availability = gauge("availability_ratio", "Over a line's last 24 hours.", "stream")
        self._feed_silent = gauge("feed_silent", "1 while no machine of a line is heard.", "stream")
        self._silent = gauge("machine_silent", "1 while there is no data of a machine.", "stream", "machine")
        self._silence = gauge(
            "machine_silence_seconds", "Line time since a machine's last report.", "stream", "machine"
        )

        self.dead_letters = counter("dead_letters", "Records that were refused.", "reason")
        self.ignored = counter("ignored_records", "Records that were sound, but changed nothing.", "reason")
        self.forwarded = counter("forwarded_records", "Records sent on to the partition of their stream.")
        self.missed = counter("missed_messages", "Sparkplug messages that never came, by gaps in seq.")
        self.lost = counter("lost_records", "Offsets that the broker deleted before they were read.")
        self.restarts = counter(
            "reconnects", "Times that work was discarded and restarted from the last commit."
        )
        self.lag = gauge("consumer_lag", "Records not yet handled.", "topic", "partition")
        self.ready = gauge("ready", "1 while the instance is in its group with its streams restored.")
        self.set_aside = gauge("set_aside", "1 while a stream is set aside after faults.", "stream")
        self.restore_seconds = gauge("restore_seconds", "How long the latest restore took.")
        self.batch_seconds = histogram("batch_seconds", "Time to handle one batch of records.", WORK_BUCKETS)
        self.commit_seconds = histogram("commit_seconds", "Time to commit one transaction.", WORK_BUCKETS)
        for reason in Reason:  # A counter that appears at 1 shows no increase.
            self.dead_letters.labels(reason)
        for why in IgnoreReason:
            self.ignored.labels(why)

    def count(self, stream: str, counts: WorkCounts) -> None:
        name = stream if self._admit(stream) else OTHER_STREAMS
        self._events.labels(name).inc(counts.events)
        self._cases.labels(name).inc(counts.cases)
        self._requests.labels(name).inc(counts.requests)
        self._labels.labels(name).inc(counts.labels["human"])
        self._rule_labels.labels(name).inc(counts.labels["rule"])
        delays = self._delay.labels(name)
        for delay in counts.delays:
            delays.observe(delay)
        if counts.events and name == stream:
            self._set(self._last_event, time.time(), stream)

    def show(self, status: Status, silences: Mapping[str, float]) -> None:
        if not self._admit(stream := status.stream):
            return
        self.count(stream, WorkCounts())
        self._set(self._open, status.open_requests, stream)
        self._set(self._labelled, status.labels, stream)
        recent = status.recent_estimate
        self._set(self._accuracy, recent.accuracy if recent.is_known else math.nan, stream)
        self._set(self._low, recent.low, stream)
        self._set(self._high, recent.high, stream)
        self._set(self._sample, status.effective_sample_size, stream)
        self._set(self._drift, status.drift, stream)
        self._set(self._saturated, status.saturated, stream)
        self._set(self._frozen, status.frozen, stream)
        self._set(self._starved, status.starved_by is not None, stream)
        self._set(self._failing, status.learner_failure is not None, stream)
        self._show_classes(stream, status.per_class)
        if status.recent_comparison:
            self._compare(stream, status.recent_comparison)
        for budget, use in status.budget_use.items():
            self._set(self._budget, use, stream, budget)
        for machine, seconds in silences.items():
            self._set(self._silence, seconds, stream, machine)
            self._set(self._silent, machine in status.silent_machines, stream, machine)
        if silences:
            self._set(self._feed_silent, status.feed_silent, stream)

    def show_last_day(
        self, stream: str, minutes: Mapping[tuple[str, str], float], availability: float | None
    ) -> None:
        """Of the lost minutes, the largest causes and the sum of the rest. Prometheus wants seconds."""
        if not self._admit(stream):
            return
        self._set(self._availability, math.nan if availability is None else availability, stream)
        ranked = sorted(minutes.items(), key=lambda item: -item[1])
        shown = dict(ranked[: limits.METRIC_CAUSES])
        if rest := ranked[limits.METRIC_CAUSES :]:
            shown[OTHER_CAUSES] = shown.get(OTHER_CAUSES, 0) + sum(value for _, value in rest)
        for cause, value in shown.items():
            self._set(self._lost, 60 * value, stream, *cause)
        self._keep_only(stream, [self._lost], shown)

    def hide(self, stream: str) -> None:
        """Another instance has the stream now, and its gauges would go stale here."""
        shown = self._streams.pop(stream, set())
        while shown:
            gauge, labels = shown.pop()
            with suppress(KeyError):
                gauge.remove(*labels)

    def _compare(self, stream: str, comparison: Comparison) -> None:
        for labels, estimate in {
            ("model", "cause"): comparison.cause,
            ("model", "place"): comparison.place,
            ("label-free", "cause"): comparison.baseline_cause,
            ("label-free", "place"): comparison.baseline_place,
        }.items():
            values = estimate.accuracy, estimate.low, estimate.high
            for gauge, value in zip(self._compared, values, strict=True):
                self._set(gauge, value if estimate.is_known else math.nan, stream, *labels)

    def _show_classes(self, stream: str, classes: list[ClassEstimate]) -> None:
        """Those with the most answers."""
        classes = sorted(classes, key=lambda each: -each.answers)[:SHOWN_CLASSES]
        for figure, gauges in self._by_class.items():
            shown = {(each.label,): estimate for each in classes if (estimate := getattr(each, figure))}
            for label, estimate in shown.items():
                for gauge, value in zip(
                    gauges, (estimate.accuracy, estimate.low, estimate.high), strict=True
                ):
                    self._set(gauge, value, stream, *label)
            self._keep_only(stream, gauges, shown)

    def _keep_only(self, stream: str, gauges: list[Gauge], shown: Container[tuple[str, ...]]) -> None:
        """Remove the stream's other series of these gauges."""
        for gauge, labels in list(self._streams[stream]):
            if gauge in gauges and labels[1:] not in shown:
                self._streams[stream].remove((gauge, labels))
                gauge.remove(*labels)

    def _admit(self, stream: str) -> bool:
        if len(self._streams) < limits.METRIC_STREAMS:
            self._streams.setdefault(stream, set())
        return stream in self._streams

    def _set(self, gauge: Gauge, value: float, *labels: str) -> None:
        gauge.labels(*labels).set(value)
        self._streams[labels[0]].add((gauge, labels))

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"stream_al_{name}", text, labels, registry=self.registry)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"stream_al_{name}", text, labels, registry=self.registry)

    def _histogram(self, name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"stream_al_{name}", text, labels, registry=self.registry, buckets=buckets)
