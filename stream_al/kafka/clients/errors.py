"""What a client raises. After any of these, close it and make a new one."""

import re

from kafka.errors import AuthorizationError, KafkaError, RetriableError

__all__ = ["KafkaError", "NoAnswerError", "SignInError", "SlowCommitError", "explain", "may_pass"]


class NoAnswerError(KafkaError):  # type: ignore[misc]
    """A time limit has passed. It is not the library's timeout, which the library often catches itself."""


class SlowCommitError(KafkaError):  # type: ignore[misc]
    """A quota held a transaction back until the brokers aborted it."""


class SignInError(KafkaError):  # type: ignore[misc]
    """We have no token to sign in with."""


def may_pass(error: Exception) -> bool:
    """Whether the brokers were away or busy, and did not refuse."""
    return isinstance(error, NoAnswerError | RetriableError)


def explain(error: Exception) -> str:
    advice = (
        "; docs/guides/operations.md lists the rights needed" if isinstance(error, AuthorizationError) else ""
    )
    return (
        re.sub(r"\b(NoAnswer|SignIn|SlowCommit|RefusedSetting|KafkaTimeout)Error: ", "", str(error)) + advice
    )
