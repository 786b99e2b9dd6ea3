"""The history's settings."""

from pathlib import Path

from stream_al.config import Duration, Section


class HistorySettings(Section):
    """The local copy of the verdicts, from which reports are made."""

    history_dir: Path | None = None
    """the folder for the local copy of the verdicts; without it, stream-al in the user's cache folder"""
    keep_timelines: Duration = 30 * 86400
    """how long each stop's timeline is kept"""
