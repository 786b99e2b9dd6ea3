"""What a client raises. After any of these, close it and make a new one."""

from kafka.errors import AuthorizationError, KafkaError

__all__ = ["KafkaError", "NoAnswerError", "explain"]


class NoAnswerError(KafkaError):  # type: ignore[misc]
    """A time limit has passed. It is not the library's timeout, which the library often catches itself."""


def explain(error: Exception) -> str:
    advice = "; docs/operations.md lists the rights needed" if isinstance(error, AuthorizationError) else ""
    return str(error).removeprefix("NoAnswerError: ").removeprefix("KafkaTimeoutError: ") + advice
