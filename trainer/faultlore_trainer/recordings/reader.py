"""Any recording, whatever its form."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from faultlore_edge.tables import is_workbook, listed
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions
from faultlore_trainer.recordings.cells import CellReader
from faultlore_trainer.recordings.cycle_folder import folder_table
from faultlore_trainer.recordings.long import read_long
from faultlore_trainer.recordings.recording import Recording, log
from faultlore_trainer.recordings.roles import Columns
from faultlore_trainer.recordings.selection import Selection
from faultlore_trainer.recordings.table import Table
from faultlore_trainer.recordings.text_tables import open_csv, workbook_table
from faultlore_trainer.recordings.typed_tables import frame_table, npz_table, open_parquet
from faultlore_trainer.recordings.wide import WideReader

if TYPE_CHECKING:
    import pandas as pd


def read_recording(
    path: Path,
    options: FileOptions | None = None,
    ignore: Collection[str] = (),
    only: Collection[str] | None = None,
) -> Recording:
    """Every sensor that is not in `ignore`, or with `only`, those of its sensors that are there."""
    options = options or FileOptions()
    selection = Selection(options, ignore, only)
    if path.is_dir():
        table = folder_table(path, lambda file: _read_file(file, options, selection, cycle=True))
        return _reported(_read(table, FileOptions(), Selection(FileOptions(), (), only)))
    return _reported(_read_file(path, options, selection))


def read_frame(
    frame: "pd.DataFrame",
    options: FileOptions | None = None,
    ignore: Collection[str] = (),
    only: Collection[str] | None = None,
) -> Recording:
    """As `read_recording`. The times may be the frame's index, and a cell may hold an array."""
    options = options or FileOptions()
    table = frame_table(frame, Path("DataFrame"))
    return _reported(_read(table, options, Selection(options, ignore, only)))


def _reported(recording: Recording) -> Recording:
    if recording.unusable:
        names = listed(recording.unusable, most=20)
        log.warning("%s: left out for want of any usable number: %s", recording.path, names)
    return recording


def _read_file(
    path: Path, options: FileOptions, selection: Selection, cycle: bool = False
) -> Recording:
    with _opened(path, options, selection.known) as table:
        return _read(table, options, selection, cycle)


def _opened(
    path: Path, options: FileOptions, known: Collection[str]
) -> AbstractContextManager[Table]:
    with blaming(path):
        path.stat()
    if is_workbook(path):
        return nullcontext(workbook_table(path, options, known))
    if path.suffix.lower() == ".npz":
        return nullcontext(npz_table(path))
    if path.suffix.lower() in (".parquet", ".pq"):
        return open_parquet(path)
    return open_csv(path, options, known)


def _read(
    table: Table, options: FileOptions, selection: Selection, cycle: bool = False
) -> Recording:
    """The samples of a `cycle` keep the file's order: their stamps are often too coarse to sort."""
    first = next((batch for batch in table.batches if len(batch)), None)
    if first is None:
        raise FaultloreError(f"{table.path}: has no rows of data")
    with blaming(table.path, pa.ArrowException):
        roles = Columns(table, first, options).roles(selection.known)
        cells, batches = CellReader(table, roles, options), chain([first], table.batches)
        if roles.tags or roles.own_times:
            return read_long(cells, selection, batches)
        return WideReader(cells, selection, batches).recording(in_time_order=not cycle)
