"""Stretches that outlast the gateway's memory: past alarms, and what it held when it stopped."""

from collections.abc import Iterator

from faultlore_edge.learning.database import Database
from faultlore_edge.learning.logbook import Logbook
from faultlore_edge.learning.samples import Samples


class Archive:
    """One asset's newest stretches, up to `limit` bytes in all."""

    def __init__(self, database: Database, asset: str, limit: int) -> None:
        self._database, self._asset, self._limit = database, asset, limit

    def keep(self, samples: Samples) -> None:
        times, query = samples.steps.times, self._database.query
        if not len(times):
            return
        row = (self._asset, int(times.min()), int(times.max()), samples.pack())
        with self._database.transaction():
            query("INSERT INTO archive VALUES (?, ?, ?, ?)", *row)
            query(
                "DELETE FROM archive WHERE rowid IN (SELECT id FROM"
                " (SELECT rowid AS id, sum(length(npz)) OVER (ORDER BY rowid DESC) AS size"
                " FROM archive WHERE asset = ?) WHERE size > ?)",
                *(self._asset, self._limit),
            )

    def overlapping(self, start: int, end: int) -> Iterator[Samples]:
        """One at a time, as each may be large.

        Those of lessons that were taken back count too, so a wrong label can always be corrected.
        """
        logbook = Logbook(self._database, self._asset)
        for lesson in logbook.undone_within(start, end):
            yield Samples.unpack(logbook.samples(lesson.number), f"lesson {lesson.number}")
        query = self._database.query
        for (rowid,) in query(
            "SELECT rowid FROM archive WHERE asset = ? AND last_ns >= ? AND first_ns <= ?"
            " ORDER BY rowid DESC",
            *(self._asset, start, end),
        ):
            [(content,)] = query("SELECT npz FROM archive WHERE rowid = ?", rowid)
            yield Samples.unpack(content, "an archived stretch")
