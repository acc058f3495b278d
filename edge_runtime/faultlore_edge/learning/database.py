"""The SQLite file that holds every asset's lessons, history and keys."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faultlore_schemas.errors import FaultloreError, blaming

STATE_VERSION = 1
DATABASE_FILE = "lessons.sqlite"

SCHEMA = f"""
BEGIN;
CREATE TABLE assets (asset TEXT PRIMARY KEY, knowledge INT NOT NULL, exports TEXT NOT NULL);
CREATE TABLE keys (asset TEXT, key TEXT, grant_ TEXT NOT NULL, PRIMARY KEY (asset, key));
CREATE TABLE journal (
    asset TEXT, id TEXT, time TEXT, who TEXT, action TEXT, summary TEXT, lesson INT,
    UNIQUE (asset, id)
);
CREATE TABLE lessons (
    asset TEXT, number INT, undone INT, first_ns INT, last_ns INT, key TEXT, lesson TEXT NOT NULL,
    PRIMARY KEY (asset, number)
);
CREATE INDEX by_time ON lessons (asset, last_ns);
CREATE TABLE samples (asset TEXT, number INT, npz BLOB NOT NULL, PRIMARY KEY (asset, number));
CREATE TABLE archive (asset TEXT, first_ns INT, last_ns INT, npz BLOB NOT NULL);
CREATE TABLE checkpoints (
    asset TEXT, export TEXT, number INT, npz BLOB NOT NULL, PRIMARY KEY (asset, export, number)
);
PRAGMA user_version = {STATE_VERSION};
COMMIT;
"""


class Database:
    """For one thread at a time: the main one at start-up, then the one that serves commands."""

    def __init__(self, state: Path) -> None:
        self._path = state / DATABASE_FILE
        with blaming(self._path, sqlite3.Error):
            self._connection = sqlite3.connect(self._path, check_same_thread=False)
        # Unlike a write-ahead log, a rollback journal lets the gateway start on a full disk.
        self.query("PRAGMA journal_mode = TRUNCATE")
        self.query("PRAGMA synchronous = FULL")
        [(version,)] = self.query("PRAGMA user_version")
        if version == 0:
            with self.transaction():
                self._connection.executescript(SCHEMA)
        elif version != STATE_VERSION:
            raise FaultloreError(
                f"{self._path}: state format {version}, but this release reads {STATE_VERSION}"
            )

    def query(self, statement: str, *values: object) -> list[Any]:
        with blaming(self._path, sqlite3.Error):
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything within is on the disk afterwards, or nothing is."""
        with blaming(self._path, sqlite3.Error), self._connection:
            yield

    def close(self) -> None:
        self._connection.close()
