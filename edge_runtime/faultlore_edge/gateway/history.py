"""An asset's recent raw steps: what `confirm` learns from, and a new export warms up on."""

import numpy as np

from faultlore_edge.core.arrays import Ints
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Steps

FEWEST_STEPS = 16


class History:
    """A ring of about `limit` bytes."""

    def __init__(self, layout: Layout, limit: int) -> None:
        size = max(limit // (8 * layout.raw_width + len(layout) + 17), FEWEST_STEPS)
        self._ring = Steps(
            times=np.empty(size, np.int64),
            rows=np.empty(size, np.int64),
            values=np.empty((size, layout.raw_width)),
            status=np.empty((size, len(layout)), np.uint8),
            running=np.empty(size, bool),
        )
        self._arrays = [(field, getattr(self._ring, field)) for field in Steps.__slots__]
        self._size = size
        self.total = 0
        """Steps ever added."""

    def add(self, steps: Steps) -> None:
        count, at = len(steps), self.total % self._size
        if count > (room := self._size - at):
            for start in range(room - self._size, count, self._size):
                self.add(steps[max(start, 0) : start + self._size])
            return
        for field, array in self._arrays:
            array[at : at + count] = getattr(steps, field)
        self.total += count

    def newest(self, count: int) -> Steps:
        """A copy of that many steps, or of all that are held."""
        return self._ring[self._positions(count)]

    def stretch(self, start: int, end: int, lead_in: int) -> Steps | None:
        positions = self._positions(self._size)
        found = find_stretch(self._ring.times[positions], start, end, lead_in)
        return self._ring[positions[found]] if found else None

    def span(self) -> tuple[int, int] | None:
        times = self._ring.times[: self.total]
        return (int(times.min()), int(times.max())) if len(times) else None

    def _positions(self, count: int) -> Ints:
        return np.arange(self.total - min(count, self.total, self._size), self.total) % self._size


def find_stretch(times: Ints, start: int, end: int, lead_in: int) -> slice | None:
    """The steps from `start` to `end` and up to `lead_in` before them.

    If the clock was set back and passed that way twice, the later passage counts.

    >>> find_stretch(np.array([1, 2, 3, 4, 2, 3, 4, 5]), 3, 4, lead_in=9)
    slice(4, 7, None)
    """
    within = np.flatnonzero((times >= start) & (times <= end))
    if not len(within):
        return None
    stop = int(within[-1]) + 1
    set_backs = np.flatnonzero(np.diff(times[:stop]) <= 0)
    passage = int(set_backs[-1]) + 1 if len(set_backs) else 0
    return slice(max(passage, int(within[within >= passage][0]) - lead_in), stop)
