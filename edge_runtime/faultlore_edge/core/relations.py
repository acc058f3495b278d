"""Relations between sensors: how far each one is from what all the others say it should be."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.windows import equal_runs

KNOWN, EXTRAPOLATION = 2.0, 0.35
"""Relations were learned within about KNOWN standard deviations. Where the others put a sensor
further out than that, it may differ from them by this share of the excess."""
PATTERNS_KEPT, PATTERN_BYTES = 32, 4_000_000


class Pattern(NamedTuple):
    """The relations that remain while some sensors are absent."""

    absent: Ints
    carried: Floats
    """(absent, sensors): the share of each absent sensor's residual that shows in the others'."""
    weights: Floats
    """Each sensor's weight in its own residual."""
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

    def evidence(self, levels: Floats) -> Floats:
        """Each residual and its square as shares of their limits, as (steps, 2, sensors).

        `levels` is (steps, sensors). A NaN there gives 0 and tells the other sensors nothing.
        """
        evidence = np.empty((len(levels), 2, len(self.gain)))
        for run, pattern, residuals in self._residuals(levels):
            np.multiply(residuals[:, None], pattern.gains, out=evidence[run])
            evidence[run, 1] *= residuals
        return evidence

    def misfit(self, levels: Floats) -> Floats:
        """For each sensor, how much likelier these steps would be without it."""
        misfit = np.zeros(len(self.gain))
        for _, pattern, residuals in self._residuals(levels):
            misfit += (residuals**2).sum(axis=0) / pattern.weights
        return misfit

    def _residuals(self, levels: Floats) -> Iterator[tuple[slice, Pattern, Floats]]:
        """Run by run, a run being steps that lack the same sensors."""
        deviations = (levels - self.centre) * self.gain
        absent = np.isnan(deviations)
        deviations[absent] = 0
        products = deviations @ self.precision
        for run in _steady_runs(absent):
            pattern, residuals = self._pattern(absent[run.start]), products[run]
            if len(pattern.absent):
                residuals -= residuals[:, pattern.absent] @ pattern.carried
                residuals[:, pattern.absent] = 0
            expected = np.abs(deviations[run] - residuals / pattern.weights)
            if expected.max() > KNOWN:
                slack = EXTRAPOLATION * pattern.weights * np.maximum(expected - KNOWN, 0)
                residuals -= np.minimum(np.maximum(residuals, -slack), slack)
            yield run, pattern, residuals

    def _pattern(self, absent: Bools) -> Pattern:
        if (pattern := self._patterns.get(key := absent.tobytes())) is None:
            kept = [pattern.carried.nbytes for pattern in self._patterns.values()]
            if len(kept) >= PATTERNS_KEPT or sum(kept) > PATTERN_BYTES:
                self._patterns.clear()
            pattern = self._patterns[key] = self._without(np.flatnonzero(absent))
        return pattern

    def _without(self, absent: Ints) -> Pattern:
        """Marginalise exactly, and widen each limit by the slow variation no longer explained."""
        among = np.ix_(absent, absent)
        carried = np.asarray(np.linalg.solve(self.precision[among], self.precision[absent]), float)
        weights = self.precision.diagonal() - (carried * self.precision[absent]).sum(axis=0)
        weights[absent] = 1
        added = (carried * (self.slow[among] @ carried - 2 * self.slow[absent])).sum(axis=0)
        extra = self.offset_limit**2 * np.maximum(added, 0) / self.slow.diagonal()
        gains = np.array([(self.offset_limit**2 + extra) ** -0.5, 1 / (self.energy_limit + extra)])
        return Pattern(absent, carried, weights, gains)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))


def _steady_runs(absent: Bools) -> list[slice]:
    if len(absent) == 1:
        return [slice(0, 1)]
    return equal_runs(np.append(0, (absent[1:] != absent[:-1]).any(axis=1).cumsum()))
