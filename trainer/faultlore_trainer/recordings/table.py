"""What every kind of file becomes before its columns are given a meaning."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from faultlore_edge.core.arrays import Bools, Ints
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.recordings.arrow import chosen


@dataclass(frozen=True)
class Batch:
    columns: list[pa.Array]
    places: Ints
    """Where each row is in the file, for messages."""

    def __len__(self) -> int:
        return len(self.places)

    def keeping(self, rows: Bools) -> "Batch":
        if rows.all():
            return self
        return Batch([chosen(column, rows) for column in self.columns], self.places[rows])


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    batches: Iterator[Batch]
    place: str = "line"
    """What `Batch.places` counts."""
    separator: str | None = None
    plain: dict[int, str] = field(default_factory=dict)
    """The columns that have held only plain numbers so far, to their decimal mark. The reader
    keeps this up, so that a source of text can hand over numbers, which takes half the time."""

    def problem(self, place: int, column: int, cause: object) -> FaultloreError:
        name = repr(self.names[column]) if self.names[column] else column + 1
        return FaultloreError(f"{self.path}, {self.place} {place}, column {name}: {cause}")
