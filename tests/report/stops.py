"""A history of made-up stops, and reports of it."""

from datetime import datetime, timedelta
from itertools import accumulate, count

from stream_al.config import StreamSettings
from stream_al.lines.parts import Stretch, parts_of
from stream_al.messages import Label, Period, Verdict, moment, stop_id
from stream_al.names import split_cause
from stream_al.report.downtime import dimensions
from stream_al.report.history import Database, Feed, StreamHistory, stream_names
from stream_al.report.plant import plant_report
from stream_al.report.selection import Filters, Selection, calendar_of

SETTINGS = StreamSettings(timezone="Europe/Berlin", roster="early=06:00,late=14:00,night=22:00")


def at(time):
    """A time on the line's clock, or a number of minutes after 2 March 2026, 08:00."""
    if isinstance(time, str):
        return moment(datetime.fromisoformat(time).replace(tzinfo=SETTINGS.timezone).timestamp())
    return at("2026-03-02T08:00") + timedelta(minutes=time)


def stop(time, minutes, label="wash / jam", code=None, **changes):
    place, reason = split_cause(label)
    fields = {
        "stream": "line",
        "id": stop_id("line", "fill", at(time)),
        "timestamp": at(time),
        "label": label,
        "source": "model",
        "suggestion": label,
        "confidence": 0.9,
        "duration_seconds": None if minutes is None else minutes * 60,
        "place": place,
        "reason": reason,
        "probabilities": {label: 1.0},
        "query_probability": 0.1,
        "codes": {place: code} if code else {},
    }
    return Verdict(**fields | changes)


def answered(time, minutes, label, code=None, **changes):
    return stop(time, minutes, label, code, **{"source": "human", "request": "answered"} | changes)


def parts(*stretches):
    """From pairs of a cause and its minutes."""
    *starts, end = accumulate((60 * minutes for _, minutes in stretches), initial=0)
    return parts_of([Stretch(start, label) for start, (label, _) in zip(starts, stretches, strict=True)], end)


def period(state, start, end=None, product=None):
    return Period(state=state, start=at(start), end=None if end is None else at(end), product=product)


class Plant:
    """Each message is written one second after the one before."""

    def __init__(self, *messages, database=None, listener=None, feed=None):
        self.feed, self._clock = feed or Feed(database or Database(), listener), count(1)
        self.database = self.feed.database
        self.feed.recall()
        self.take(*messages)

    def take(self, *messages):
        self.feed.apply(lambda: [self.feed.take(message, next(self._clock)) for message in messages])

    def label(self, verdict, name, refused=None, skew=0, **more):
        """`skew` is how many seconds its sender's clock is ahead."""
        offset = next(self._clock)
        label = Label(
            stream=verdict.stream, id=verdict.id, label=name, timestamp=moment(offset + skew), **more
        )
        self.feed.apply(lambda: self.feed.take_label(label, (0, offset)))
        if refused:
            self.feed.apply(lambda: self.feed.take_refusal(label, (0, offset), refused, "refused"))

    def history(self, name="line", **options):
        with self.database.use() as connection:
            return StreamHistory(connection, name, **options)

    def selection(self, settings=SETTINGS, history=None, **filters):
        history = history or self.history()
        return Selection(history, calendar_of(history, settings), Filters(**filters))

    def report(self, by="place,reason", settings=SETTINGS, history=None, compare_at=None, **filters):
        """Of all lines, unless one's history is given."""
        with self.database.use() as connection:
            histories = (
                [history] if history else [StreamHistory(connection, n) for n in stream_names(connection)]
            )
        return plant_report(histories, lambda _: settings, Filters(**filters), dimensions(by), compare_at)

    def minutes(self, by="place,reason", **filters):
        rows = self.report(by, **filters).rows
        return {" / ".join(str(row[name]) for name in by.split(",")): row["minutes"] for row in rows}
