"""The SQLite file: opening, migrating, and turning its failures into advice."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from semfp.errors import SemfpError

# Append only: entry n takes a workspace from version n to n + 1.
MIGRATIONS = (
    """
    CREATE TABLE keys (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE fingerprints (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE domains (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE orders (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE audits (
        id TEXT PRIMARY KEY,
        suspect TEXT NOT NULL,
        plan TEXT NOT NULL,
        status TEXT NOT NULL
    );
    CREATE INDEX audits_by_suspect ON audits (suspect);
    CREATE TABLE register (sha256 TEXT PRIMARY KEY, commitment TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE links (
        audit TEXT NOT NULL REFERENCES audits,
        position INTEGER NOT NULL,
        sha256 TEXT NOT NULL,
        record TEXT NOT NULL,
        error TEXT,
        PRIMARY KEY (audit, position)
    );
    CREATE TABLE replies (
        audit TEXT NOT NULL REFERENCES audits,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (audit, number)
    );
    CREATE TABLE looks (
        audit TEXT NOT NULL,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        expected BLOB NOT NULL,
        PRIMARY KEY (audit, number),
        FOREIGN KEY (audit, number) REFERENCES replies
    );
    """,
    "CREATE TABLE notes (sha256 TEXT PRIMARY KEY, record TEXT NOT NULL);",
    "CREATE INDEX by_commitment ON fingerprints (json_extract(record, '$.commitment'));",
)


class Database:
    """Connects for each transaction, so any thread or process may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._kept: dict[int, sqlite3.Connection] = {}
        with FileLock(path.with_name(path.name + ".lock")), self._connect() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise SemfpError(
                    f"A newer semfp wrote the workspace {path.parent}. Upgrade to open it."
                )
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    def stamp(self) -> object:
        """It changes whenever any process writes."""
        found = []
        for path in (self.path, self.path.with_name(f"{self.path.name}-wal")):
            with suppress(OSError):
                if (status := path.stat()).st_size:  # A reader makes an empty log.
                    found.append((status.st_mtime_ns, status.st_size))
        return found

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as connection, connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. If `durable`, not even a power cut after the block can undo it."""
        with self._connect() as connection, connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Reuse one connection on this thread: opening and closing cost more than a small write."""
        thread = threading.get_ident()
        with self._connect() as connection:
            self._kept[thread] = connection
            try:
                yield
            finally:
                self._kept.pop(thread, None)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            if kept := self._kept.get(threading.get_ident()):
                yield kept
                return
            connection = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            with closing(connection):
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Bugs.
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise SemfpError(
                    f"The disk that holds {self.path} is full. Everything stored so far is safe: "
                    "free some space and resume."
                ) from error
            raise SemfpError(f"Cannot use the workspace {self.path}: {error}.") from error
