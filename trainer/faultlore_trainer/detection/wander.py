"""How much of a slow signal's range a healthy record has not shown.

A temperature that takes hours to turn round shows only a part of its range in ten minutes, so its
variance in the record says little. Each series is modelled as white noise plus a rough or smooth
process that forgets its past in some unknown time, perhaps longer than the record. The two are told
apart by the record's cosine transform (Whittle's likelihood), over a grid of times and strengths.
"""

from functools import cache

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.signals import TINY

MIN_BLOCKS, MAX_BLOCKS = 8, 64
MEMORIES = np.geomspace(0.003, 10, 12)
"""The slow process's time constant, in lengths of the record."""
STRENGTHS = np.geomspace(0.03, 1e7, 20)
"""Its power at the record's lowest frequency, relative to the white noise."""
CAUTION = 0.8
"""Which quantile of the posterior is believed."""
ALLOWANCE, DOUBT = 6.0, 20.0
"""The variance still to come, in variances of the record's mean. Two follow from the mean's own
error and the variance it hides; the rest stands for Student's t far out in the tail. That tail is
heavier the more of the process the mean hides: by DOUBT if it hides all of it."""
FAINT, BOLD = 8.0, 7.0
"""A drift that is faint beside the noise may grow to FAINT times the variance that it has shown.
Its reach grows by BOLD times that for each unit of its ratio to the noise."""
HORIZON = 3.0
"""In lengths of the record. Only what the process forgets in this time counts as still to come."""
FURTHEST = 600.0
"""No series is allowed more than this many times the variance that it has shown."""
POINTS_PER_BLOCK = 4
LEAST_SHIFT = 0.3
"""However steady a level was, it may move by this share of the noise on it."""
LEVEL_STRIDE = 4
JUMP, MOST_JUMPS = 6.0, 0.7
FEW_JOINS = 1 / 3
"""Joins count as jumps if they touch no more than this share of the blocks. Many short stretches
are one history with pauses, and a drift goes on through them."""
TREND_DEGREE = 3


