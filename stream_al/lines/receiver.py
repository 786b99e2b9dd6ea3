"""Takes in a line's reports, whatever their order and their clocks, and notices when they cease."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from stream_al.lines.lead.tracker import LeadTracker
from stream_al.lines.machines.backlog import LATE, Backlog
from stream_al.lines.machines.clock import MONTH, LineClock
from stream_al.lines.machines.heartbeat import LEAST_SILENCE
from stream_al.lines.machines.history import CAPACITY, StateHistory
from stream_al.lines.machines.outages import EVIDENCE_WAIT, SHORTEST_OUTAGE, Stretch, activity, is_outage
from stream_al.lines.machines.registry import Machines
from stream_al.lines.machines.unused import UnusedReports
from stream_al.messages import StateEvent

FAR_AHEAD = 1800.0  # Seconds. A report this far ahead is dropped once its machine's clock is right again.
QUIET_FEED = 3600.0  # Seconds. Machines that report only changes are silent after so long without any.


@dataclass(slots=True)
class FeedState:
    clock: LineClock = field(default_factory=LineClock)
    backlog: Backlog = field(default_factory=Backlog)
    is_silent: bool = False
    unjudged_from: float | None = None  # A silence of the whole line after this time may be an outage.
    activity: list[Stretch] = field(default_factory=list)  # Since then, as of the last `note_activity`.


class Receiver:
    def __init__(
        self, machines: Machines, lead: LeadTracker, feed: FeedState, unused: UnusedReports, wait: float
    ) -> None:
        self.due = -math.inf  # The line's time at which `check` next has something to do.
        self.awaits_evidence = False  # Of whether a silence that has just ended was an outage.
        self._machines, self._lead, self._unused, self._wait = machines, lead, unused, wait
        self._feed, self._clock = feed, feed.clock

    @property
    def last_report(self) -> float | None:
        """When any machine last reported, though no second one may have confirmed that time."""
        limit, lead = self._clock.latest_trusted, self._machines.lead
        if self._clock.time is None and lead.times:
            limit = lead.times[-1] + MONTH
        times = (history.latest_until(limit) for history in self._machines.histories.values())
        return max((time for time in times if time > -math.inf), default=None)

    @property
    def silence_timeout(self) -> float:
        """The seconds of silence after which `flush` finds a machine silent, or else the whole feed."""
        histories = self._machines.histories.values()
        limits = [each.heartbeat.limit for each in histories if not each.has_no_data]
        return min([*limits, QUIET_FEED if histories and not self._feed.is_silent else math.inf])

    def take(self, event: StateEvent) -> StateHistory:
        """Returns the history of its machine. After a RefusedError nothing has changed."""
        machines, lead, clock = self._machines, self._lead, self._clock
        # Whole milliseconds, as in a stop's id.
        stamp = round(event.timestamp.timestamp() * 1e6) // 1000 / 1000
        history = machines.by_spelling.get(event.machine)
        is_plain = not (event.historical or event.interval or event.state == "unknown")
        # Most reports follow their machine's last, and are in step with the line's time.
        if history and is_plain and history.times and history.times[-1] < stamp and clock.step(stamp):
            changed = history.add(stamp, event, clock.time or 0.0)
        else:
            clock.check(stamp, event.timestamp.year)
            history = history or machines.history_of(event)
            changed, self.due = self._add_with_care(history, stamp, event), -math.inf
        time, self._feed.is_silent = clock.time, False
        if changed < math.inf:
            is_lead = history is machines.lead
            if is_lead or lead.rules.depends_on_others(changed, lead.now):
                lead.update(changed, time)
            if not is_lead and history.has_no_data:
                self._feed.backlog.note_outage(stamp)
            if event.historical or (time is not None and stamp + self._wait < time):
                self._note_late(stamp, event, is_lead=is_lead)
        if event.product is not None:
            lead.timeline.note_product(stamp, event.product, machines.product)
        return history

    def check(self, time: float, *, is_live: bool) -> None:
        """Do what has fallen due with the line's time. `is_live`: the latest report was not a stored one."""
        histories, backlog = self._machines.histories.values(), self._feed.backlog
        # A machine that reports can have no deadline sooner than `LEAST_SILENCE` from now.
        due = time + LEAST_SILENCE
        for history in histories:
            if history.heartbeat.limit < math.inf:
                if time > history.deadline:
                    self._fall_silent(history)
                due = min(due, history.deadline)
        if is_live and not self._clock.claims:
            backlog.follow(time, self._wait, histories)
        self.due = min(due, backlog.due, self._judge_silences(time))

    def flush(self, seconds: float) -> None:
        """No report has come for this long, or ever will."""
        clock, last = self._clock, self.last_report
        if seconds < math.inf:
            self._feed.is_silent |= seconds >= self.silence_timeout
            self._find_silent(lambda history: seconds >= history.heartbeat.limit)
        elif last is not None:
            self._find_silent(lambda history: last > history.deadline)
            self._judge_silences(last, final=True)
            self._lead.advance(last)
        self._feed.backlog.release(clock.time)
        for history in self._machines.histories.values():
            if history.times and history.times[-1] > clock.latest_trusted:
                self._unused.note_ahead(history, history.times[-1], clock.time, "are not used so far")

    def interrupt(self) -> None:
        """Nothing is known until each machine's next report, as after the end of an imported file."""
        if (last := self.last_report) is not None:
            self._judge_silences(last, final=True)
            for history in self._machines.histories.values():
                if history.times and not history.has_no_data:
                    history.fall_silent(last)
            self._lead.update(last, self._clock.time)

    def note_activity(self) -> None:
        """Call before a history drops its repeats, or the time that they cover would look like a silence."""
        if (since := self._feed.unjudged_from) is not None:
            self._feed.activity = activity(self._machines, self._feed.activity, since)[-CAPACITY:]

    def _add_with_care(self, history: StateHistory, stamp: float, event: StateEvent) -> float:
        """Like `StateHistory.add`, for a report that may be late, stored, ahead or of no use."""
        if event.historical:  # It tells nothing of the present time.
            history.note_stored(stamp)
            self._feed.backlog.note_stored(stamp)
        else:
            self._follow_clock(history, stamp, event)
        if event.interval and history is self._machines.lead:
            self._lead.note_interval(stamp, event.interval)
        time, last = self._clock.time, history.times[-1] if history.times else -math.inf
        if stamp == last and self._unused.is_stuck(history, stamp, event, time, self._wait):
            return math.inf if history.has_no_data else history.fall_silent(stamp)
        if stamp <= last or event.state == "unknown":
            self._unused.note(history, stamp, event, time)
        return history.add(stamp, event, stamp if time is None else time)

    def _follow_clock(self, history: StateHistory, stamp: float, event: StateEvent) -> None:
        """Move the line's time, and drop the reports that this one shows to be far ahead."""
        clock, feed, histories = self._clock, self._feed, self._machines.histories.values()
        before, alone = clock.time, not clock.claims
        if not (in_step := clock.step(stamp)):
            if history.heartbeat.is_next_beat(stamp):
                clock.keep_pace(history.name, stamp, FAR_AHEAD)
            clock.claim(history.name, stamp, history is self._machines.lead)
        if (time := clock.time) is None:
            return
        # An interval says how long its state lasts, so its silence leaves no doubt.
        if before is not None and stamp - before >= SHORTEST_OUTAGE and not event.interval:
            feed.unjudged_from = min(before, feed.unjudged_from or before)
        limit = time + FAR_AHEAD
        if before is not None and time < before:
            for each in histories:
                self._drop_after(each, limit)
            feed.backlog, feed.unjudged_from, feed.activity = Backlog(), None, []
        elif history.times and history.times[-1] > limit:
            if in_step and stamp > history.latest_until(limit):
                self._drop_after(history, limit)
            elif alone and stamp > limit and not history.stored:
                # Since its last report, which was ahead too, others have agreed with the line's time.
                behind = [each.name for each in histories if each.times and each.times[-1] <= limit]
                few = behind if 2 * len(behind) <= len(histories) else []
                self._unused.note_ahead(history, stamp, time, "explain no stop", few)

    def _drop_after(self, history: StateHistory, time: float) -> None:
        self._unused.note_dropped(history, time, self._clock.time)
        history.drop_after(time)
        self._lead.rewind(time - FAR_AHEAD)
        self._lead.update(time, self._clock.time)

    def _note_late(self, stamp: float, event: StateEvent, *, is_lead: bool) -> None:
        backlog, time = self._feed.backlog, self._clock.time or stamp
        in_backlog = event.historical or backlog.note_late(stamp, time)
        is_held_up = event.state == "failure" and stamp + LATE >= time
        if not is_lead and (in_backlog or is_held_up):  # The stops since then were examined without it.
            since = (stamp if event.historical or is_held_up else backlog.since or stamp) - self._wait
            backlog.unread = min(since, backlog.unread or since)
            self._lead.timeline.changed = min(self._lead.timeline.changed, since)
        if in_backlog or is_lead:
            backlog.hold(time, self._wait)

    def _find_silent(self, is_overdue: Callable[[StateHistory], bool]) -> None:
        for history in self._machines.histories.values():
            if history.deadline < math.inf and is_overdue(history):
                self._fall_silent(history)

    def _fall_silent(self, history: StateHistory) -> None:
        since = history.fall_silent()
        if history is self._machines.lead:
            self._lead.update(since, self._clock.time)
        else:
            self._feed.backlog.note_outage(since)

    def _judge_silences(self, time: float, *, final: bool = False) -> float:
        """Mark the outages up to this time as no data. Returns when the next silence can be judged."""
        feed, machines, self.awaits_evidence = self._feed, self._machines, False
        if feed.unjudged_from is None:
            return math.inf
        heard = activity(machines, feed.activity, feed.unjudged_from)
        stretches = [(first, last) for first, last in heard if first <= time]
        for (_, start), (end, _) in pairwise(stretches):
            if time < end + EVIDENCE_WAIT and not final:
                feed.unjudged_from, self.awaits_evidence = start, True
                return end + EVIDENCE_WAIT
            if (outage := is_outage(machines, start, end)) is None and not final:
                feed.unjudged_from, self.awaits_evidence = start, True
                return math.inf
            if outage is not False:
                for history in machines.histories.values():
                    if history.state_at(start) != "unknown":
                        history.go_offline(start)
                feed.backlog.note_outage(start)
                self._lead.update(start, self._clock.time)
        if not self._clock.claims:
            feed.unjudged_from, feed.activity = None, []
        elif stretches:  # A leap may yet be confirmed.
            feed.unjudged_from = min(time, stretches[-1][1])
        return math.inf
