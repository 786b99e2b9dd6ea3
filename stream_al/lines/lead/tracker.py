"""Keeps the lead's timeline and its stops up to date with the reports and the time."""

import math

from stream_al.config import StreamSettings
from stream_al.lines.lead.rules import TimelineRules
from stream_al.lines.lead.shutdowns import Shutdowns
from stream_al.lines.lead.stoppages import HandedOver, Stoppages
from stream_al.lines.lead.timeline import LeadTimeline
from stream_al.lines.machines.registry import Machines
from stream_al.messages import FromInterval


class LeadTracker:
    def __init__(self, machines: Machines, shutdowns: Shutdowns, settings: StreamSettings) -> None:
        self.shutdowns = shutdowns
        self._machines, self._settings = machines, settings
        self.start(LeadTimeline(), HandedOver(), -math.inf)

    def start(self, timeline: LeadTimeline, handed_over: HandedOver, now: float) -> None:
        """Go on from these, with the machine that is now the lead."""
        self.timeline, self.stoppages = timeline, Stoppages(timeline, handed_over, self._settings)
        self.rules = TimelineRules(self._machines, timeline, self.shutdowns, self._settings)
        self.now = now  # The timeline's later entries are not yet trusted.

    def is_due(self, time: float) -> bool:
        """Whether there may be anything to hand over at this time."""
        timeline = self.timeline
        return time >= self.stoppages.due or timeline.changed < math.inf or time >= timeline.outdated_at

    def advance(self, now: float | None) -> None:
        if now is not None and now > self.now:
            self.now = now
        if self.now >= self.timeline.outdated_at:
            self.rules.apply(self._machines.lead.latest_until(self.now), self.now)

    def update(self, since: float, now: float | None) -> None:
        """Reports have changed from this time on."""
        self.advance(now)
        self.rules.apply(since, self.now)

    def rewind(self, now: float) -> None:
        """The line's time had been ahead."""
        self.now, self.stoppages.due = min(self.now, max([now, *self._machines.lead.times[-1:]])), -math.inf

    def note_interval(self, time: float, interval: FromInterval) -> None:
        """Call before the lead's history takes a report that comes from a log of intervals."""
        timeline, lead = self.timeline, self._machines.lead
        if interval.interrupted_at is not None:
            timeline.interrupted[time] = interval.interrupted_at
        if interval.lists_downtimes:
            first, last = timeline.listed
            goes_on = lead.times and lead.last_report <= last
            timeline.listed = (min(first, time), max(last, time)) if goes_on else (time, time)
