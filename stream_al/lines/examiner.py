"""Turns each change to the lead's stops into news for the engine, with the machines' evidence."""

import math
from dataclasses import replace

from stream_al.lines.diagnosis import Diagnosis
from stream_al.lines.lead.stoppages import Change
from stream_al.lines.lead.timeline import Stoppage
from stream_al.lines.lead.tracker import LeadTracker
from stream_al.lines.machines.registry import Machines
from stream_al.lines.new_stop import NewStop, Phase, StopEnd
from stream_al.messages import moment, stop_id


class Examiner:
    def __init__(self, stream: str, name: str, machines: Machines, lead: LeadTracker, wait: float) -> None:
        """`name` is the lead's in the stops' ids, which no rename changes."""
        self.diagnosis = Diagnosis(wait, machines.lead_key, machines.layout)
        self._stream, self._name, self._machines, self._lead, self._wait = stream, name, machines, lead, wait

    def new_stop(self, change: Change) -> NewStop:
        told, stoppage = change.told, change.stoppage
        assert stoppage is not None
        stop = self._examine(stoppage, told.duration)
        stop.pauses, stop.periods = stoppage.pauses, self._lead.stoppages.periods(told)
        if told.duration is not None:
            stop.phases = self._phases(stoppage)
        return stop

    def correction(self, change: Change, unread: float | None) -> StopEnd:
        """The stops after `unread` were examined without a report that has come since."""
        told, former, stoppage, new_periods = change
        histories, has_moved = self._machines.histories, former is None or former.start != told.start
        course, phases, examined = None, tuple[Phase, ...](), None
        has_new_evidence = has_moved or told.start > (math.inf if unread is None else unread)
        # To examine it again takes all that the machines reported before it.
        if stoppage and has_new_evidence and all(each.horizon < told.start for each in histories.values()):
            examined = self._examine(stoppage, None)
        if stoppage and (examined or told != former) and told.duration is not None:
            course = self.diagnosis.course(histories, stoppage.start, stoppage.end)
            phases = self._phases(stoppage)
        return StopEnd(
            id=stop_id(self._stream, self._name, moment(told.named)),
            duration=told.duration,
            examined=examined,
            course=course,
            phases=phases,
            start=told.start if has_moved else None,
            pauses=stoppage.pauses if stoppage else (),
            periods=self._lead.stoppages.periods(told) if new_periods else None,
            withdrawn=told.withdrawn,
        )

    def _examine(self, stoppage: Stoppage, duration: float | None) -> NewStop:
        machines, start = self._machines, stoppage.start
        halt = machines.lead.halt_at(start), start, min(stoppage.end, start + self._wait)
        case_id = stop_id(self._stream, self._name, moment(start))
        return self.diagnosis.examine(machines.histories, case_id, halt, duration, machines.product(start))

    def _phases(self, stoppage: Stoppage) -> tuple[Phase, ...]:
        """Their offsets leave out the pauses, across which the cause stays."""
        phases, before, product = list[Phase](), 0.0, self._machines.product(stoppage.start)
        for start, end in stoppage.pieces():
            found = self.diagnosis.phases(self._machines.histories, start, round(end - start, 3), product)
            phases += (
                (replace(each, offset=round(before + each.offset, 3)) for each in found) if before else found
            )
            before += end - start
        return tuple(phases)
