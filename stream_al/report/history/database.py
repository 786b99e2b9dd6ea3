"""The database file: where it lies, who may use it, and starting it anew."""

import logging
import os
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from stream_al.errors import StreamALError
from stream_al.report.history.migration import RELEASED_VERSION, migrate

log = logging.getLogger(__name__)

SCHEMA = files(__package__).joinpath("schema.sql").read_text("utf-8")
VERSION = zlib.crc32(SCHEMA.encode()) >> 1  # A file with an unknown schema is built again.
FILES = 32  # Processes that can share one folder. Each has its own file.
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class HistoryError(StreamALError):
    """The database cannot be read or written."""


class Database:
    """One connection writes, and threads take it in turn. Without a path, the file is a temporary one."""

    def __init__(self, path: Path | None = None, claim: sqlite3.Connection | None = None) -> None:
        self.path, self._claim = path, claim
        self.damaged = False  # Whoever fills the database must `reset` it.
        self.trouble: str | None = None  # Why it is no longer filled.
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(path or "", check_same_thread=False)
        try:
            self._prepare()
        except (sqlite3.DatabaseError, ValidationError) as error:
            log.warning("the history in %s is built again from the topics: %s", path, error)
            self.reset()

    @contextmanager
    def use(self) -> Iterator[sqlite3.Connection]:
        """The connection that writes. Others wait meanwhile."""
        with self._lock, self._watched():
            yield self._connection

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """The history at one moment. A long report holds up nobody, unless the file is a temporary one."""
        if not self.path:  # No second connection can reach it.
            with self.use() as connection:
                yield connection
            return
        with self.use():  # Not while it is being reset.
            self.damaged |= not self.path.exists()  # A cache folder can be emptied at any time.
            reader = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
        with closing(reader), self._watched():
            reader.execute("BEGIN")
            yield reader

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.use() as connection, connection:
            yield connection

    def reset(self) -> None:
        with self.use():
            self._connection.close()
            if self.path:
                _set_aside(self.path)
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path or "", check_same_thread=False)
            self._prepare()
            self.damaged, self.trouble = False, None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            if self._claim:
                self._claim.close()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, ValidationError, zlib.error) as error:
            # SQLite does not notice damage within a stored message.
            by_sqlite = isinstance(error, sqlite3.DatabaseError)
            self.damaged |= not by_sqlite or getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE
            raise HistoryError(f"the history in {self.path or 'a temporary file'}: {error}") from error

    def _prepare(self) -> None:
        execute = self._connection.execute
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = NORMAL")  # A power cut loses the latest rows with their positions.
        execute("PRAGMA cache_size = -32000")
        (version,) = execute("PRAGMA user_version").fetchone()
        if not version:
            self._connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT;")
        elif version == RELEASED_VERSION:
            with self._connection:
                migrate(self._connection, SCHEMA)
                execute(f"PRAGMA user_version = {VERSION}")
        elif version != VERSION:
            raise sqlite3.DatabaseError("another release wrote it")


def _set_aside(path: Path) -> None:
    """It may be the last copy of stops that the topics have lost."""
    old = path.with_suffix(f".{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.old")
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{old}{suffix}")
    if old.exists():
        log.warning("the former history is set aside as %s: delete it if the reports lack nothing", old)


def open_database(folder: Path | None, source: str) -> Database:
    """The history of `source`, which names the brokers and topics. By default it is in the user's cache."""
    name = f"history-{zlib.crc32(source.encode()):08x}"
    try:
        cache = folder or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stream-al"
        return _first_free(cache, name)
    except (OSError, RuntimeError, sqlite3.Error, HistoryError) as error:
        if folder:
            raise StreamALError(f"cannot keep the history in {folder}: {error}") from error
        log.warning(
            "the history is kept in %s, and built again at each start (%s): give --history-dir a folder",
            tempfile.gettempdir(),
            error,
        )
        return Database()


def _first_free(folder: Path, name: str) -> Database:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in range(FILES):
        # SQLite's lock works on every system, and ends with the process that holds it.
        claim = sqlite3.connect(folder / f"{name}-{number}.lock", timeout=0, check_same_thread=False)
        try:
            with suppress(sqlite3.DatabaseError):
                claim.execute("PRAGMA journal_mode = OFF")
            claim.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            claim.close()
            if error.sqlite_errorcode not in (sqlite3.SQLITE_BUSY, *DAMAGE):
                raise
        else:
            return Database(folder / f"{name}-{number}.sqlite", claim)
    raise OSError(f"{FILES} other processes use that folder")
