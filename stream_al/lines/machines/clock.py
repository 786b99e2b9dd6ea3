"""The line's own time, which no single bad clock can move."""

import math
from dataclasses import dataclass, field

from stream_al.errors import Reason, RefusedError
from stream_al.messages import moment

STEP = 120.0  # Seconds. A single report may move the time forward by this much.
AGREEMENT = 3600.0  # Seconds. The first two machines agree on the time if they are this close.
MONTH = 30 * 86400.0
TIMES = (-2e9, 2e11)  # From 1906 to 8307: beyond, dates cannot be worked with everywhere.
LEAD_ALONE = 6  # After this many lead reports with none from other machines, the lead's time is trusted.


@dataclass(slots=True)
class LineClock:
    """Follows the reports in small steps. It makes a large jump only when two machines in a row agree."""

    time: float | None = None
    before_leap: float | None = None  # Where a leap of over a month began. The line may come back there.
    claims: dict[str, float] = field(default_factory=dict)  # Each machine's latest unconfirmed time.
    lead_claims: int = 0

    def step(self, stamp: float) -> bool:
        """Take a report's time if it is in step: close enough to the line's. Returns whether it is."""
        time = self.time
        if time is None or not time - MONTH <= stamp <= time + STEP:
            return False
        if stamp > time:
            self.time = stamp
        if self.claims:
            self.claims, self.lead_claims = {}, 0
        return True

    def check(self, stamp: float, year: int) -> None:
        """Refuse a time that can only be wrong."""
        if not TIMES[0] < stamp < TIMES[1]:
            raise RefusedError(Reason.BAD_TIME, f"the year {year} is out of range")
        if self.time is None or stamp >= self.time - MONTH:
            return
        if self.before_leap is None or not 0 < stamp - self.before_leap <= MONTH:
            now = moment(self.time).isoformat(timespec="seconds")
            raise RefusedError(Reason.BAD_TIME, f"the report is over 30 days behind the line's time, {now}")

    def claim(self, machine: str, stamp: float, is_lead: bool) -> None:
        """Take the time of a report that is not in step."""
        time = self.time
        previous = self.claims.get(machine, stamp)
        self.claims[machine] = stamp
        self.lead_claims += is_lead
        claims = sorted(self.claims.values())
        # At the start, two machines that disagree are not enough: one clock may be unset (1970).
        if len(claims) > 2 or (len(claims) == 2 and (time is not None or claims[1] - claims[0] <= AGREEMENT)):
            self._leap(*claims[-2:])
        elif is_lead and self.lead_claims >= LEAD_ALONE:
            self._leap(min(previous, stamp), stamp)

    def keep_pace(self, machine: str, stamp: float, most_ahead: float) -> None:
        """Call before `claim`, for a regular report. Even a wrong clock shows how much time passes."""
        previous = self.claims.get(machine, -math.inf)
        if self.time is not None and self.time < previous <= min(stamp, self.time + most_ahead):
            self.time = round(self.time + stamp - previous, 3)

    @property
    def latest_trusted(self) -> float:
        """While the line is silent, a single report is trusted up to this time."""
        return math.inf if self.time is None else self.time + MONTH

    def _leap(self, agreed: float, latest: float) -> None:
        if self.time is not None and abs(agreed - self.time) > MONTH:
            if agreed < self.time < latest:
                return
            self.before_leap = self.time if agreed > self.time else None
        self.time = latest if latest <= agreed + STEP else agreed
        self.claims = {machine: stamp for machine, stamp in self.claims.items() if stamp > self.time}
        self.lead_claims = self.lead_claims if self.claims else 0
