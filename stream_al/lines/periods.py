"""The lead's periods, as messages carry them.

Each stop's verdict has those since the stop before, and the status those since the latest.
Both topics are compacted, so the whole time stays on record.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, get_args

from stream_al.messages import PERIOD_STATES, Period, PeriodState, moment

SpanState = Literal[PeriodState, "implied productive", "implied no_data"]
LeadSpan = tuple[SpanState, float, float, str | None]  # A state, its start and end, and the product.

SPAN_STATES: tuple[SpanState, ...] = get_args(SpanState)
IMPLIED: dict[SpanState, SpanState] = {"productive": "implied productive", "no_data": "implied no_data"}
PLAIN: dict[SpanState, PeriodState] = {"implied productive": "productive", "implied no_data": "no_data"}
PLAIN |= {state: state for state in PERIOD_STATES}

MOST_PERIODS = 150  # In one message, unless they are of many products.
MOST_WITH_PRODUCTS = 500
EXACT = 60  # The first ones are never moved, as the stop before lies among them.
WINDOWS = (900, 3600, 8 * 3600, 86400, 7 * 86400, 366 * 86400)  # Seconds.


def as_period(state: SpanState, start: float, end: float | None, product: str | None) -> Period:
    plain, until = PLAIN[state], None if end is None else moment(end)
    return Period(state=plain, start=moment(start), end=until, product=product, implied=plain != state)


def state_number(period: Period) -> int:
    """Its position in SPAN_STATES."""
    return SPAN_STATES.index(IMPLIED.get(period.state, period.state) if period.implied else period.state)


def shortened(spans: Iterable[LeadSpan]) -> list[LeadSpan]:
    """Neighbours that are alike become one. If too many remain, each window of time is sorted by state.

    That keeps the totals of each quarter of an hour, or of the shortest window that leaves few enough.
    """
    spans = _joined(spans)
    for window in WINDOWS:
        if len(spans) <= MOST_PERIODS:
            return spans
        spans = _joined([*spans[:EXACT], *_sorted_within(spans[EXACT:-1], window), spans[-1]])
    if len(spans) > MOST_WITH_PRODUCTS:  # No product is better than a wrong one.
        oldest = slice(EXACT, -MOST_PERIODS)
        spans[oldest] = _sorted([(state, start, end, None) for state, start, end, _ in spans[oldest]])
    return spans


def _joined(spans: Iterable[LeadSpan]) -> list[LeadSpan]:
    joined: list[LeadSpan] = []
    for state, start, end, product in spans:
        if joined and (joined[-1][0], joined[-1][2], joined[-1][3]) == (state, start, product):
            start = joined.pop()[1]
        joined.append((state, start, end, product))
    return joined


def _sorted_within(spans: list[LeadSpan], window: float) -> list[LeadSpan]:
    groups = groupby(spans, lambda span: (span[1] // window, span[2] // window))
    return [span for _, group in groups for span in _sorted([*group])]


def _sorted(spans: list[LeadSpan]) -> list[LeadSpan]:
    totals = Counter[tuple[SpanState, str | None]]()
    for state, start, end, product in spans:
        totals[state, product] += round((end - start) * 1000)
    start = spans[0][1]
    return [
        (state, start, start := (round(start * 1000) + milliseconds) / 1000, product)
        for (state, product), milliseconds in totals.items()
    ]
