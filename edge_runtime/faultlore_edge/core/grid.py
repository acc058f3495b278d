"""The time grid: which step a sample's time belongs to. Files and live feeds share it."""

from typing import NamedTuple

from faultlore_edge.core.windows import LONG_GAP

MAX_GAP = 5000
"""A gap of up to this many steps is spelt out in full."""
GAP_MARKERS = 100
"""About this many evenly spread steps stand for a longer one."""


class Gap(NamedTuple):
    """Steps in which no sample came."""

    numbers: range
    times: range

    def part(self, which: slice) -> "Gap":
        return Gap(self.numbers[which], self.times[which])


class Grid:
    """Steps of a fixed length, each centred on the moment when its samples are expected.

    While samples come in bunches the centre follows them, so neither jitter nor a drifting clock
    splits a row or merges two. Samples that are spread over the step leave the grid rigid.

    >>> grid = Grid(10, time=100)
    >>> grid.advance(111, number=0), grid.advance(140, number=1)
    ((1, None), (4, Gap(numbers=range(2, 4), times=range(121, 141, 10))))
    """

    def __init__(self, step: int, time: int) -> None:
        self.step = step
        self.centre = self.first = self.last = time
        """`first` and `last` are the times of the newest step's samples; callers keep `last`."""
        self.start, self.end = time - step // 2, time + step - step // 2
        """The newest step takes the times from `start` until just before `end`."""

    def ahead(self, time: int) -> int:
        """How many steps after the newest one a time lies."""
        return (time - self.end) // self.step + 1

    def advance(self, time: int, number: int) -> tuple[int, Gap | None]:
        """Move on from step `number` to that of `time`: its number, and the steps passed over."""
        step, ahead = self.step, self.ahead(time)
        centre = self.centre + ahead * step
        gap = None
        if ahead > 1:
            gap = Gap(range(number + 1, number + ahead), range(self.centre + step, centre, step))
            if ahead - 1 > MAX_GAP:
                gap = gap.part(slice(None, None, ahead // GAP_MARKERS))
        if ahead > LONG_GAP:
            centre = time
        elif 4 * (self.last - self.first) < step:
            centre = time - int((time - centre) / 2)
        self.start = self.end if ahead == 1 else centre - step // 2
        self.centre, self.end = centre, centre + step - step // 2
        self.first = self.last = time
        return number + ahead, gap
