"""Reading a table's cells, in the file's own order."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions
from faultlore_trainer.recordings.arrow import bools, chosen, is_text, matching
from faultlore_trainer.recordings.numbers import CellError, Numbers
from faultlore_trainer.recordings.quality import Codes
from faultlore_trainer.recordings.recording import log
from faultlore_trainer.recordings.roles import Roles
from faultlore_trainer.recordings.table import Batch, Table
from faultlore_trainer.recordings.times import read_times, timed

A_NUMBER = r"^\s*[+-]?[.,]?\d"
SUMMARY = r"(?i)^\s*(grand )?(totals?|sum|average|avg|mean|min(imum)?|max(imum)?|count)\b"
MAX_SHARE_WITHOUT_TIME = 0.2
ROWS_OF_A_FOOTER = 10


@dataclass(frozen=True)
class Cells:
    """One column of one batch."""

    values: Floats
    bad: Bools | None
    codes: NDArray[np.uint32] | None


class CellReader:
    """Hands out the rows that are data, and gathers their times, texts and quality codes."""

    def __init__(self, table: Table, roles: Roles, options: FileOptions) -> None:
        self.table, self.roles, self.options = table, roles, options
        self.numbers = Numbers(options.decimal, table.separator)
        self._codes = Codes()
        self._stamps: list[pa.Array] = []
        self._places: list[Ints] = []
        self._time_unit = ""
        self._with_text: set[int] = set()
        self.untimed: list[int] = []
        """The places of rows that hold numbers but no time."""

    def data_rows(self, batch: Batch, time: list[int], columns: Collection[int]) -> Batch:
        """Without the units, totals and empty rows. Their times are kept for `times`."""
        cells = [batch.columns[i] for i in columns]
        if time:
            stamps = _stamps([batch.columns[i] for i in time])
            keep = timed(stamps)
            if not keep.all():
                if not self._places and is_text(stamps):
                    self._time_unit = " ".join(filter(None, stamps[: keep.argmax()].to_pylist()))
                lost = _with_numbers([chosen(column, ~keep) for column in cells], (~keep).sum())
                self.untimed += batch.places[~keep][lost].tolist()
            self._stamps.append(chosen(stamps, keep))
        else:
            keep = self._untimed_data(batch)
        batch = batch.keeping(keep)
        self._places.append(batch.places)
        self.numbers.survey([batch.columns[i] for i in columns])
        return batch

    def _untimed_data(self, batch: Batch) -> Bools:
        texts = [column for column in batch.columns if is_text(column)]
        if len(texts) < len(batch.columns):
            return np.ones(len(batch), dtype=bool)
        keep = np.zeros(len(batch), dtype=bool)
        for column in texts:
            keep = keep if keep.all() else keep | matching(column, r"\S")
        if not self._places:
            keep[: _with_numbers([column[:ROWS_OF_A_FOOTER] for column in texts], 0).argmax()] = (
                False
            )
        keep[-ROWS_OF_A_FOOTER:] &= ~matching(texts[0][-ROWS_OF_A_FOOTER:], SUMMARY + "|^```")
        return keep

    def read(self, batch: Batch, column: int) -> Cells:
        try:
            values, bad = self.numbers.read(column, batch.columns[column])
        except CellError as error:
            raise self.table.problem(batch.places[error.position], column, error) from error
        if bad is not None:
            self._with_text.add(column)
            self.table.plain.pop(column, None)
        elif self.roles.time and column not in self._with_text:
            self.table.plain[column] = self.numbers.mark or "."
        return Cells(values, bad, self.codes(batch, column))

    def codes(self, batch: Batch, column: int) -> NDArray[np.uint32] | None:
        quality = self.roles.quality.get(column)
        return None if quality is None else self._codes.read(batch.columns[quality])

    def bad_codes(self) -> Bools:
        """For each number in `Cells.codes`, whether it means bad."""
        name = self.table.names[min(self.roles.quality.values())] if self.roles.quality else ""
        with blaming(f"{self.table.path}, column {name!r}", ValueError):
            return self._codes.verdicts(name, self.options)

    def times(self, series: Ints | None = None) -> tuple[Ints, Bools]:
        """Of all rows handed out, and which of them are certain."""
        places, column = np.concatenate(self._places), self.roles.time[-1]
        if self.untimed:
            where = f"{self.table.place} {self.untimed[0]}"
            if len(self.untimed) > max(ROWS_OF_A_FOOTER, MAX_SHARE_WITHOUT_TIME * len(places)):
                cause = f"not a time, like {len(self.untimed) - 1} more rows that hold values"
                raise self.table.problem(self.untimed[0], column, cause)
            count = len(self.untimed)
            log.warning(
                "%s: rows left out for want of a time: %d, from %s", self.table.path, count, where
            )
        name = f"{self.table.names[column]} {self._time_unit}".strip()
        try:
            times, certain = read_times(pa.concat_arrays(self._stamps), name, self.options, series)
        except CellError as error:
            raise self.table.problem(places[error.position], column, error) from error
        if not certain.all():
            cause = "the hour that the clocks repeat is left out, as its rows are in no order"
            log.warning(
                "%s, %s %d: %s", self.table.path, self.table.place, places[certain.argmin()], cause
            )
        return times, certain

    def require_rows(self) -> None:
        if any(map(len, self._places)):
            return
        if self.untimed:
            raise self.table.problem(self.untimed[0], self.roles.time[-1], "not a time")
        raise FaultloreError(f"{self.table.path}: has no rows of data")

    def texts(self, columns: Iterable[int]) -> Counter[str]:
        return sum((self.numbers.texts[i] for i in columns), Counter())


def _stamps(columns: list[pa.Array]) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    date, clock = (column.cast(pa.string()) for column in columns)
    date = pc.replace_substring_regex(date, r"[T ]00:00:00[.0]*\s*$", "")
    return pc.binary_join_element_wise(date, clock, " ")


def _with_numbers(columns: list[pa.Array], rows: int) -> Bools:
    found = [matching(c, A_NUMBER) if is_text(c) else bools(c.is_valid()) for c in columns]
    return np.any(found, axis=0) if found else np.zeros(rows, dtype=bool)
