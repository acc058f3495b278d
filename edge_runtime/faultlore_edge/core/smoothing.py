"""Exponential moving averages of many columns at once."""

from functools import cache
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout

BLOCK = 32


class Pace(NamedTuple):
    """How quickly a detector makes up its mind. Each weight is that of the newest step."""

    score: float
    evidence: float
    cap: float
    """No step counts for more than this many limits, so that one glitch cannot raise the alarm."""


ROWS = Pace(score=0.25, evidence=0.1, cap=4.0)
CYCLES = Pace(score=0.15, evidence=0.25, cap=2.5)


def pace_of(layout: Layout) -> Pace:
    return CYCLES if layout.cyclic else ROWS


@cache
def _weights(newest: float) -> Floats:
    """Row t weighs the average so far, then steps 0 to t."""
    ages = np.arange(BLOCK)[:, None] - np.arange(-1, BLOCK)
    weights: Floats = np.tril((1 - newest) ** ages, 1)
    weights[:, 1:] *= newest
    return weights


class Average:
    """Values must be finite.

    >>> Average(0.5, np.zeros(1)).follow(np.array([[8.0], [8.0], [0.0]])).ravel()
    array([4., 6., 3.])
    """

    def __init__(self, newest: float, start: Floats) -> None:
        self._weights = _weights(newest)
        self._latest = start[None]

    def follow(self, values: Floats) -> Floats:
        """The average after each of (steps, columns) values."""
        if (steps := len(values)) > BLOCK:
            return np.concatenate(
                [self.follow(values[i : i + BLOCK]) for i in range(0, steps, BLOCK)]
            )
        weights = self._weights[:steps, : steps + 1]
        averages: Floats = weights @ np.concatenate([self._latest, values])
        self._latest = averages[-1:].copy()
        return averages
