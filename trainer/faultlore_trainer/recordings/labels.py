"""labels.csv: which stretches of which recordings show which fault."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faultlore_edge.core.steps import iso_times
from faultlore_edge.tables import listed, problem, read_small_table
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import HEALTHY, UNKNOWN, name_key
from faultlore_trainer.recordings.arrow import strings
from faultlore_trainer.recordings.numbers import CellError
from faultlore_trainer.recordings.paths import find_files
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.recordings.stamps import DAY, HOUR, STAMP, ambiguity, readings
from faultlore_trainer.recordings.times import EARLIEST_EPOCH

COLUMNS = ("file", "start", "end", "fault")
ROW_NUMBER = re.compile(r"\d{1,20}([.,]00?)?|\d([.,]\d{1,20})?[eE]\+?\d\d?")
"""A spreadsheet or a data frame may write row 160 as 160.0 or 1.6e2. But 1.000 is ambiguous."""


@dataclass(frozen=True)
class Label:
    source: Path
    line: int
    file: Path
    start: str
    end: str
    fault: str

    def problem(self, cause: str) -> FaultloreError:
        return problem(self.source, self.line, cause)

    @property
    def stamps(self) -> list[str]:
        return [cell for cell in (self.start, self.end) if STAMP.match(cell)]


def read_labels(path: Path, options: FileOptions) -> list[Label]:
    """One label for each row and each file that the row names."""
    header, rows = read_small_table(path, options, ["file", "fault"])
    keys = [name_key(name) for name in header.cells]
    if (absent := [c for c in COLUMNS if c not in keys]) and any(set(keys) - set(COLUMNS)):
        raise problem(path, header.line, f"needs the column {listed(absent)}")
    labels = []
    for line, cells in rows:
        row = dict(zip(keys, cells, strict=True))
        name, start, end, fault = (row.get(column, "") for column in COLUMNS)
        if not name or not fault:
            raise problem(path, line, f"the {'fault' if name else 'file'} column is blank")
        if name_key(fault) == UNKNOWN:
            raise problem(path, line, f"{fault!r} is reserved; name the fault, or remove the row")
        for column, cell in (("start", start), ("end", end)):
            if cell and _row_number(cell) is None and not STAMP.match(cell):
                cause = "is neither a time stamp, such as 2026-03-02 08:00, nor a plain row number"
                raise problem(path, line, f"the {column}, {cell!r}, {cause}")
        if STAMP.match(end) and not re.search(r"(?i):|\d[T _]\d{4}|[ap]m$", end):
            end += " 23:59:59.999"  # a date alone includes its whole day
        if not (files := find_files(path.parent, name)):
            raise problem(path, line, f"no file {name!r} in {path.parent.resolve()}")
        fault = HEALTHY if name_key(fault) == HEALTHY else " ".join(fault.split())
        labels += [Label(path, line, file, start, end, fault) for file in files]
    return labels


def _row_number(cell: str) -> int | None:
    number = float(cell.replace(",", ".")) if ROW_NUMBER.fullmatch(cell) else math.nan
    return int(number) if number.is_integer() else None


def label_spans(
    labels: Sequence[Label], recordings: Mapping[Path, Recording], options: FileOptions
) -> list[slice]:
    """Each label's rows. A date such as 03/04 is read in the order that fits the recordings."""
    owners = {stamp: label for label in reversed(labels) for stamp in label.stamps}
    if not owners:
        return [_span(label, recordings[label.file], {}) for label in labels]
    stamps = strings(list(owners))
    try:
        fitting, failures = [], []
        for reading in readings(stamps, options):
            if (repeated := reading.first != reading.second).any():
                at = int(repeated.argmax())
                cause = "came twice as the clocks went back; add its offset, such as +01:00"
                raise CellError(at, f"{stamps[at].as_py()!r} {cause}")
            instants = dict(zip(owners, reading.first.tolist(), strict=True))
            try:
                fitting.append((reading, [_span(x, recordings[x.file], instants) for x in labels]))
            except FaultloreError as error:
                failures.append(error)
        if not fitting:
            raise failures[0]
        if any(spans != fitting[0][1] for _, spans in fitting):
            raise ambiguity(stamps, [reading for reading, _ in fitting])
    except CellError as error:
        raise list(owners.values())[error.position].problem(str(error)) from error
    return fitting[0][1]


def _span(label: Label, recording: Recording, instants: Mapping[str, int]) -> slice:
    start, stop = 0, len(recording)
    if label.start:
        start = _rows_before(label, label.start, recording, instants, through=False)
    if label.end:
        stop = min(stop, _rows_before(label, label.end, recording, instants, through=True))
    if start < stop:
        return slice(start, stop)
    extent = f"rows 0 to {len(recording) - 1}"
    if recording.times is not None:
        extent += ", from {} to {}".format(*iso_times(recording.times[[0, -1]]))
    asked = f"from {label.start or 'its start'} to {label.end or 'its end'}"
    raise label.problem(f"{label.file.name} has no row {asked}; it has {extent}")


def _rows_before(
    label: Label, cell: str, recording: Recording, instants: Mapping[str, int], through: bool
) -> int:
    """How many rows come before the time or row in `cell` or, with `through`, up to its end."""
    if (row := _row_number(cell)) is not None:
        if row >= EARLIEST_EPOCH:
            raise label.problem(f"{cell} would be a row number; write a time as 2026-03-02 08:00")
        if recording.renumbered_from is not None and row >= recording.renumbered_from:
            raise label.problem(
                f"row {row} is ambiguous, because {label.file.name} does not have one row per "
                "time, in time order; give start and end as time stamps"
            )
        return row + through
    if recording.times is None:
        raise label.problem(f"{label.file.name} has no times; give start and end as row numbers")
    instant = instants[cell]
    if abs(instant) < DAY + 14 * HOUR < recording.times[0]:
        raise label.problem(f"{cell!r} needs a date")
    return int(np.searchsorted(recording.times, instant, side="right" if through else "left"))
