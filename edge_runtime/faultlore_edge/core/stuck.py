"""Telling a frozen instrument from a process that has come to rest."""

from collections.abc import Sequence

import numpy as np

from faultlore_edge.core.arrays import Bools, Codes, Floats, Ints
from faultlore_edge.core.steps import Status
from faultlore_schemas.intake import SensorLimits

END_STOPS = (0.0, 100.0)
"""Where a valve, a drive or a cut-off flow comes to rest."""
TRIP_SENSORS = 3
"""When so many sensors rest far from their healthy values, it is the process that has stopped."""
NEVER = np.iinfo(np.int64).max


class Stuck:
    """A sensor is stuck when it repeats an ordinary value for longer than it did in health.

    One that rests at an end stop or far from its healthy band has saturated, which is evidence of a
    process fault. But no process drives one sensor to zero and leaves all the others as they were.
    """

    def __init__(self, limits: Sequence[SensorLimits]) -> None:
        self._after = np.array([limit.stuck_after or NEVER for limit in limits])
        self._low, self._high = np.array([limit.band for limit in limits]).T
        self._never_zero = np.array([not limit.reads_zero for limit in limits])
        self._repeats = np.zeros(len(limits), np.int32)
        self._dead = np.zeros(len(limits), bool)

    def continue_from(self, old: "Stuck", sources: list[int], targets: list[int]) -> None:
        self._repeats[targets], self._dead[targets] = old._repeats[sources], old._dead[sources]

    def mark(self, levels: Floats, same: Bools, came: Bools | None, status: Codes) -> None:
        """`same` is true where a level equals the one before, and `came` where it is not held."""
        columns, repeats = self._count(same, came)
        if not np.count_nonzero(beyond := repeats >= self._after[columns]):
            self._dead.fill(False)
            return
        frozen = np.zeros(levels.shape, bool)
        frozen[:, columns] = beyond
        ok, width = status == Status.OK, self._high - self._low
        far = (levels < self._low - width) | (levels > self._high + width)
        resting = frozen & ok & ~np.isin(levels, END_STOPS)
        tripped = (resting & far).sum(axis=1, keepdims=True) >= TRIP_SENSORS
        dead = self._dead_at_zero(levels, frozen & (levels == 0) & self._never_zero, ok)
        status[(resting & ~far & ~tripped) | (dead & ok)] = Status.STUCK

    def _count(self, same: Bools, came: Bools | None) -> tuple[Ints | slice, Ints]:
        """The sensors that may have repeats, and how many in a row each has at each step."""
        if len(same) == 1:
            self._repeats = (self._repeats + (1 if came is None else came[0])) * same[0]
            return slice(None), self._repeats[None]
        columns = np.flatnonzero(same.any(axis=0))
        same = same[:, columns]
        counted = same if came is None else same & came[:, columns]
        total = counted.cumsum(axis=0, dtype=np.int32) + self._repeats[columns]
        repeats = total - np.maximum.accumulate(total * ~same, axis=0)
        self._repeats = np.zeros_like(self._repeats)
        self._repeats[columns] = repeats[-1]
        return columns, repeats

    def _dead_at_zero(self, levels: Floats, at_zero: Bools, ok: Bools) -> Bools:
        """From a step at which the rest of the machine is healthy, until the sensor moves."""
        witnesses = ok & (levels != 0) & (self._after < NEVER)
        healthy = witnesses & (levels >= self._low) & (levels <= self._high)
        calm = (healthy == witnesses).all(axis=1) & (healthy.sum(axis=1) > at_zero.sum(axis=1))
        order = np.arange(1, len(levels) + 1)[:, None]
        proven = np.maximum.accumulate(np.where(at_zero & calm[:, None], order, self._dead - 1))
        moved = np.maximum.accumulate(np.where(at_zero, -1, order))
        dead: Bools = proven > moved
        self._dead = dead[-1].copy()
        return dead
