"""The errors that stream-al raises on purpose."""

from enum import StrEnum


class StreamALError(Exception):
    """A problem that the user can fix. Commands print it and exit with status 2.

    The console words it in the reader's language from `code` and `facts`: see its catalogue/errors.js.
    """

    def __init__(self, detail: str, code: str = "fault", **facts: str | int) -> None:
        super().__init__(detail)
        self.code, self.facts = code, facts


class UnavailableError(StreamALError):
    """Something that is needed to read a record, such as a schema registry, is away. The service waits."""


class Reason(StrEnum):
    """Why one record was refused: the `reason` header of its dead letter."""

    MALFORMED = "malformed"
    INVALID = "invalid"
    TOMBSTONE = "tombstone"
    LIMIT = "limit"
    NO_LEAD = "no-lead"
    OTHER_KIND = "other-kind"
    BAD_TIME = "bad-time"
    DUPLICATE_CASE = "duplicate-case"
    UNKNOWN_CASE = "unknown-case"
    UNKNOWN_CLASS = "unknown-class"
    SUPERSEDED = "superseded"
    CONFLICT = "conflict"
    INTERNAL = "internal"
    SET_ASIDE = "set-aside"


class RefusedError(StreamALError):
    """One record cannot be used. Whatever raised this is unchanged and can take the next record."""

    def __init__(self, reason: Reason, detail: str, code: str | None = None, **facts: str | int) -> None:
        super().__init__(detail, code or reason.value, **facts)
        self.reason = reason


class IgnoreReason(StrEnum):
    """Why a sound record changes nothing. It is counted, but gets no dead letter."""

    REPEAT = "repeat"
    OTHER_TAG = "other-tag"
    FILTERED = "filtered"
    NO_VALUE = "no-value"
    COMMAND = "command"
    DELETED = "deleted"
    UNKNOWN_ALIAS = "unknown-alias"
    BAD_QUALITY = "bad-quality"
    TOO_LATE = "too-late"
    CLOCK_AHEAD = "clock-ahead"
    CLOCK_STUCK = "clock-stuck"
