"""Hard limits on requests, and a pace of asking that uses most of a budget but seldom exhausts it."""

import math
from collections.abc import Sequence

from stream_al.arrays import Snapshot
from stream_al.config import Budget
from stream_al.selection.request_times import RequestTimes

MAX_PACE_FACTOR = 3.0  # However much credit is saved, the pace is at most this many times the budget's share.
LEAST_RESERVE = 0.8  # Requests that a share budget keeps in reserve at first. Few, as early labels help most.
MOST_RESERVE = 20.0
LASTING_RESERVE = 4.0  # The most where states last: one label mends a change of state.
STOPS_RESERVE = 2.2  # On top of what is saved. More would leave a short log with too few answers.
SAVED, LEAST_FILL = 1.3, 0.2  # The credit that is kept for a long stop, and what counts as left below it.
RESERVE_GROWTH = 0.06  # The part of the earned credit that is added to the reserve, to be spent on drift.
RATE_USE = 0.93  # The part of a rate that its pace aims at.
LAST_REQUEST_FACTOR = (
    0.3  # Slows down before a window's last request, after which no case can be asked about.
)
REMEMBERED_REQUESTS = 500
STARVING_SHARE, STARVING_CASES = (
    0.02,
    150,
)  # A rate starves a stream below this share, of so many recent cases.