class Blocks:
    """A record cut into a few dozen blocks of time, each at least `stride` steps if it can be."""

    def __init__(self, stretch: Ints, stride: int = 1) -> None:
        """`stretch` says which unbroken stretch each step is from."""
        steps = len(stretch)
        count = int(np.clip(steps // stride, min(steps, MIN_BLOCKS), MAX_BLOCKS))
        self._steps = steps
        self._starts = np.linspace(0, steps, count, endpoint=False).astype(int)
        self._sizes = np.diff(self._starts, append=steps)
        ends = stretch[self._starts + self._sizes - 1]
        joined = ends != stretch[np.append(0, self._starts[:-1])]
        self._joins: Bools = joined & (joined.mean() <= FEW_JOINS)

    def jumps(self, series: Floats, resolution: float) -> Bools:
        """The blocks into which a series changes abruptly: a change of mode, not wandering."""
        sizes = np.abs(self._changes(series))
        usual = np.quantile(sizes[sizes > 0], 0.7) if sizes.any() else 0
        abrupt = sizes > max(JUMP * usual, 3 * resolution)
        # A jump inside a block is shared with the next, and one share may be small.
        shared: Bools = np.convolve(abrupt, [1, 1, 1], "same") > 0
        return shared | self._joins

    def unseen_variance(self, series: Floats, jumps: Bools) -> float:
        """What to add to a series' variance so that it holds for the time after the record."""
        whole, steady = self._steady(series, np.zeros_like(jumps)), self._steady(series, jumps)
        if not (steady.any() and whole.any()):
            return 0.0
        modelled = self._modelled(whole, np.empty(0, np.int64))
        # A to-and-fro may be mostly jumps, and too little is then left to judge by.
        if 0 < jumps.sum() <= MOST_JUMPS * len(jumps):
            modelled = min(modelled, self._modelled(whole, np.flatnonzero(jumps[1:]) + 1))
        return min(modelled, FURTHEST * float(min(whole.var(), steady.var())))

    def _modelled(self, means: Floats, jumps: Ints) -> float:
        """Each jump's size is a free parameter (restricted maximum likelihood)."""
        blocks = len(means)
        slow, cosines = _slow_spectra(blocks), _cosines(blocks)
        columns = cosines @ np.column_stack([np.arange(blocks)[:, None] >= jumps, means])
        products = columns.T / (1 + slow[:, None, 1:]) @ columns
        sizes, freedom = products[:, :-1, :-1], blocks - 1 - len(jumps)
        explained = products[:, -1:, :-1] @ np.linalg.solve(sizes, products[:, :-1, -1:])
        noise = np.maximum(products[:, -1, -1] - explained[:, 0, 0], TINY) / freedom
        misfit = freedom * np.log(noise) + np.log1p(slow[:, 1:]).sum(axis=1)
        misfit += np.linalg.slogdet(sizes).logabsdet
        posterior = np.exp((misfit.min() - misfit) / 2)
        seen = slow[:, 1:].sum(axis=1)
        believed = np.minimum(slow[:, 0], seen * FAINT * (1 + BOLD * seen / self._steps) ** 2)
        unseen = noise * (ALLOWANCE + believed) / blocks
        return float(np.quantile(unseen, CAUTION, weights=posterior, method="inverted_cdf"))

    def trend(self, series: Floats, jumps: Bools) -> Floats:
        """The cubic that a series follows between its jumps."""
        middles = self._starts + self._sizes / 2
        degree = min(TREND_DEGREE, len(middles) // 4)
        cubic = np.polynomial.Polynomial.fit(middles, self._steady(series, jumps), degree)
        trend: Floats = cubic(np.arange(self._steps) + 0.5)
        trend -= trend.mean()
        return trend

    def _changes(self, series: Floats) -> Floats:
        means = np.add.reduceat(series - series[0], self._starts) / self._sizes
        return np.diff(means, prepend=means[0])

    def _steady(self, series: Floats, jumps: Bools) -> Floats:
        return np.cumsum(np.where(jumps, 0, self._changes(series)))


def unseen_variance(series: Floats, stretch: Ints, stride: int, resolution: float) -> float:
    """`Blocks.unseen_variance` for one finite series by itself."""
    blocks = Blocks(stretch, stride)
    return blocks.unseen_variance(series, blocks.jumps(series, resolution))


@cache
def _cosines(blocks: int) -> Floats:
    angles = np.pi * np.outer(np.arange(1, blocks), np.arange(blocks) + 0.5) / blocks
    cosines: Floats = np.sqrt(2 / blocks) * np.cos(angles)
    return cosines


def _correlations(lags: Floats) -> Floats:
    """Of a rough and of a smooth process with each memory (Matérn's, of order 1/2 and 3/2)."""
    ages = np.multiply.outer(1 / MEMORIES, np.abs(lags))
    return np.concatenate([np.exp(-ages), (1 + ages) * np.exp(-ages)])


@cache
def _slow_spectra(blocks: int) -> Floats:
    """For each model of the grid, the variance still to come and then that in each cosine."""
    times = np.arange(blocks * POINTS_PER_BLOCK) / (blocks * POINTS_PER_BLOCK)
    waves = np.vstack([np.full(blocks, blocks**-0.5), _cosines(blocks)])
    waves = waves.repeat(POINTS_PER_BLOCK, axis=1)
    slow = ((waves @ _correlations(times[:, None] - times)) * waves).sum(axis=2).clip(min=0)
    hidden = slow[:, :1] / slow.sum(axis=1, keepdims=True)
    slow[:, :1] *= (ALLOWANCE + DOUBT * hidden) * (1 - _correlations(np.array([HORIZON])))
    spectra: Floats = STRENGTHS[:, None, None] * slow / slow[:, 1:2]
    return spectra.reshape(-1, blocks)
