"""One production line: state reports in, stops out."""

import math
from bisect import insort
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.errors import Reason, RefusedError
from stream_al.lines.diagnosis import Diagnosis, product_at
from stream_al.lines.graph.tracer import LOOK_BACK
from stream_al.lines.machines.clock import MONTH, LineClock
from stream_al.lines.machines.history import CAPACITY, UNTIDY, StateHistory
from stream_al.lines.machines.unused import UnusedReports
from stream_al.lines.new_stop import NewStop, Phase, StopEnd
from stream_al.lines.stoppages import Stoppages
from stream_al.messages import StateEvent, moment, stop_id
from stream_al.names import fold, spelling

FAR_AHEAD = 1800.0  # Seconds. A report this far ahead is dropped once its machine's clock is right again.
TIMES = (-2e9, 2e11)  # From 1906 to 8307: beyond, dates cannot be worked with everywhere.


class LineSource:
    """Follows every machine of one stream, and hands over each stop of the lead when its wait is over."""

    def __init__(
        self, stream: str, settings: StreamSettings, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.unused = UnusedReports(warn)
        self._stream = stream
        self._settings = settings
        self._lead_key = fold(settings.lead or "")
        self._places = settings.layout.places
        self._clock = LineClock()
        self._histories: dict[str, StateHistory] = {}  # By folded name.
        self._stateless: dict[str, StateHistory] = {}  # Names that have sent only codes, products or speeds.
        self._by_spelling: dict[str, StateHistory] = {}
        self._lead = StateHistory(settings.lead or "")
        self._stoppages = Stoppages(self._lead, settings)
        self._diagnosis = Diagnosis(settings)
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
    def lead(self) -> StateHistory:
        return self._lead

    @property
    def waiting(self) -> bool:
        """Whether `flush` would have a stop, or the end of one, to give out."""
        stoppages, limit = self._stoppages, self.latest_trusted
        return self._has_stop_until(limit) or any(
            self._duration(start, limit) is not None for start in stoppages.unfinished
        )

    @property
    def idle_timeout(self) -> float:
        """The seconds of silence after which it is time to `flush`."""
        return self._settings.wait + max(self._settings.min_stop, self._settings.merge_gap)

    def case_id(self, event: StateEvent) -> str | None:
        """The id of the stop that would begin with this report. Only the lead's reports can begin one."""
        is_lead = fold(event.machine) == self._lead_key
        return stop_id(self._stream, self._lead_key, event.timestamp) if is_lead else None

    def settings_warnings(self) -> list[str]:
        """Where --lead and the layout do not fit the machines that have reported."""
        reporting = {key: history.name for key, history in self._histories.items()}
        layout, flag = self._settings.layout, "--flow" if self._settings.flow else "--machines"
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
        strangers = [name for name in self._settings.alarms if fold(name) not in reporting | listed]
        if reporting and strangers:
            warnings.append(f"`alarms` has a list for {_quoted(strangers)}, from which no report has come")
        return warnings

    def places(self) -> list[str]:
        """The layout's places, then the other machines that have reported."""
        reporting = {key: history.name for key, history in self._histories.items()}
        return [*(reporting.pop(fold(place), place) for place in self._places), *reporting.values()]

    def silences(self) -> dict[str, float]:
        """Seconds of the line's time since each machine last reported."""
        time = self._clock.time
        return {
            history.name: 0.0 if time is None else max(time - history.times[-1], 0.0)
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

        before, alone = clock.time, not clock.claims
        in_step = clock.follow(history.name, stamp, is_lead)
        time = clock.time
        if time is not None:
            limit = time + FAR_AHEAD
            if before is not None and time < before:
                for each in self._histories.values():
                    self._drop_after(each, limit)
            elif (
                in_step
                and history.times
                and history.times[-1] > limit
                and stamp > history.latest_until(limit)
            ):
                self._drop_after(history, limit)
            elif alone and stamp > limit and history.times and history.times[-1] > limit:
                # Since its last report, which was ahead too, others have agreed with the line's time.
                self.unused.note_ahead(history, stamp, time, "explain no stop", self._few_before(limit))

        if event.state == "unknown" or (history.times and stamp <= history.times[-1]):
            self.unused.note(history, stamp, event, time)
        changed = history.add(stamp, event)
        if is_lead and changed:
            self._stoppages.note_stops(changed, time)
            self._due = -math.inf
        news = self._hand_over(time) if time is not None and time >= self._due else []
        if history.untidy >= UNTIDY:
            news += self._tidy(history)
        return news

    def flush(self) -> Sequence[NewStop | StopEnd]:
        """No more reports are to be expected for now: hand over the waiting stops."""
        limit = self.latest_trusted
        news: list[NewStop | StopEnd] = [*self._restarts(limit)]
        while self._has_stop_until(limit):
            news += self._judge(limit)
        for history in self._histories.values():
            if history.times and history.times[-1] > limit:
                self.unused.note_ahead(history, history.times[-1], self._clock.time, "are not used so far")
        return news

    def count_untrusted(self) -> None:
        """Call once, at the end of a file: its reports that are still far ahead have not been used."""
        for history in self._histories.values():
            self.unused.count_ahead(history, self.latest_trusted)

    def snapshot(self) -> dict[str, Snapshot]:
        """In parts, so that one report does not have the whole line written again."""
        stoppages = self._stoppages
        histories = [*self._histories.values(), *self._stateless.values()]
        parts = {f"machine/{number}": history.snapshot() for number, history in enumerate(histories)}
        return (
            parts
            | self._diagnosis.snapshot()
            | {
                "time": {
                    "clock": asdict(self._clock),
                    "machines": len(self._histories),
                    "stateless": len(self._stateless),
                },
                "stops": {
                    "waiting": np.array(stoppages.waiting),
                    "handed_over": np.array(stoppages.handed_over),
                    "unfinished": np.array(stoppages.unfinished),
                    "held_until": stoppages.held_until,
                },
            }
        )

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        clock, stops = parts["time"]["clock"], parts["stops"]
        self._clock = LineClock(**clock | {"claims": dict(clock["claims"])})
        self._histories, self._stateless, self._by_spelling = {}, {}, {}
        machines = parts["time"]["machines"]
        for number in range(machines + parts["time"].get("stateless", 0)):
            history = StateHistory.restore(parts[f"machine/{number}"])
            histories, key = self._histories if number < machines else self._stateless, fold(history.name)
            # Old saved states can hold two spellings of one name. New reports go to the first.
            histories[key + " " * len(histories) * (key in histories)] = history
        self._lead = self._histories.get(self._lead_key) or StateHistory(self._settings.lead or "")
        starts = {name: stops[name].tolist() for name in ("waiting", "handed_over", "unfinished")}
        self._stoppages = Stoppages(self._lead, self._settings, **starts, held_until=stops["held_until"])
        self._diagnosis.restore(parts)
        self._due = -math.inf

    @property
    def latest_trusted(self) -> float:
        """While the line is silent, a single report is trusted up to this time."""
        return math.inf if self._clock.time is None else self._clock.time + MONTH

    def _few_before(self, time: float) -> list[str]:
        """The machines whose reports all lie before this time, unless most do."""
        names = [each.name for each in self._histories.values() if each.times and each.times[-1] <= time]
        return names if 2 * len(names) <= len(self._histories) else []

    def _has_stop_until(self, time: float) -> bool:
        return bool(self._stoppages.waiting) and self._stoppages.waiting[0] <= time

    def _history(self, event: StateEvent) -> StateHistory:
        name, key = event.machine, fold(event.machine)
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
            self._by_spelling[name] = self._histories[key]
        return self._histories[key]

    def _drop_after(self, history: StateHistory, time: float) -> None:
        self.unused.note_dropped(history, time, self._clock.time)
        history.drop_after(time)
        if history is self._lead:
            self._stoppages.drop_after(time)
            self._due = -math.inf

    def _tidy(self, history: StateHistory) -> list[NewStop | StopEnd]:
        news: list[NewStop | StopEnd] = []
        waiting, time = self._stoppages.waiting, self._clock.time
        if history is self._lead and len(history.times) > CAPACITY:
            # Too many reports: decide the stop early, before the reports that it needs are removed.
            while self._has_stop_until(history.times[-CAPACITY]):
                news += self._judge(math.inf)
        history.tidy(min([-math.inf if time is None else time, *waiting[:1]]) - LOOK_BACK)
        return news

    def _hand_over(self, time: float) -> list[NewStop | StopEnd]:
        stoppages = self._stoppages
        news: list[NewStop | StopEnd] = [*self._restarts(time)]
        while stoppages.due() <= time:
            news += self._judge(time)
        ends = (stoppages.end(start)[0] + self._settings.merge_gap for start in stoppages.unfinished)
        self._due = min([stoppages.due(), *ends])
        return news

    def _restarts(self, time: float) -> list[StopEnd]:
        restarts = []
        for start in list(self._stoppages.unfinished):
            if (duration := self._duration(start, time)) is not None:
                self._stoppages.unfinished.remove(start)
                phases = self._phases(start, duration)
                restarts.append(StopEnd(id=self._id(start), duration=duration, phases=phases))
        return restarts

    def _judge(self, time: float) -> list[NewStop]:
        halt = self._stoppages.take()
        if halt is None:
            return []
        _, start, _ = halt
        duration = self._duration(start, time)
        if duration is None:
            insort(self._stoppages.unfinished, start)
        stop = self._diagnosis.examine(self._histories, self._id(start), halt, duration, self.product(start))
        if duration is not None:
            stop.phases = self._phases(start, duration)
        return [stop]

    def _phases(self, start: float, duration: float) -> tuple[Phase, ...]:
        return self._diagnosis.phases(self._histories, start, duration, self.product(start))

    def product(self, time: float) -> str | None:
        return product_at(time, self._lead, [*self._histories.values(), *self._stateless.values()])

    def _duration(self, start: float, time: float) -> float | None:
        end, _ = self._stoppages.end(start)
        return round(end - start, 3) if end < math.inf and end + self._settings.merge_gap <= time else None

    def _id(self, start: float) -> str:
        return stop_id(self._stream, self._lead_key, moment(start))


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