class RatePacer:
    """Spreads a rate's requests over its period: credit accrues with event time and each request costs 1."""

    def __init__(self, budget: Budget, period: float) -> None:
        self.budget = budget
        self.period = period
        self.share = 1.0  # Requests per case that the rate allows, at the recent number of cases per period.
        self.clock: float | None = None
        self._credit_scale = max(1.0, budget.amount / 50)  # Credit that changes the pace by a factor of e.
        self._credit = 0.0
        self._last_times: list[float] = []
        self._recent_cases = 0.0
        self._recent_periods = 1 / max(budget.amount, 1)

    def chance(self, places: float) -> float:
        """The mean probability of asking, when `places` more requests fit in the window."""
        if places < 1:
            return 0.0
        slowdown = max(LAST_REQUEST_FACTOR, 1 / self.budget.amount) if places == 1 else 1.0
        return self.share * slowdown * math.exp(self._credit / self._credit_scale)

    def count(self, time: float) -> None:
        # Use the median of three times, so that a single wrong time does not move the clock.
        before, last = self._last_times or (time, time)
        self._last_times = [last, time]
        now = sorted((before, last, time))[1]
        if self.clock is None or now < self.clock - self.period:
            self.clock = now
        elif now > self.clock:
            periods, self.clock = (now - self.clock) / self.period, now
            kept = math.exp(-periods)
            self._recent_cases *= kept
            self._recent_periods = self._recent_periods * kept + 1 - kept
            earned = RATE_USE * self.budget.amount * periods
            self._credit = min(self._credit + earned, self._credit_scale * math.log(MAX_PACE_FACTOR))
        self._recent_cases += 1
        self.share = RATE_USE * self.budget.amount * self._recent_periods / self._recent_cases

    def starves(self, allowed_share: float) -> bool:
        """Whether it leaves nearly all cases unasked, where the shares would allow more."""
        cases = self._recent_cases
        requests = self.budget.amount * self._recent_periods
        return cases >= STARVING_CASES and 0 < requests < min(STARVING_SHARE, allowed_share) * cases

    def spend(self) -> None:
        self._credit = max(self._credit - 1, -4 * self._credit_scale)

    def snapshot(self) -> Snapshot:
        return {
            "clock": self.clock,
            "credit": self._credit,
            "times": self._last_times,
            "cases": self._recent_cases,
            "periods": self._recent_periods,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.clock, self._credit, self._last_times = snapshot["clock"], snapshot["credit"], snapshot["times"]
        self._recent_cases, self._recent_periods = snapshot["cases"], snapshot["periods"]


class Budgets:
    """All of a stream's budgets. `count` every case, then `spend` only where `allows` says so.

    A share keeps requests <= warm_up + share * cases. A rate holds in every window of event time, in
    whatever order the times come; a case without a time ignores rates.
    """

    def __init__(self, budgets: Sequence[Budget], warm_up: int) -> None:
        self.cases = 0
        self.requests = 0
        self._warm_up = warm_up
        self._shares = [budget for budget in budgets if budget.period is None]
        self._share = min((budget.amount for budget in self._shares), default=1.0)
        self._excused = 0.0  # Requests made under an earlier, larger share, beyond what this one allows.
        self._rates = [RatePacer(budget, budget.period) for budget in budgets if budget.period]
        self._times = RequestTimes(
            REMEMBERED_REQUESTS + 2 * sum(int(rate.budget.amount) for rate in self._rates),
            max((rate.period for rate in self._rates), default=0),
        )

    @property
    def warming_up(self) -> bool:
        """Whether the case counted last is one of the first, which are all asked for."""
        return self.cases <= self._warm_up

    def count(self, time: float | None) -> None:
        """Note one more case."""
        self.cases += 1
        if time is not None:
            for rate in self._rates:
                rate.count(time)

    @property
    def share(self) -> float:
        """Of the cases, that the budgets allow in the long run."""
        return min([self._share, *(rate.share for rate in self._rates)])

    def allows(self, time: float | None) -> bool:
        """Whether one more request, about a case of this time, keeps every budget."""
        if self._share < 1 and self._credit() < 1:
            return False
        if time is None or not self._rates:
            return True
        return all(self._places(rate, time) >= 1 for rate in self._rates) and not self._times.is_closed(time)

    def spend(self, time: float | None) -> None:
        """Note one request."""
        self.requests += 1
        if time is not None and self._rates:
            self._times.add(time)
            for rate in self._rates:
                rate.spend()

    def pace(
        self, time: float | None, persistence: float = 0.0, *, saving: bool = False
    ) -> tuple[float, float]:
        """The share of cases that the budgets allow in the long run, and the mean chance of asking now.

        Both are at most 1. The chance is 0 just where `allows` is false, or only the warm-up is left.
        `persistence` is as in `SelectorContext`. With `saving`, the last request is all but held back.
        """
        share = chance = self._share
        if share < 1:
            credit = self._credit()
            # Conditionals, because `min` would double the cost of these lines, which run for every case.
            reserve = LEAST_RESERVE + RESERVE_GROWTH * share * self.cases
            most = MOST_RESERVE - persistence * (MOST_RESERVE - LASTING_RESERVE)
            if saving:
                fill = max(credit - SAVED, LEAST_FILL) / min(reserve, STOPS_RESERVE)
            else:
                fill = credit / (reserve if reserve < most else most)
            chance *= fill * fill if fill * fill < MAX_PACE_FACTOR else MAX_PACE_FACTOR
            chance = 0.0 if credit < 1 else chance if chance < 1 else 1.0
        if time is None or not self._rates:
            return share, chance
        for rate in self._rates:
            chance = min(chance, rate.chance(self._places(rate, time)))
        return self.share, 0.0 if self._times.is_closed(time) else chance

    def use(self) -> dict[str, float]:
        """How much of each budget is spent, from 0 to 1: of a rate, in the latest window."""
        spent = {
            budget.text: (self.requests - self._excused, self._warm_up + budget.amount * self.cases)
            for budget in self._shares
        }
        for rate in self._rates:
            recent = 0 if rate.clock is None else self._times.busiest(rate.clock, rate.period)
            spent[rate.budget.text] = (recent, rate.budget.amount)
        return {text: min(1.0, used / most) if most else 0.0 for text, (used, most) in spent.items()}

    def starved_by(self) -> str | None:
        """The rate that leaves nearly all of the recent cases unasked, if there is one."""
        return next((rate.budget.text for rate in self._rates if rate.starves(self._share)), None)

    def _credit(self) -> float:
        return self._warm_up + self._share * self.cases + self._excused - self.requests

    def _places(self, rate: RatePacer, time: float) -> float:
        return rate.budget.amount - self._times.busiest(time, rate.period)

    def snapshot(self) -> Snapshot:
        return {
            "cases": self.cases,
            "requests": self.requests,
            "terms": [self._warm_up, self._share],
            "excused": self._excused,
            "times": self._times.snapshot(),
            "rates": {rate.budget.text: rate.snapshot() for rate in self._rates},
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Undo `snapshot`. A lowered share applies from now on; earlier requests above it are excused."""
        self.cases, self.requests = snapshot["cases"], snapshot["requests"]
        self._excused = snapshot["excused"]
        if snapshot["terms"] != [self._warm_up, self._share]:
            self._excused = max(0.0, self.requests - self._warm_up - self._share * self.cases)
        self._times.restore(snapshot["times"])
        for rate in self._rates:
            if rate.budget.text in snapshot["rates"]:
                rate.restore(snapshot["rates"][rate.budget.text])
