"""Closed steps of a live feed that wait for the engine."""

from collections import deque
from collections.abc import Iterable
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.grid import Gap
from faultlore_edge.core.health import Rows
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.windows import LONG_GAP

MAX_BACKLOG_VALUES = 2_000_000
MIN_BACKLOG_STEPS, MAX_BACKLOG_STEPS = 8, 100_000
PACKED_ROWS, PACKED_VALUES = 128, 2**15
"""As parsed, a value takes about six times the memory that it does in an array."""
SHARED_BACKLOG_STEPS = 512
"""However small its share, an asset has room for what `replay` sends ahead of the results."""

Samples: TypeAlias = dict[str, Any]
"""By sensor name: a number (perhaps BAD or STALE), or a waveform's array."""
Row: TypeAlias = tuple[int, int, Samples, bool]
"""The time, the step's number, the samples, and `Rows.is_step`."""


def only(names: Iterable[str], samples: Samples) -> Samples:
    return {name: samples[name] for name in names if name in samples}


class Backlog:
    """Samples stay as the parser gave them until a whole batch becomes arrays."""

    def __init__(self, layout: Layout, share: float) -> None:
        self._layout = layout
        self._in_order = itemgetter(*layout.names)
        self._blank = dict.fromkeys(layout.names, np.nan)
        self._queue: deque[Rows | Gap | None] = deque()
        self._newest: list[Row] = []
        """These follow the queue."""
        self._pack_at = min(PACKED_ROWS, PACKED_VALUES // layout.raw_width)
        self._size = self.steps = 0
        alone = min(MAX_BACKLOG_VALUES // layout.raw_width, MAX_BACKLOG_STEPS)
        shared = max(int(alone * share), min(alone, SHARED_BACKLOG_STEPS))
        self._capacity = max(shared, MIN_BACKLOG_STEPS)
        self.room = max(shared // 4, min(self._capacity, SHARED_BACKLOG_STEPS)) * layout.raw_width
        """For values that wait elsewhere, as parsed."""
        self.full = False

    def __bool__(self) -> bool:
        return self._size > 0

    def add_step(self, time: int, number: int, samples: Samples) -> None:
        self._newest.append((time, number, samples, True))
        self._count(1, 1)
        if len(self._newest) >= self._pack_at:
            self._pack()

    def add_held(self, number: int, samples: Samples) -> None:
        self._newest.append((0, number, samples, False))
        self._count(1, 0)

    def add_gap(self, gap: Gap) -> None:
        if len(gap.times) < LONG_GAP:  # so that a feed with many holes still comes in batches
            for time, number in zip(gap.times, gap.numbers, strict=True):
                self.add_step(time, number, {})
        else:
            self._pack()
            self._queue.append(gap)
            self._count(1, len(gap.times))

    def add_restart(self) -> None:
        self._pack()
        self._queue.append(None)
        self._count(1, 0)

    def pop_restart(self) -> bool:
        """Whether a new recording begins with the next row."""
        if restart := bool(self._queue) and self._queue[0] is None:
            self._queue.popleft()
            self._count(-1, 0)
        return restart

    def pop(self, limit: int) -> Rows:
        """Up to `limit` rows. `pop_restart` comes first."""
        if not self._queue:
            self._pack()
        entry = self._queue.popleft()
        assert entry is not None
        if more := len(entry.times) > limit:
            self._queue.appendleft(entry.part(slice(limit, None)))
            entry = entry.part(slice(limit))
        steps = len(entry.times)
        if isinstance(entry, Gap):
            self._count(0 if more else -1, -steps)
            return self._arrays(zip(entry.times, entry.numbers, repeat({}), repeat(True)))
        self._count(-steps, -(steps if entry.is_step is None else int(entry.is_step.sum())))
        return entry

    def _count(self, entries: int, steps: int) -> None:
        self._size += entries
        self.steps += steps
        self.full = self._size >= self._capacity

    def _pack(self) -> None:
        if self._newest:
            self._queue.append(self._arrays(self._newest))
            self._newest = []

    def _arrays(self, rows: Iterable[Row]) -> Rows:
        times, numbers, samples, is_step = zip(*rows, strict=True)
        columns = np.array([times, numbers, [-1] * len(times)], np.int64)
        flags = None if all(is_step) else np.array(is_step)
        return Rows(columns[0], columns[1], columns[2], self._values(samples), flags)

    def _values(self, samples: tuple[Samples, ...]) -> Floats:
        layout = self._layout
        if layout.cyclic:
            values = np.full((len(samples), layout.raw_width), np.nan)
            for row, cycle in zip(values, samples, strict=True):
                for name, span in zip(layout.names, layout.raw_spans, strict=True):
                    row[span] = cycle.get(name, np.nan)
            return values
        width, blank = len(layout), self._blank
        whole = (row if len(row) == width else blank | row for row in samples)
        cells = map(self._in_order, whole)
        flat = chain.from_iterable(cells) if width > 1 else cells
        return np.fromiter(flat, np.float64, len(samples) * width).reshape(-1, width)
