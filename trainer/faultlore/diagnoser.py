"""An export in a notebook."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from faultlore_edge.core.engine import DEFAULT_TOP
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.export import Export
from faultlore_schemas.diagnosis import Validation
from faultlore_schemas.results import Event, Result
from faultlore_trainer.recordings.reader import read_frame
from faultlore_trainer.scoring import knowing_sheet, read_for, score_recording

Table: TypeAlias = pd.DataFrame | Path | str
"""A DataFrame, or the path of a file."""


@contextmanager
def sheet_file(sheet: Table) -> Iterator[Path]:
    """A DataFrame takes the same road as the expert's file, so it gets the same checks."""
    if not isinstance(sheet, pd.DataFrame):
        yield Path(sheet)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "DataFrame.csv")
        sheet.to_csv(path, index=sheet.index.name is not None)
        yield path


def as_frame(rows: list[Result] | list[Event], kind: type) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=[name for name in kind.__annotations__ if name != "asset"])
    for column in {"time", "since"} & set(frame):
        frame[column] = pd.to_datetime(frame[column], format="ISO8601", utc=True)
    return frame


@dataclass(frozen=True, repr=False)
class Diagnoser:
    """Runs the gateway's own engine. Every call starts afresh, as `faultlore score` does."""

    export: Export
    knowledge: Knowledge

    def __repr__(self) -> str:
        return f"<Diagnoser {self.id}: {len(self.sensors)} sensors, {len(self.faults)} faults>"

    @property
    def id(self) -> str:
        return self.export.id

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.export.layout.names

    @property
    def faults(self) -> tuple[str, ...]:
        """Those that it ranks, seen and unseen."""
        return tuple(self.knowledge.matcher.faults)

    @property
    def validation(self) -> Validation:
        return self.export.manifest.validation

    def results(self, data: Table, top: int = DEFAULT_TOP) -> Iterator[Result]:
        """What `faultlore score` prints, one step at a time."""
        return (result for results, _ in self._batches(data, top) for result in results)

    def score(self, data: Table, top: int = DEFAULT_TOP) -> pd.DataFrame:
        """A row for each step, with a column for each field of a result."""
        return as_frame(list(self.results(data, top)), Result)

    def events(self, data: Table, top: int = DEFAULT_TOP) -> pd.DataFrame:
        """A row each time that an alarm began, changed its diagnosis or ended."""
        batches = self._batches(data, top)
        return as_frame([event for _, events in batches for event in events], Event)

    def taught(self, sheet: Table) -> Self:
        """A copy that knows this fault sheet too. No file and no gateway changes."""
        with sheet_file(sheet) as path:
            return replace(self, knowledge=knowing_sheet(self.export, self.knowledge, path))

    def _batches(self, data: Table, top: int) -> Iterator[tuple[list[Result], list[Event]]]:
        if isinstance(data, pd.DataFrame):
            recording = read_frame(data, self.export.manifest.reading, only=self.sensors)
        else:
            recording = read_for(self.export, Path(data))
        return score_recording(self.export, recording, self.knowledge, top)
