"""Tables with a column for each sensor."""

import mmap
import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.layout import spans
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import bools, chosen, floats, ints, is_list
from faultlore_trainer.recordings.assembly import Assembly, first_moved, report_bad
from faultlore_trainer.recordings.cells import CellReader, Cells
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.recordings.selection import Selection
from faultlore_trainer.recordings.table import Batch

MAX_SHARE_OF_ODD_CYCLES = 0.2


@dataclass(frozen=True)
class Block:
    values: Floats
    """(sum(lengths), rows)"""
    bad: dict[int, Bools]
    codes: dict[int, NDArray[np.uint32]]


class WideReader:
    def __init__(self, cells: CellReader, selection: Selection, batches: Iterable[Batch]) -> None:
        self._cells, self._selection, self._path = cells, selection, cells.table.path
        self._columns, self._names = sensor_columns(cells, selection)
        self._lengths: dict[int, int] = {}
        self._causes: Counter[str] = Counter()
        rows = (cells.data_rows(batch, cells.roles.time, self._columns) for batch in batches)
        self._blocks = deque(self._block(batch) for batch in rows if len(batch))
        cells.require_rows()

    def recording(self, in_time_order: bool) -> Recording:
        lengths = [self._lengths[column] for column in self._columns]
        counts = self._apply_quality(spans(lengths))
        kept = self._selection.with_values(self._path, self._names, counts)
        total = sum(block.values.shape[1] for block in self._blocks)
        times, certain = None, np.ones(total, dtype=bool)
        targets, is_first = np.arange(total), certain.copy()
        if self._cells.roles.time:
            times, certain = self._cells.times()
            if in_time_order and (not certain.all() or (np.diff(times) <= 0).any()):
                times, firsts, targets[certain] = np.unique(times[certain], True, True)
                is_first = np.isin(np.arange(total), np.flatnonzero(certain)[firsts])
        assembly = Assembly(self._path, times, int(is_first.sum()), [lengths[i] for i in kept])
        self._fill(assembly, kept, spans(lengths), targets, is_first, certain & ~is_first)
        names = [self._names[i] for i in kept]
        recording = assembly.finished(
            names, self._names, sum(counts), first_moved(targets, certain)
        )
        texts = self._cells.texts(self._columns[i] for i in kept)
        report_bad(recording, self._causes + Counter({repr(t): n for t, n in texts.items()}))
        return recording

    def _block(self, batch: Batch) -> Block:
        read = [
            self._cycles(batch, i) if is_list(batch.columns[i]) else self._cells.read(batch, i)
            for i in self._columns
        ]
        for column in self._columns:
            self._lengths.setdefault(column, 1)
        return Block(
            _stacked([cells.values.T.reshape(-1, len(batch)) for cells in read]),
            {i: cells.bad for i, cells in enumerate(read) if cells.bad is not None},
            {i: cells.codes for i, cells in enumerate(read) if cells.codes is not None},
        )

    def _cycles(self, batch: Batch, column: int) -> Cells:
        """A cycle of another length than the usual one is a bad value."""
        lists, sizes = batch.columns[column], np.zeros(len(batch), dtype=np.int64)
        sizes[bools(lists.is_valid())] = ints(pc.list_value_length(lists.drop_null()))
        usual = np.bincount(sizes[sizes > 0], minlength=2)[1:].argmax() + 1
        length = self._lengths.setdefault(column, int(usual))
        odd = (sizes > 0) & (sizes != length)
        if odd.mean() > MAX_SHARE_OF_ODD_CYCLES:
            cause = f"{sizes[odd][0]} samples where {length} is usual; cycles need one length"
            raise self._cells.table.problem(batch.places[odd][0], column, cause)
        values = np.full((len(batch), length), np.nan)
        values[sizes == length] = floats(chosen(lists, sizes == length).flatten()).reshape(
            -1, length
        )
        absent = np.isnan(values)
        broken = np.isinf(values).any(axis=1) | (absent.any(axis=1) & ~absent.all(axis=1))
        values[broken] = np.nan
        self._causes += {"a cycle of another length": odd.sum(), "a cycle with gaps": broken.sum()}
        return Cells(values, odd | broken, self._cells.codes(batch, column))

    def _apply_quality(self, own: Sequence[slice]) -> list[int]:
        """Blank what has a bad code, and count the values that each sensor has left."""
        bad_codes = self._cells.bad_codes()
        counts = np.zeros(own[-1].stop, dtype=np.int64)
        for block in self._blocks:
            for i, codes in block.codes.items():
                bad = bad_codes[codes]
                block.values[own[i], bad] = np.nan
                text = block.bad.get(i, np.zeros_like(bad))
                block.bad[i] = bad | text
                self._causes += {"a bad quality code": int((bad & ~text).sum())}
            counts += np.count_nonzero(~np.isnan(block.values), axis=1)
        return [int(counts[span].sum()) for span in own]

    def _fill(
        self,
        assembly: Assembly,
        kept: Sequence[int],
        own: Sequence[slice],
        targets: Ints,
        is_first: Bools,
        is_repeat: Bools,
    ) -> None:
        """Each block is dropped once copied, so the data is never in memory twice."""
        order = np.concatenate([np.arange(own[i].start, own[i].stop) for i in kept])
        positions = {i: position for position, i in enumerate(kept)}
        start = 0
        while self._blocks:
            block = self._blocks.popleft()
            rows = slice(start, start := start + block.values.shape[1])
            values, target = block.values[order].T, targets[rows]
            first, repeat = is_first[rows], is_repeat[rows]
            assembly.values[target[first]] = values if first.all() else values[first]
            row, column = np.nonzero(~np.isnan(values[repeat]))
            assembly.overlay(target[repeat][row], column, values[repeat][row, column])
            for i in block.bad.keys() & positions.keys():
                assembly.bad[target[block.bad[i] & (first | repeat)], positions[i]] = True


def _stacked(parts: Sequence[Floats]) -> Floats:
    """In pages of its own, which unlike the heap's go back to the system as soon as it is freed."""
    pages = mmap.mmap(-1, sum(part.nbytes for part in parts), access=mmap.ACCESS_COPY)
    return np.concatenate(parts, out=np.frombuffer(pages).reshape(-1, parts[0].shape[1]))


def sensor_columns(cells: CellReader, selection: Selection) -> tuple[list[int], list[str]]:
    """The columns to read, and their sensors."""
    table, roles = cells.table, cells.roles
    found = [table.names[i] or f"column {i + 1}" for i in roles.values]
    # `flow.Value` beside `flow.Quality` is the sensor `flow`.
    bare = [
        re.sub(r"(?i)(?<=\w)[\W_]+value$", "", name) if i in roles.quality else name
        for i, name in zip(roles.values, found, strict=True)
    ]
    sensors = selection.sensors(bare)
    wanted = {i: name for i, name in zip(roles.values, sensors, strict=True) if name}
    selection.require_some(table.path, wanted.values(), [name for name in table.names if name])
    seen: dict[str, int] = {}
    for i, name in wanted.items():
        if (first := seen.setdefault(name_key(name), i)) != i:
            raise FaultloreError(f"{table.path}: columns {first + 1} and {i + 1} are both {name!r}")
    return list(wanted), list(wanted.values())
