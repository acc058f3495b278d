"""From rows of samples to steps: held values, each sensor's status, whether the machine runs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Codes, Floats, Ints
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.running import LONG_AGO, Rule, RunningState
from faultlore_edge.core.steps import Status, Steps
from faultlore_edge.core.stuck import Stuck
from faultlore_schemas.intake import IntakeSettings

LARGEST = 1e30
"""Instruments send larger numbers only as error codes, and they would overflow the models."""
BAD = float("inf")
STALE = -1e300
"""Two values that stand for a sample which its source calls bad, or stale."""
FOREVER = 2**62
OK, OUT_OF_RANGE = Status.OK.value, Status.OUT_OF_RANGE.value
"""As plain ints: numpy widens a whole array to compare it with an enum."""


class Rows(NamedTuple):
    """Samples in the order of their steps."""

    times: Ints
    numbers: Ints
    """Of each row's step on the grid."""
    rows: Ints
    values: Floats
    """(rows, raw_width), NaN where nothing came."""
    is_step: Bools | None = None
    """False for samples that came after their step's own: they are only held for later steps."""

    def part(self, which: slice) -> "Rows":
        flags = None if self.is_step is None else self.is_step[which]
        return Rows(
            self.times[which], self.numbers[which], self.rows[which], self.values[which], flags
        )


def levels_of(layout: Layout, values: Floats) -> Floats:
    """One number for each sensor and row: a scalar itself, or the mean of a cycle."""
    if not layout.cyclic:
        return values
    starts = [span.start for span in layout.raw_spans]
    with np.errstate(invalid="ignore", over="ignore"):
        means = np.add.reduceat(values, starts, axis=1) / [s.length for s in layout.sensors]
    levels: Floats = np.where(np.logical_or.reduceat(abs(values) > LARGEST, starts, 1), BAD, means)
    return np.where(values[:, starts] == STALE, STALE, levels)


class Health:
    """How a stream is cut into calls never changes its steps."""

    def __init__(self, layout: Layout, settings: IntakeSettings) -> None:
        self._layout, self._settings = layout, settings
        limits = settings.limits
        valid = np.array([limit.valid or (-LARGEST, LARGEST) for limit in limits])
        self._low, self._high = valid.clip(-LARGEST, LARGEST).T.copy()
        self._rule = Rule(settings.running, layout) if settings.running else None
        self._lengths = np.array([sensor.length for sensor in layout.sensors])
        self.hold = np.array([limit.hold for limit in limits])
        self._held = np.full(len(layout), np.nan)
        self.restart()

    def restart(self) -> None:
        """Forget the past, as for a new recording, except values that are sent only on change."""
        self._held = np.where(self.hold == FOREVER, self._held, np.nan)
        self._heard = np.full(len(self._held), LONG_AGO)
        """The step in which each held value came."""
        self._stuck = Stuck(self._settings.limits)
        rule = self._rule
        self._machine = RunningState(rule, self._settings.settle_steps) if rule else None

    def continue_from(self, old: "Health", sources: list[int], targets: list[int]) -> None:
        """`sources` and `targets` are the positions of the sensors that both have."""
        self._held[targets], self._heard[targets] = old._held[sources], old._heard[sources]
        self._stuck.continue_from(old._stuck, sources, targets)
        self.hold_forever(np.array(targets, int)[old.hold[sources] == FOREVER])
        if self._machine and old._machine:
            self._machine.continue_from(old._machine)

    def hold_forever(self, sensors: Iterable[int]) -> None:
        self.hold[[sensor for sensor in sensors if self._lengths[sensor] == 1]] = FOREVER

    def assess(self, rows: Rows) -> Steps:
        values = rows.values
        levels = levels_of(self._layout, values)
        before = self._held
        valid = np.count_nonzero((levels >= self._low) & (levels <= self._high))
        if rows.is_step is None and valid == levels.size:
            filled, came = levels, None
            status = np.zeros(levels.shape, np.uint8)
            self._heard.fill(rows.numbers[-1])
        else:
            came = ~np.isnan(levels)
            filled, status = self._filled(levels, came, rows.numbers)
            levels = np.where((status == OK) | (status == OUT_OF_RANGE), filled, np.nan)
            values = self._raw(values, levels)
        self._held = filled[-1].copy()
        running = self._running(levels, status, rows)
        same = filled == (before if len(filled) == 1 else np.vstack([before, filled[:-1]]))
        if self._machine:
            same &= running[:, None]
        self._stuck.mark(filled, same, came, status)
        steps = Steps(rows.times, rows.rows, values, status, running)
        return steps if rows.is_step is None else steps[rows.is_step]

    def _filled(self, levels: Floats, came: Bools, numbers: Ints) -> tuple[Floats, Codes]:
        """Each sensor's newest sample at each row, and its status. Work follows the holes."""
        sensors, rows = np.divmod(np.flatnonzero(~came.T), len(levels))
        # Holes are listed sensor by sensor, so a run of them reads from the row before its first.
        begins = (rows == 0) | came[rows - 1, sensors]
        source = rows[begins][begins.cumsum() - 1] - 1
        held = np.where(source < 0, self._held[sensors], levels[source, sensors])
        heard = np.where(source < 0, self._heard[sensors], numbers[source])
        anything = np.maximum.accumulate(np.where(came.any(axis=1), numbers, self._heard.max()))
        self._heard.fill(numbers[-1])
        last = rows == len(levels) - 1
        self._heard[sensors[last]] = heard[last]

        filled, status = levels.copy(), np.zeros(levels.shape, np.uint8)
        filled[rows, sensors] = held
        if (wild := (filled < self._low) | (filled > self._high)).any():
            kinds = [filled[wild] == STALE, abs(filled[wild]) > LARGEST]
            status[wild] = np.select(kinds, [Status.STALE, Status.BAD], Status.OUT_OF_RANGE)
        hold, in_gap = self.hold[sensors], numbers - anything > self._settings.quiet_steps
        stale = (numbers[rows] - heard > hold) | (in_gap[rows] & (hold != FOREVER))
        status[rows[stale], sensors[stale]] = Status.STALE.value
        missing = np.isnan(held) | (self._lengths[sensors] > 1)
        status[rows[missing], sensors[missing]] = Status.MISSING.value
        return filled, status

    def _raw(self, values: Floats, levels: Floats) -> Floats:
        """Raw samples with scalars held, and NaN throughout each sensor without a value."""
        if not self._layout.cyclic:
            return levels
        spread = np.repeat(levels, self._lengths, axis=1)
        own = np.repeat(self._lengths > 1, self._lengths) & ~np.isnan(spread)
        return np.where(own, values, spread)

    def _running(self, levels: Floats, status: Codes, rows: Rows) -> Bools:
        running = np.ones(len(levels), bool)
        if self._machine:
            steps = slice(None) if rows.is_step is None else rows.is_step
            if len(numbers := rows.numbers[steps]):
                trusted = np.where(status == OK, levels, np.nan)
                running[steps] = self._machine.update(trusted[steps], numbers)
        return running
