"""Every case's verdict in an SQLite database. It is a copy: the topics can fill it again."""

from stream_al.report.history.database import Database, HistoryError, open_database
from stream_al.report.history.feed import Bookmark, Feed
from stream_al.report.history.settings import HistorySettings
from stream_al.report.history.stream_history import StoredCase, StreamHistory, stream_names

__all__ = [
    "Bookmark",
    "Database",
    "Feed",
    "HistoryError",
    "HistorySettings",
    "StoredCase",
    "StreamHistory",
    "open_database",
    "stream_names",
]
