"""Relations between sensors: how far each one is from what all the others say it should be."""

import io
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.windows import equal_runs

MAX_DEVIATIONS = 1e9
PATTERNS_KEPT = 64


def sensor_levels(layout: Layout, frames: Floats) -> Floats:
    """One number for each sensor and step: a scalar's value, or the mean of a cycle's frame."""
    if not layout.cyclic:
        return frames
    return np.column_stack([frames[:, span].mean(axis=1) for span in layout.frame_spans])


class Pattern(NamedTuple):
    """The relations that remain while some sensors are absent."""

    absent: Ints
    carried: Floats
    """(absent, sensors): the share of each absent sensor's residual that shows in the others'."""
    gains: Floats
    """(2, sensors): what turns a residual and its square into shares of their limits."""


@dataclass(frozen=True)
class Relations:
    """A Gaussian over the sensors' levels. Residuals are `deviations @ precision`."""

    centre: Floats
    gain: Floats
    """1 / standard deviation; NaN for a sensor that takes no part."""
    precision: Floats
    slow: Floats
    """The healthy covariance of the smoothed residuals."""
    offset_limit: Floats
    """For the smoothed residual, on either side of 0."""
    energy_limit: Floats
    """For the smoothed square of the residual."""
    _patterns: dict[bytes, Pattern] = field(default_factory=dict, init=False, repr=False)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **{f.name: getattr(self, f.name) for f in fields(self) if f.init})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))

    @cached_property
    def spread(self) -> Floats:
        """Each residual's standard deviation according to the model."""
        spread: Floats = np.sqrt(self.precision.diagonal())
        return spread

    def residuals(self, levels: Floats, left_out: int = -1) -> tuple[Floats, Floats]:
        """Residuals as (steps, sensors), 0 where absent, and their gains as (steps, 2, sensors)."""
        deviations = (levels - self.centre) * self.gain
        if left_out >= 0:
            deviations[:, left_out] = np.nan
        absent = np.isnan(deviations)
        deviations[absent] = 0
        residuals = deviations.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS) @ self.precision
        gains = np.empty((len(levels), 2, len(self.gain)))
        for run in _steady_runs(absent):
            pattern = self._pattern(absent[run.start])
            gains[run] = pattern.gains
            if len(pattern.absent):
                residuals[run] -= residuals[run, pattern.absent] @ pattern.carried
        return residuals, gains

    def evidence(self, levels: Floats, left_out: int = -1) -> Floats:
        """Each residual and its square as shares of their limits: (steps, 2, sensors)."""
        residuals, evidence = self.residuals(levels, left_out)
        evidence *= residuals[:, None]
        evidence[:, 1] *= residuals
        return evidence

    def _pattern(self, absent: Bools) -> Pattern:
        if (pattern := self._patterns.get(key := absent.tobytes())) is None:
            if len(self._patterns) >= PATTERNS_KEPT:
                self._patterns.clear()
            pattern = self._patterns[key] = self._without(np.flatnonzero(absent))
        return pattern

    def _without(self, absent: Ints) -> Pattern:
        """Marginalise exactly, and widen each limit by the slow variation no longer explained."""
        among = np.ix_(absent, absent)
        carried = np.linalg.solve(self.precision[among], self.precision[absent])
        added = (carried * (self.slow[among] @ carried - 2 * self.slow[absent])).sum(axis=0)
        extra = self.offset_limit**2 * np.maximum(added, 0) / self.slow.diagonal()
        gains = np.array([(self.offset_limit**2 + extra) ** -0.5, 1 / (self.energy_limit + extra)])
        gains[:, absent] = 0
        return Pattern(absent, carried, gains)


def _steady_runs(absent: Bools) -> list[slice]:
    if len(absent) == 1:
        return [slice(0, 1)]
    return equal_runs(np.append(0, (absent[1:] != absent[:-1]).any(axis=1).cumsum()))
