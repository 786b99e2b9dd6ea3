"""One production line: state reports in, stops out."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.storage.records import PACKED, pack, unpack
from stream_al.errors import Reason, RefusedError
from stream_al.lines.examiner import Examiner
from stream_al.lines.graph.tracer import LOOK_BACK
from stream_al.lines.lead.shutdowns import Shutdowns
from stream_al.lines.lead.stoppages import HandedOver
from stream_al.lines.lead.timeline import LeadTimeline
from stream_al.lines.lead.tracker import LeadTracker
from stream_al.lines.machines.backlog import BACKLOG_CAPACITY
from stream_al.lines.machines.history import CAPACITY, LEAST_KEPT, UNTIDY, StateHistory
from stream_al.lines.machines.registry import Machines
from stream_al.lines.machines.unused import UnusedReports
from stream_al.lines.new_stop import NewStop, StopEnd
from stream_al.lines.periods import LeadSpan, as_period
from stream_al.lines.receiver import Receiver
from stream_al.lines.saved_source import SavedLine, old_history, old_line, start_from_old
from stream_al.messages import StateEvent, moment, stop_id
from stream_al.names import name_in_id

LEAD_KEPT = 256  # Reports of the lead, however old. A late report can correct the time since the first.

News = Sequence[NewStop | StopEnd]


class LineSource:
    """Follows every machine of one stream, and hands over each stop of the lead when its wait is over."""

    _examiner: Examiner

    def __init__(
        self, stream: str, settings: StreamSettings, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.unused = UnusedReports(warn)
        self._stream, self._settings, self._lead_in_ids = stream, settings, name_in_id(settings.lead or "")
        self._start(SavedLine(self._lead_in_ids), Machines(settings), Shutdowns())

    @property
    def time(self) -> float | None:
        """The line's trusted event time, in seconds."""
        return self._clock.time

    @property
    def last_report(self) -> float | None:
        return self._receiver.last_report

    @property
    def since(self) -> float | None:
        """Where the lead's first period began."""
        return self._lead.timeline.first

    @property
    def waiting(self) -> bool:
        """Whether `flush` would have a stop, or a change to one, to give out."""
        now = self._now
        return now >= self._lead.timeline.outdated_at or self._lead.stoppages.has_news(now)

    @property
    def idle_timeout(self) -> float:
        """The seconds of silence after which it is time to `flush`."""
        settings, patience = self._settings, self._feed.backlog.patience(self._machines.histories.values())
        return settings.wait * patience + max(settings.min_stop, settings.merge_gap)

    @property
    def silence_timeout(self) -> float:
        return self._receiver.silence_timeout

    def status(self) -> dict[str, Any]:
        histories, now = self._machines.histories.values(), self._now
        silent = {
            each.name: moment(each.spans(math.inf, math.inf)[0][1]) for each in histories if each.has_no_data
        }
        return {
            # One that goes on has no end, so that it does not change with time.
            "periods": [
                as_period(state, start, None if end > now else end, name)
                for state, start, end, name in self.latest_spans()
            ],
            "silent_machines": silent,
            "feed_silent": self._feed.is_silent or 0 < len(silent) == len(histories),
        }

    def latest_spans(self) -> list[LeadSpan]:
        """The periods that no stop carries."""
        now, last = self._now, self._machines.lead.latest_until(self._clock.latest_trusted)
        spans = self._lead.timeline.periods(self._lead.stoppages.last_start, now + 1e-3)
        if spans and (self._clock.time or -math.inf) < last and spans[-1][1] < last < spans[-1][2]:
            # The line's time waits for a second machine. This cut shows that the period has lasted so long.
            state, start, end, name = spans.pop()
            spans += (state, start, last, name), (state, last, end, name)
        return spans

    def case_id(self, event: StateEvent) -> str | None:
        """The id of the stop that would begin with this report. Only the lead's reports can begin one."""
        is_lead = self._machines.is_lead(event.machine)
        return stop_id(self._stream, self._lead_in_ids, event.timestamp) if is_lead else None

    def settings_warnings(self) -> list[str]:
        return self._machines.settings_warnings()

    def places(self) -> list[str]:
        return self._machines.places()

    def silences(self) -> dict[str, float]:
        """Seconds of the line's time since each machine last reported."""
        time = self._clock.time
        return {
            history.name: 0.0 if time is None else max(time - history.last_report, 0.0)
            for history in self._machines.histories.values()
            if history.times
        }

    def observe(self, event: StateEvent) -> News:
        """Take one report. After a RefusedError the line is unchanged."""
        if not self._lead_in_ids:
            raise RefusedError(Reason.NO_LEAD, "machine states need --lead, the machine whose stops count")
        receiver = self._receiver
        history = receiver.take(event)
        news: News = []
        if (time := self._clock.time) is not None:
            if time >= receiver.due:
                receiver.check(time, is_live=not event.historical)
            if self._lead.is_due(time) and time >= self._feed.backlog.ends:
                news = self._hand_over(time, final=False)
        # To tidy removes repeats, and those after a silence are evidence of an outage.
        if history.untidy >= UNTIDY and (not receiver.awaits_evidence or history.untidy >= CAPACITY):
            news = [*news, *self._tidy(history)]
        return news

    def flush(self, seconds: float = math.inf) -> News:
        """No report has come for this long, or ever will: hand over the waiting stops."""
        self._receiver.flush(seconds)
        return self._hand_over(self._now, final=True)

    def interrupt(self) -> None:
        self._receiver.interrupt()

    def rename(self, old: str, new: str, *, undo: bool) -> None:
        machines = self._machines
        lead, count, learned = machines.lead, len(machines.histories), self._examiner.diagnosis.snapshot()
        if not machines.rename(old, new, undo=undo):
            return
        self._examiner = Examiner(self._stream, self._lead_in_ids, machines, self._lead, self._settings.wait)
        if (
            len(machines.histories) == count
        ):  # Else they have other numbers, and their links are learned anew.
            self._examiner.diagnosis.restore(learned)
        if machines.lead is not lead:
            self._change_lead(self._lead_in_ids)

    def disown(self, start: float) -> None:
        """The stop that began at this time has not become a case, so the next one carries its periods."""
        self._lead.stoppages.disown(start)

    def count_untrusted(self) -> None:
        """Call once, at the end of a file: its reports that are still far ahead have not been used."""
        for history in self._machines.histories.values():
            self.unused.count_ahead(history, self._clock.latest_trusted)

    def snapshot(self) -> dict[str, Snapshot]:
        """In parts, so that one report does not have the whole line written again."""
        machines, lead = self._machines, self._lead
        counts, now = (
            (len(machines.histories), len(machines.stateless)),
            max(lead.now, self.time or -math.inf),
        )
        records = {f"machine/{number}": history for number, history in enumerate(machines.senders())} | {
            "time": SavedLine(
                self._lead_in_ids, self._feed, now, *counts, machines.names.renames, self._cut_short
            ),
            "periods": lead.timeline,
            "stops": lead.stoppages.handed_over,
            "shutdowns": lead.shutdowns,
        }
        return {name: pack(record) for name, record in records.items()} | self._examiner.diagnosis.snapshot()

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        is_old = PACKED not in parts["time"]
        line = old_line(parts["time"], self._lead_in_ids) if is_old else unpack(SavedLine, parts["time"])
        saved = (parts[f"machine/{number}"] for number in range(line.machines + line.stateless))
        histories = [old_history(each) if is_old else unpack(StateHistory, each) for each in saved]
        machines = Machines(
            self._settings, histories[: line.machines], histories[line.machines :], line.renames
        )
        self._start(line, machines, Shutdowns() if is_old else unpack(Shutdowns, parts["shutdowns"]))
        self._examiner.diagnosis.restore(parts)
        if is_old:
            start_from_old(self._lead, parts, line.now)
            if parts.get("periods", {}).get("interrupted"):
                self.interrupt()
        else:
            self._lead.start(
                unpack(LeadTimeline, parts["periods"]), unpack(HandedOver, parts["stops"]), line.now
            )
        if line.lead != self._lead_in_ids:
            self._change_lead(line.lead)

    def _start(self, line: SavedLine, machines: Machines, shutdowns: Shutdowns) -> None:
        self._machines, self._feed, self._clock = machines, line.feed, line.feed.clock
        self._lead, self._cut_short = LeadTracker(machines, shutdowns, self._settings), line.cut_short
        self._receiver = Receiver(machines, self._lead, line.feed, self.unused, self._settings.wait)
        self._examiner = Examiner(self._stream, self._lead_in_ids, machines, self._lead, self._settings.wait)

    @property
    def _now(self) -> float:
        """The time up to which the lead's reports count while the line is silent."""
        last = self._machines.lead.latest_until(self._clock.latest_trusted)
        return max(self._lead.now, self._clock.time or -math.inf, last)

    def _change_lead(self, former: str) -> None:
        """The time so far stays the former lead's, and a stop of it that goes on ends now."""
        lead, timeline = self._lead, LeadTimeline()
        if (now := max(lead.now, self._clock.time or -math.inf)) > -math.inf:
            for named, stoppage in lead.stoppages.running(now):
                self._cut_short.append(
                    (stop_id(self._stream, former, moment(named)), stoppage.seconds, stoppage.pauses)
                )
            (old := lead.timeline).close(now, lead.stoppages.last_start)
            timeline = LeadTimeline(first=old.first, floor=now, settled=old.settled, products=old.products)
        lead.start(timeline, HandedOver(), now)
        lead.update(-math.inf, now)

    def _hand_over(self, now: float, *, final: bool) -> News:
        lead, examiner, backlog = self._lead, self._examiner, self._feed.backlog
        lead.advance(now)
        news: list[NewStop | StopEnd] = [
            StopEnd(id=case_id, duration=seconds, pauses=pauses)
            for case_id, seconds, pauses in self._cut_short
        ]
        for change in lead.stoppages.take(lead.now, final=final):
            news.append(
                examiner.correction(change, backlog.unread) if change.former else examiner.new_stop(change)
            )
        self._cut_short, backlog.unread = [], None
        return news

    def _tidy(self, history: StateHistory) -> News:
        news: News = []
        lead, time, backlog = self._machines.lead, self._clock.time or -math.inf, self._feed.backlog
        most, unsettled = (
            CAPACITY if backlog.since is None else BACKLOG_CAPACITY,
            self._lead.stoppages.unsettled_from,
        )
        if history is lead and len(lead.times) > most and unsettled <= lead.times[-most]:
            # Too many reports: decide the stops early, before the reports that they need are removed.
            news = self._hand_over(max(lead.times[-most], time), final=True)
        # A stop may yet be reported for any time since the lead was last heard to produce.
        needed_from = min(time, lead.last_productive, unsettled, backlog.needed_from(self._clock.time))
        if history is not lead:
            self._lead.shutdowns.keep(history, self._lead.timeline.floor)
        self._receiver.note_activity()
        history.tidy(needed_from - LOOK_BACK, LEAD_KEPT if history is lead else LEAST_KEPT, most)
        if history is lead and lead.horizon > -math.inf:
            self._lead.stoppages.close(lead.horizon)
        return news
