"""One asset's part of the database. Callers put their writes in a transaction."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Self

from faultlore_edge.learning.database import Database
from faultlore_schemas.base import Strict
from faultlore_schemas.commands import Entry
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation, Lesson

EXPORTS_KEPT = 3
DEPLOYS_REMEMBERED = 50
CHECKPOINTS_KEPT = 4
"""Several, so that a recent lesson is undone, or an export rolled back, without a long replay."""


def now_text() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Stamp:
    """Which command made a change, and whose it was."""

    id: str
    key: str
    who: str

    @classmethod
    def local(cls, who: str) -> Self:
        """For a change made on the gateway itself, without a command."""
        return cls(secrets.token_hex(16), "", who)


class Receipt(NamedTuple):
    """What a command came to."""

    message: str = ""
    warnings: tuple[str, ...] = ()
    data: str = ""


class Exports(Strict):
    """Which exports an asset has served."""

    kept: tuple[str, ...]
    """The serving one first, then those that `rollback` returns to."""
    launch_folder: str
    since_launch: tuple[str, ...]
    """The export that `run` last found in that folder, then each one deployed since."""

    def knows(self, folder: str, export: str) -> bool:
        """Whether to resume: a retrained export is often deployed from the launch folder itself."""
        deployed = folder == self.launch_folder and export in self.since_launch
        return deployed or export == self.since_launch[0]

    def serving(self, export: str) -> Self:
        launched, *deployed = dict.fromkeys([*self.since_launch, export])
        kept = tuple(dict.fromkeys([export, *self.kept]))[:EXPORTS_KEPT]
        since = (launched, *deployed[-DEPLOYS_REMEMBERED:])
        return self.model_copy(update={"kept": kept, "since_launch": since})


class Logbook:
    def __init__(self, database: Database, asset: str) -> None:
        self.asset = asset
        self.transaction = database.transaction
        self._query = database.query

    def exports(self) -> Exports | None:
        """None for an asset that is new to this state folder."""
        rows = self._query("SELECT exports FROM assets WHERE asset = ?", self.asset)
        return Exports.model_validate_json(rows[0][0]) if rows else None

    def set_exports(self, exports: Exports) -> None:
        self._query(
            "INSERT INTO assets VALUES (?, 0, ?)"
            " ON CONFLICT (asset) DO UPDATE SET exports = excluded.exports",
            self.asset,
            exports.model_dump_json(),
        )

    def version(self) -> int:
        rows = self._query("SELECT knowledge FROM assets WHERE asset = ?", self.asset)
        return int(rows[0][0]) if rows else 0

    def record(self, stamp: Stamp, action: str, summary: str, lesson: int | None = None) -> None:
        row = (self.asset, stamp.id, now_text(), stamp.who, action, summary, lesson)
        self._query("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def entries(self, last: int) -> list[Entry]:
        return self._entries("1 ORDER BY journal.rowid DESC LIMIT ?", last)[::-1]

    def entry(self, command_id: str) -> Entry | None:
        return next(iter(self._entries("id = ?", command_id)), None)

    def add(self, lesson: Lesson, samples: bytes | None) -> None:
        first = last = None
        if isinstance(lesson.change, Confirmation):
            first, last = lesson.change.spans[0][0], lesson.change.spans[-1][1]
            self._query("INSERT INTO samples VALUES (?, ?, ?)", self.asset, lesson.number, samples)
        row = (self.asset, lesson.number, first, last, lesson.key, lesson.model_dump_json())
        self._query("INSERT INTO lessons VALUES (?, ?, 0, ?, ?, ?, ?)", *row)
        self._count_change()

    def undo(self, number: int) -> None:
        which = (self.asset, number)
        self._query("UPDATE lessons SET undone = 1 WHERE asset = ? AND number = ?", *which)
        self._query("DELETE FROM checkpoints WHERE asset = ? AND number >= ?", *which)
        self._count_change()

    def lessons(self, after: int = 0) -> list[Lesson]:
        """The lessons that stand, oldest first."""
        return self._lessons("NOT undone AND number > ? ORDER BY number", after)

    def undone(self) -> list[Lesson]:
        return self._lessons("undone ORDER BY number")

    def standing(self, number: int | None) -> Lesson | None:
        """The lesson of that number, or else the newest."""
        if number is None:
            return next(iter(self._lessons("NOT undone ORDER BY number DESC LIMIT 1")), None)
        return next(iter(self._lessons("NOT undone AND number = ?", number)), None)

    def edits(self, after: int = 0) -> list[Lesson]:
        return self._lessons("NOT undone AND last_ns IS NULL AND number > ? ORDER BY number", after)

    def edited_by_others(self, key: str) -> bool:
        return bool(self._lessons("NOT undone AND last_ns IS NULL AND key != ? LIMIT 1", key))

    def confirmed_within(self, start: int, end: int) -> list[Lesson]:
        return self._lessons("NOT undone AND last_ns >= ? AND first_ns <= ?", start, end)

    def undone_within(self, start: int, end: int) -> list[Lesson]:
        return self._lessons("undone AND last_ns >= ? AND first_ns <= ?", start, end)

    def samples(self, number: int) -> bytes:
        statement = "SELECT npz FROM samples WHERE asset = ? AND number = ?"
        if not (rows := self._query(statement, self.asset, number)):
            raise FaultloreError(f"lesson {number} has no samples")
        return bytes(rows[0][0])

    def checkpoint(self, export: str, before: int) -> bytes | None:
        rows = self._query(
            "SELECT npz FROM checkpoints WHERE asset = ? AND export = ? AND number < ?"
            " ORDER BY number DESC LIMIT 1",
            *(self.asset, export, before),
        )
        return bytes(rows[0][0]) if rows else None

    def add_checkpoint(self, export: str, number: int, content: bytes) -> None:
        row = (self.asset, export, number, content)
        self._query("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", *row)
        self._query(
            "DELETE FROM checkpoints WHERE rowid IN (SELECT rowid FROM checkpoints"
            " WHERE asset = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            *(self.asset, CHECKPOINTS_KEPT),
        )

    def _count_change(self) -> None:
        self._query("UPDATE assets SET knowledge = knowledge + 1 WHERE asset = ?", self.asset)

    def _lessons(self, condition: str, *values: object) -> list[Lesson]:
        statement = f"SELECT lesson FROM lessons WHERE asset = ? AND {condition}"
        rows = self._query(statement, self.asset, *values)
        return [Lesson.model_validate_json(text) for (text,) in rows]

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self._query(
            "SELECT time, who, action, summary, journal.lesson, coalesce(undone, 0) FROM journal"
            " LEFT JOIN lessons ON lessons.asset = journal.asset AND number = journal.lesson"
            f" WHERE journal.asset = ? AND {condition}",
            *(self.asset, *values),
        )
        return [Entry(**dict(zip(Entry.model_fields, row, strict=True))) for row in rows]


def assets_in(database: Database) -> list[str]:
    return [asset for (asset,) in database.query("SELECT asset FROM assets ORDER BY rowid")]


def exports_in_use(database: Database) -> set[str]:
    """By any asset of the state folder, whether or not it is being served now."""
    rows = database.query("SELECT exports FROM assets")
    return {export for (text,) in rows for export in Exports.model_validate_json(text).kept}
