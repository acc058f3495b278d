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

MAX_BACKLOG_VALUES = 500_000
MIN_BACKLOG_STEPS, MAX_BACKLOG_STEPS = 8, 50_000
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
        self._queue: deque[Row | Gap | None] = deque()
        self.steps = 0
        alone = min(MAX_BACKLOG_VALUES // layout.raw_width, MAX_BACKLOG_STEPS)
        shared = max(int(alone * share), min(alone, SHARED_BACKLOG_STEPS))
        self._capacity = max(shared, MIN_BACKLOG_STEPS)
        self.room = self._capacity * layout.raw_width
        """In values."""
        self.full = False

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add_step(self, time: int, number: int, samples: Samples) -> None:
        self._queue.append((time, number, samples, True))
        self.steps += 1
        self.full = len(self._queue) >= self._capacity

    def add_held(self, number: int, samples: Samples) -> None:
        self._queue.append((0, number, samples, False))

    def add_gap(self, gap: Gap) -> None:
        self._queue.append(gap)
        self.steps += len(gap.times)

    def add_restart(self) -> None:
        self._queue.append(None)

    def pop_restart(self) -> bool:
        """Whether a new recording begins with the next row."""
        if restart := self._queue[0] is None:
            self._queue.popleft()
        return restart

    def pop(self, limit: int) -> Rows:
        """Up to `limit` steps, stopping short of a restart."""
        queue, taken = self._queue, 0
        rows: list[Row] = []
        while queue and taken < limit and (entry := queue[0]) is not None:
            queue.popleft()
            if isinstance(entry, Gap):
                cut = limit - taken
                now, later = entry.part(slice(cut)), entry.part(slice(cut, None))
                rows += zip(now.times, now.numbers, repeat({}), repeat(True))
                taken += len(now.times)
                if later.times:
                    queue.appendleft(later)
            else:
                rows.append(entry)
                taken += entry[3]
        self.steps -= taken
        self.full = len(queue) >= self._capacity
        times, numbers, samples, is_step = zip(*rows, strict=True)
        columns = np.array([times, numbers, [-1] * len(rows)], np.int64)
        flags = None if taken == len(rows) else np.array(is_step)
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
