"""The SQLite file: opening, migrating, and turning its failures into advice."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from semfp.errors import SemfpError

# Append only: entry n takes a workspace from version n to n + 1.
MIGRATIONS = (
    """
    CREATE TABLE keys (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE fingerprints (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT NOT NULL);
    CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE audits (
        id TEXT PRIMARY KEY,
        suspect TEXT NOT NULL,
        plan TEXT NOT NULL,
        status TEXT NOT NULL
    );
    CREATE INDEX audits_by_suspect ON audits (suspect);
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
)


class Database:
    """Connects for each transaction, so any thread or process may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with FileLock(path.with_name(path.name + ".lock")), self._connect() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise SemfpError(
                    f"A newer semfp wrote the workspace {path.parent}. Upgrade to open it."
                )
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as connection, connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk by the time the block ends."""
        with self._connect() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Spare each write the checkpoint that SQLite makes when its last connection closes."""
        with self._connect() as connection:
            connection.execute("SELECT 1 FROM settings").fetchall()
            yield

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            with closing(connection):
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Bugs.
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise SemfpError(
                    f"The disk that holds {self.path} is full. Everything stored so far is safe: "
                    "free some space and resume."
                ) from error
            raise SemfpError(f"Cannot use the workspace {self.path}: {error}.") from error
