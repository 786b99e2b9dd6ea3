"""One production line: state reports in, stops out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.errors import Reason, RefusedError
from stream_al.lines.diagnosis import Diagnosis, product_at
from stream_al.lines.graph.tracer import LOOK_BACK
from stream_al.lines.ledger import Ledger, Stoppage
from stream_al.lines.machines.backlog import BACKLOG_CAPACITY, LATE, Backlog
from stream_al.lines.machines.clock import MONTH, LineClock
from stream_al.lines.machines.heartbeat import LEAST_SILENCE
from stream_al.lines.machines.history import CAPACITY, LEAST_KEPT, UNTIDY, StateHistory
from stream_al.lines.machines.names import MachineNames, with_new_name
from stream_al.lines.machines.unused import UnusedReports
from stream_al.lines.new_stop import NewStop, Phase, StopEnd
from stream_al.lines.periods import as_period
from stream_al.lines.shutdowns import Shutdowns
from stream_al.lines.stoppages import Change, Stoppages
from stream_al.messages import Period, StateEvent, moment, stop_id
from stream_al.names import fold, name_in_id, spelling

FAR_AHEAD = 1800.0  # Seconds. A report this far ahead is dropped once its machine's clock is right again.
TIMES = (-2e9, 2e11)  # From 1906 to 8307: beyond, dates cannot be worked with everywhere.
LEAD_KEPT = 256  # Reports of the lead, however old. A late report can correct the time since the first.
QUIET_FEED = 3600.0  # Seconds. Machines that report only changes are silent after so long without any.

News = list[NewStop | StopEnd]


class LineSource:
    """Follows every machine of one stream, and hands over each stop of the lead when its wait is over."""

    def __init__(
        self, stream: str, settings: StreamSettings, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.unused = UnusedReports(warn)
        self._stream = stream
        self._settings = settings
        self._names = MachineNames()
        self._lead_in_ids = name_in_id(settings.lead or "")
        self._clock = LineClock()
        self._histories: dict[str, StateHistory] = {}  # By folded name.
        self._stateless: dict[str, StateHistory] = {}  # Names that have sent only codes, products or speeds.
        self._by_spelling: dict[str, StateHistory] = {}
        self._lead = StateHistory(settings.lead or "")
        self._shutdowns = Shutdowns(self._others)
        self._ledger = Ledger(self._lead, settings, self._shutdowns)
        self._stoppages = Stoppages(self._ledger, settings)
        self._backlog = Backlog()
        self._feed_silent = False
        self._use_names()
        self._cut_short: list[StopEnd] = []  # A former lead's stop, until its end is handed over.
        self._due = math.inf  # Until this time there is nothing to hand over.

    @property
    def time(self) -> float | None:
        """The line's trusted event time, in seconds."""
        return self._clock.time

    @property
    def last_report(self) -> float | None:
        """When any machine last reported, though no second one may have confirmed that time."""
        limit = self.latest_trusted
        if self._clock.time is None and self._lead.times:
            limit = self._lead.times[-1] + MONTH
        times = (history.latest_until(limit) for history in self._histories.values())
        return max((time for time in times if time > -math.inf), default=None)

    @property
    def since(self) -> float | None:
        """Where the lead's first period began."""
        return self._ledger.first

    @property
    def waiting(self) -> bool:
        """Whether `flush` would have a stop, or a change to one, to give out."""
        now = self._now
        return now >= self._ledger.outdated_at or self._stoppages.has_news(now)

    @property
    def idle_timeout(self) -> float:
        """The seconds of silence after which it is time to `flush`."""
        settings = self._settings
        patience = self._backlog.patience(self._histories.values())
        return settings.wait * patience + max(settings.min_stop, settings.merge_gap)

    @property
    def silence_timeout(self) -> float:
        """The seconds of silence after which `flush` finds a machine silent, or else the whole feed."""
        limits = [each.heartbeat.limit for each in self._histories.values() if not each.has_no_data]
        return min([*limits, QUIET_FEED if self._histories and not self._feed_silent else math.inf])

    def status(self) -> dict[str, Any]:
        histories = self._histories.values()
        silent = {
            each.name: moment(each.spans(math.inf, math.inf)[0][1]) for each in histories if each.has_no_data
        }
        return {
            "periods": self.latest_periods(),
            "silent_machines": silent,
            "feed_silent": self._feed_silent or 0 < len(silent) == len(histories),
        }

    def case_id(self, event: StateEvent) -> str | None:
        """The id of the stop that would begin with this report. Only the lead's reports can begin one."""
        is_lead = fold(self._names.now(event.machine)) == self._lead_key
        return stop_id(self._stream, self._lead_in_ids, event.timestamp) if is_lead else None

    def settings_warnings(self) -> list[str]:
        """Where --lead and the layout do not fit the machines that have reported."""
        reporting = {key: history.name for key, history in self._histories.items()}
        layout, flag = self._layout, "--flow" if self._settings.flow else "--machines"
        listed = {fold(name): name for name in layout.places}
        warnings = []
        if reporting and self._lead_key not in reporting:
            warnings.append(
                f"the lead {self._settings.lead!r} has not reported, so no stop is seen. "
                f"These have: {_quoted(reporting.values())}"
            )
        missing = [name for key, name in listed.items() if key not in reporting and name not in layout.silent]
        if reporting and missing:
            warnings.append(f"{flag} names {_quoted(missing)}, from which no report has come")
        if not_silent := [name for key, name in listed.items() if key in reporting and name in layout.silent]:
            warnings.append(f"--flow has {_quoted(not_silent)} in brackets, but reports have come from there")
        if listed and (unlisted := [name for key, name in reporting.items() if key not in listed]):
            warnings.append(
                f"{flag} leaves out {_quoted(unlisted)}. The links of a machine that is not listed must be "
                f"learned first: add it to {flag}"
            )
        strangers = [
            name
            for name in map(self._names.now, self._settings.alarms)
            if fold(name) not in reporting | listed
        ]
        if reporting and strangers:
            warnings.append(f"`alarms` has a list for {_quoted(strangers)}, from which no report has come")
        return warnings

    def places(self) -> list[str]:
        """The layout's places, then the other machines that have reported."""
        reporting = {key: history.name for key, history in self._histories.items()}
        return [*(reporting.pop(fold(place), place) for place in self._layout.places), *reporting.values()]

    def silences(self) -> dict[str, float]:
        """Seconds of the line's time since each machine last reported."""
        time = self._clock.time
        return {
            history.name: 0.0 if time is None else max(time - history.last_report, 0.0)
            for history in self._histories.values()
            if history.times
        }

    def observe(self, event: StateEvent) -> Sequence[NewStop | StopEnd]:
        """Take one report. After a RefusedError the line is unchanged."""
        if not self._lead_key:
            raise RefusedError(Reason.NO_LEAD, "machine states need --lead, the machine whose stops count")
        # Whole milliseconds, as in a stop's id.
        stamp = round(event.timestamp.timestamp() * 1e6) // 1000 / 1000
        if not TIMES[0] < stamp < TIMES[1]:
            raise RefusedError(Reason.BAD_TIME, f"the year {event.timestamp.year} is out of range")
        clock = self._clock
        clock.check(stamp)
        history = self._by_spelling.get(event.machine) or self._history(event)
        is_lead = history is self._lead

        if event.historical:  # It tells nothing of the present time.
            history.note_stored(stamp)
            self._backlog.note_stored(stamp)
            self._due = -math.inf
        else:
            before, alone = clock.time, not clock.claims
            in_step = clock.follow(history.name, stamp, is_lead)
            # Most reports are in step, and follow their machine's last.
            if not (in_step and history.times and history.times[-1] <= stamp) and clock.time is not None:
                self._check_clock(history, stamp, before or clock.time, in_step=in_step, alone=alone)
        time, self._feed_silent = clock.time, False

        if history.times and stamp <= history.times[-1]:
            changed = self._add_late(history, stamp, event)
        else:
            if event.state == "unknown":
                self.unused.note(history, stamp, event, time)
            changed = history.add(stamp, event, stamp if time is None else time)
        if changed < math.inf:
            if is_lead or self._ledger.depends_on_others(changed):
                self._rebook(changed)
            if not is_lead and history.has_no_data:
                self._backlog.note_outage(stamp)
            if event.historical or (time is not None and stamp + self._settings.wait < time):
                self._note_late(stamp, event, is_lead=is_lead)
        if event.product is not None and self._ledger.note_product(stamp, event.product, self.product):
            self._due = -math.inf
        news = self._follow(time, event) if time is not None and time >= self._due else []
        if history.untidy >= UNTIDY:
            news += self._tidy(history)
        return news

    def flush(self, seconds: float = math.inf) -> Sequence[NewStop | StopEnd]:
        """No report has come for this long, or ever will: hand over the waiting stops."""
        limit = self.latest_trusted
        if seconds < math.inf:
            self._feed_silent |= seconds >= self.silence_timeout
            self._find_silent(lambda history: seconds >= history.heartbeat.limit)
        elif (last := self.last_report) is not None:
            self._find_silent(lambda history: last > history.deadline)
            self._ledger.advance(last)
        self._ledger.advance(self._now)
        self._backlog.release(self._clock.time)
        self._due = -math.inf
        for history in self._histories.values():
            if history.times and history.times[-1] > limit:
                self.unused.note_ahead(history, history.times[-1], self._clock.time, "are not used so far")
        return self._hand_over(final=True)

    def interrupt(self) -> None:
        """Nothing is known until each machine's next report, as after the end of an imported file."""
        if (last := self.last_report) is not None:
            for history in self._histories.values():
                if history.times and not history.has_no_data:
                    history.fall_silent(last)
            self._rebook(last)

    def rename(self, old: str, new: str, *, undo: bool) -> None:
        """If it is a machine that was renamed, its reports under either name are now one machine's."""
        if not (
            self._names.undo(old, new) if undo else self._names.add(old, new, self._layout, self._histories)
        ):
            return
        learned, count = self._diagnosis.snapshot(), len(self._histories)
        self._histories = with_new_name(self._histories, *((new, old) if undo else (old, new)))
        self._use_names()
        if (
            len(self._histories) == count
        ):  # Else the machines have other numbers, so their links are learned anew.
            self._diagnosis.restore(learned)
        if (lead := self._histories.get(self._lead_key, self._lead)) is not self._lead:
            self._lead = lead
            self._change_lead(self._lead_in_ids)

    def disown(self, start: float) -> None:
        """The stop that began at this time has not become a case, so the next one carries its periods."""
        self._stoppages.disown(start)

    def count_untrusted(self) -> None:
        """Call once, at the end of a file: its reports that are still far ahead have not been used."""
        for history in self._histories.values():
            self.unused.count_ahead(history, self.latest_trusted)

    def snapshot(self) -> dict[str, Snapshot]:
        """In parts, so that one report does not have the whole line written again."""
        histories = [*self._histories.values(), *self._stateless.values()]
        parts = {f"machine/{number}": history.snapshot() for number, history in enumerate(histories)}
        time = {
            "clock": asdict(self._clock),
            "machines": len(self._histories),
            "stateless": len(self._stateless),
            "backlog": asdict(self._backlog),
            "feed_silent": self._feed_silent,
            "lead": self._lead_in_ids,
            "renames": list(self._names.renames),
            "cut_short": [(end.id, end.duration, end.pauses) for end in self._cut_short],
            "now": None
            if (now := max(self._ledger.now, self._clock.time or -math.inf)) == -math.inf
            else now,
        }
        ledger = {"time": time, "periods": self._ledger.snapshot(), "stops": self._stoppages.snapshot()}
        return parts | self._diagnosis.snapshot() | ledger | {"shutdowns": self._shutdowns.snapshot()}

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        clock = parts["time"]["clock"]
        self._clock = LineClock(**clock | {"claims": dict(clock["claims"])})
        self._histories, self._stateless = {}, {}
        self._names = MachineNames(parts["time"].get("renames", ()))
        self._use_names()
        machines = parts["time"]["machines"]
        for number in range(machines + parts["time"].get("stateless", 0)):
            history = StateHistory.restore(parts[f"machine/{number}"])
            histories, key = self._histories if number < machines else self._stateless, fold(history.name)
            # Old saved states can hold two spellings of one name. New reports go to the first.
            histories[key + " " * len(histories) * (key in histories)] = history
        self._lead = self._histories.get(self._lead_key) or StateHistory(self._settings.lead or "")
        self._backlog = Backlog(**parts["time"].get("backlog", {}))
        self._shutdowns.restore(parts.get("shutdowns", {}))
        self._feed_silent = parts["time"].get("feed_silent", False)
        self._ledger = Ledger(self._lead, self._settings, self._shutdowns)
        self._stoppages = Stoppages(self._ledger, self._settings)
        if "told" in parts["stops"]:
            self._ledger.restore(parts["periods"], parts["time"]["now"])
            self._stoppages.restore(parts["stops"])
        else:
            self._stoppages.migrate(parts["stops"], parts.get("periods", {}), self._clock.time)
            if parts.get("periods", {}).get("interrupted"):
                self.interrupt()
        self._diagnosis.restore(parts)
        self._cut_short = [
            StopEnd(id=case_id, duration=seconds, pauses=tuple(map(tuple, pauses)))
            for case_id, seconds, pauses in parts["time"].get("cut_short", ())
        ]
        if (former := parts["time"].get("lead", self._lead_in_ids)) != self._lead_in_ids:
            self._change_lead(former)
        self._due = -math.inf

    @property
    def latest_trusted(self) -> float:
        """While the line is silent, a single report is trusted up to this time."""
        return math.inf if self._clock.time is None else self._clock.time + MONTH

    def _others(self) -> list[StateHistory]:
        return [history for history in self._histories.values() if history is not self._lead]

    def _use_names(self) -> None:
        self._lead_key = fold(self._names.now(self._settings.lead or ""))
        self._layout = self._names.layout(self._settings.layout)
        self._diagnosis = Diagnosis(self._settings.wait, self._lead_key, self._layout)
        self._by_spelling.clear()

    def _change_lead(self, former: str) -> None:
        """The time so far stays the former lead's, and a stop of it that goes on ends now."""
        if (now := max(self._ledger.now, self._clock.time or -math.inf)) == -math.inf:
            kept: Snapshot = {}
        else:
            for named, stoppage in self._stoppages.running(now):
                case_id = stop_id(self._stream, former, moment(named))
                self._cut_short.append(StopEnd(id=case_id, duration=stoppage.seconds, pauses=stoppage.pauses))
            self._ledger.close(now, self._stoppages.last_start)
            kept = {key: self._ledger.snapshot()[key] for key in ("first", "floor", "settled", "products")}
        self._ledger = Ledger(self._lead, self._settings, self._shutdowns)
        self._ledger.restore(kept, now)
        self._stoppages, self._due = Stoppages(self._ledger, self._settings), -math.inf

    def _few_before(self, time: float) -> list[str]:
        """The machines whose reports all lie before this time, unless most do."""
        names = [each.name for each in self._histories.values() if each.times and each.times[-1] <= time]
        return names if 2 * len(names) <= len(self._histories) else []

    @property
    def _now(self) -> float:
        """The time up to which the lead's reports count while the line is silent."""
        return max(
            self._ledger.now, self._clock.time or -math.inf, self._lead.latest_until(self.latest_trusted)
        )

    def latest_periods(self) -> list[Period]:
        """Those that no stop carries. One that goes on has no end, so that it does not change with time."""
        now, last = self._now, self._lead.latest_until(self.latest_trusted)
        spans = self._ledger.periods(self._stoppages.last_start, now + 1e-3)
        if spans and (self._clock.time or -math.inf) < last and spans[-1][1] < last < spans[-1][2]:
            # The line's time waits for a second machine. This cut shows that the period has lasted so long.
            state, start, end, name = spans.pop()
            spans += (state, start, last, name), (state, last, end, name)
        return [
            as_period(state, start, None if end > now else end, name) for state, start, end, name in spans
        ]

    def _history(self, event: StateEvent) -> StateHistory:
        key = fold(name := self._names.now(event.machine))
        has_state = (event.state, event.starved, event.blocked, event.planned) != (None,) * 4
        if not (has_state or key in self._histories or key == self._lead_key):
            # It may be a motor or the whole line. It is no machine until it reports a state.
            if key not in self._stateless and len(self._stateless) >= limits.MACHINES:
                detail = f"{name!r} has no state, and {limits.MACHINES} such names are known already"
                raise RefusedError(Reason.LIMIT, detail)
            return self._stateless.setdefault(key, StateHistory(spelling(name)))
        if key not in self._histories:
            if key == self._lead_key:
                self._lead.name = spelling(name)
                self._histories[key] = self._lead
            elif len(self._histories) - (self._lead_key in self._histories) < limits.MACHINES - 1:
                self._histories[key] = self._stateless.pop(key, StateHistory(spelling(name)))
            else:
                detail = f"{name!r} is one machine more than the {limits.MACHINES} that a line can have"
                raise RefusedError(Reason.LIMIT, detail)
        if len(self._by_spelling) < 4 * limits.MACHINES:
            self._by_spelling[event.machine] = self._histories[key]
        return self._histories[key]

    def _check_clock(
        self, history: StateHistory, stamp: float, before: float, *, in_step: bool, alone: bool
    ) -> None:
        """Drop the reports that this one shows to be far ahead. `before` was the line's time."""
        time = self._clock.time or 0.0
        limit = time + FAR_AHEAD
        if time < before:
            for each in self._histories.values():
                self._drop_after(each, limit)
            self._backlog = Backlog()
        elif history.times and history.times[-1] > limit:
            if in_step and stamp > history.latest_until(limit):
                self._drop_after(history, limit)
            elif alone and stamp > limit and not history.stored:
                # Since its last report, which was ahead too, others have agreed with the line's time.
                self.unused.note_ahead(history, stamp, time, "explain no stop", self._few_before(limit))

    def _drop_after(self, history: StateHistory, time: float) -> None:
        self.unused.note_dropped(history, time, self._clock.time)
        history.drop_after(time)
        self._ledger.now = min(self._ledger.now, max([time - FAR_AHEAD, *self._lead.times[-1:]]))
        self._rebook(time)

    def _add_late(self, history: StateHistory, stamp: float, event: StateEvent) -> float:
        """Like `StateHistory.add`, for a report that is not after its machine's last."""
        time = self._clock.time
        if stamp == history.times[-1] and self.unused.is_stuck(
            history, stamp, event, time, self._settings.wait
        ):
            return math.inf if history.has_no_data else history.fall_silent(stamp)
        self.unused.note(history, stamp, event, time)
        return history.add(stamp, event, stamp if time is None else time)

    def _note_late(self, stamp: float, event: StateEvent, *, is_lead: bool) -> None:
        backlog, time, wait = self._backlog, self._clock.time or stamp, self._settings.wait
        in_backlog = event.historical or backlog.note_late(stamp, time)
        is_held_up = event.state == "failure" and stamp + LATE >= time
        if not is_lead and (in_backlog or is_held_up):  # The stops since then were examined without it.
            since = (stamp if event.historical or is_held_up else backlog.since or stamp) - wait
            backlog.unread = min(since, backlog.unread or since)
            self._ledger.changed = min(self._ledger.changed, since)
        if in_backlog or is_lead:
            backlog.hold(time, wait)
        self._due = -math.inf

    def _rebook(self, since: float) -> None:
        self._ledger.advance(self._clock.time or -math.inf)
        self._ledger.rebook(since)
        self._due = -math.inf

    def _find_silent(self, is_overdue: Callable[[StateHistory], bool]) -> None:
        for history in self._histories.values():
            if history.deadline < math.inf and is_overdue(history):
                since = history.fall_silent()
                if history is self._lead:
                    self._rebook(since)
                else:
                    self._backlog.note_outage(since)

    def _follow(self, time: float, event: StateEvent) -> News:
        """Do what has fallen due with the line's time."""
        histories, backlog = self._histories.values(), self._backlog
        self._find_silent(lambda history: time > history.deadline)
        if not (event.historical or self._clock.claims):
            backlog.follow(time, self._settings.wait, histories)
        news = []
        if time >= backlog.ends:
            self._ledger.advance(time)
            news = self._hand_over(final=False)
        due = min(self._stoppages.due, self._ledger.due) if time >= backlog.ends else backlog.ends
        # A machine that reports can have no deadline sooner than `LEAST_SILENCE` from now.
        self._due = min(due, backlog.due, time + LEAST_SILENCE, *(history.deadline for history in histories))
        return news

    def _tidy(self, history: StateHistory) -> News:
        news: News = []
        lead, time, backlog = self._lead, self._clock.time, self._backlog
        # A stop may yet be reported for any time since the lead was last heard to produce.
        since = lead.last_productive
        most = CAPACITY if backlog.since is None else BACKLOG_CAPACITY
        unsettled = min(self._stoppages.open_from, self._ledger.changed)
        if history is lead and len(lead.times) > most and unsettled <= lead.times[-most]:
            # Too many reports: decide the stops early, before the reports that they need are removed.
            self._ledger.advance(max(lead.times[-most], time or -math.inf))
            news, self._due = self._hand_over(final=True), -math.inf
        needed_from = min(time or -math.inf, since, unsettled, backlog.needed_from(time))
        if history is not lead:
            self._shutdowns.keep(history, self._ledger.floor)
        history.tidy(needed_from - LOOK_BACK, LEAD_KEPT if history is lead else LEAST_KEPT, most)
        if history is lead and lead.horizon > -math.inf:
            self._stoppages.close(lead.horizon)
        return news

    def _hand_over(self, *, final: bool) -> News:
        changes, ended, self._cut_short = self._stoppages.take(final=final), self._cut_short, []
        news = [self._corrected(each) if each.former else self._examined(each) for each in changes]
        self._backlog.unread = None
        return [*ended, *news]

    def _examined(self, change: Change) -> NewStop:
        told, stoppage = change.told, change.stoppage
        assert stoppage is not None
        stop = self._examine(stoppage, told.duration)
        stop.pauses, stop.periods = stoppage.pauses, self._stoppages.periods(told)
        if told.duration is not None:
            stop.phases = self._phases(stoppage)
        return stop

    def _examine(self, stoppage: Stoppage, duration: float | None) -> NewStop:
        start = stoppage.start
        halt = self._lead.halt_at(start), start, min(stoppage.end, start + self._settings.wait)
        return self._diagnosis.examine(self._histories, self._id(start), halt, duration, self.product(start))

    def _corrected(self, change: Change) -> StopEnd:
        told, former, stoppage, new_periods = change
        course, phases, examined = None, tuple[Phase, ...](), None
        if stoppage and self._has_new_evidence(change):
            examined = self._examine(stoppage, None)
        if stoppage and (examined or told != former) and told.duration is not None:
            course = self._diagnosis.course(self._histories, stoppage.start, stoppage.end)
            phases = self._phases(stoppage)
        return StopEnd(
            id=self._id(told.named),
            duration=told.duration,
            examined=examined,
            course=course,
            phases=phases,
            start=None if former and told.start == former.start else told.start,
            pauses=stoppage.pauses if stoppage else (),
            periods=self._stoppages.periods(told) if new_periods else None,
            withdrawn=told.withdrawn,
        )

    def _has_new_evidence(self, change: Change) -> bool:
        """Whether the stop is to be examined again. That takes all that the machines reported before it."""
        start, unread = change.told.start, self._backlog.unread
        has_moved = change.former is not None and change.former.start != start
        is_new = has_moved or (unread is not None and start > unread)
        return is_new and all(history.horizon < start for history in self._histories.values())

    def _phases(self, stoppage: Stoppage) -> tuple[Phase, ...]:
        """Their offsets leave out the pauses, across which the cause stays."""
        phases, before = list[Phase](), 0.0
        for start, end in stoppage.pieces():
            found = self._diagnosis.phases(
                self._histories, start, round(end - start, 3), self.product(stoppage.start)
            )
            phases += (replace(phase, offset=round(before + phase.offset, 3)) for phase in found)
            before += end - start
        return tuple(phases)

    def product(self, time: float) -> str | None:
        return product_at(time, self._lead, [*self._histories.values(), *self._stateless.values()])

    def _id(self, start: float) -> str:
        return stop_id(self._stream, self._lead_in_ids, moment(start))


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
