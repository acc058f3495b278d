"""How much of a slow signal's range a healthy record has not shown.

A temperature that takes hours to turn round shows only a part of its range in ten minutes, so its
variance in the record says little. Each series is modelled as white noise plus a process that
forgets its past in some unknown time, perhaps longer than the record. The two are told apart by
the record's cosine transform (Whittle's likelihood), over a grid of times and strengths.
"""

from functools import cache

import numpy as np

from faultlore_edge.core.arrays import Floats

MAX_BLOCKS = 64
MEMORIES = np.geomspace(0.003, 10, 15)
"""The slow process's time constant, in lengths of the record."""
STRENGTHS = np.geomspace(0.03, 1e5, 20)
"""Its power at the record's lowest frequency, relative to the white noise."""
CAUTION = 0.75
"""Which quantile of the posterior is believed."""
ALLOWANCE = 7.0
"""The variance still to come, in variances of the record's mean. Two follow from the mean's own
error and the variance it hides; the rest stands for Student's t far out in the tail."""
JUMP = 6.0
TREND_TERMS = 3


def block_means(series: Floats, blocks: int) -> Floats:
    starts = np.linspace(0, len(series), blocks, endpoint=False).astype(int)
    means: Floats = np.add.reduceat(series, starts) / np.diff(starts, append=len(series))
    return means


def without_jumps(means: Floats, resolution: float) -> Floats:
    """A few abrupt changes are changes of operating mode, and no sign that a signal wanders."""
    changes = np.diff(means, prepend=means[0])
    sizes = np.abs(changes)
    if not sizes.any():
        return means
    jumps = sizes > max(JUMP * np.quantile(sizes[sizes > 0], 0.7), 3 * resolution)
    # A jump inside a block is shared with the next one.
    touched = np.convolve(jumps, [1, 1, 1], "same") > 0
    return means - np.cumsum(np.where(touched, changes, 0))


@cache
def _cosines(blocks: int) -> Floats:
    angles = np.pi * np.outer(np.arange(1, blocks), np.arange(blocks) + 0.5) / blocks
    cosines: Floats = np.sqrt(2 / blocks) * np.cos(angles)
    return cosines


@cache
def _spectra(blocks: int) -> Floats:
    """Each model of the grid's power at frequency 0, then at each cosine."""
    turns = 2 * blocks * np.sin(np.pi * np.arange(blocks) / (2 * blocks))
    slow = 1 / (1 + (MEMORIES[:, None] * turns) ** 2)
    # The mean of a record varies no more than the process does.
    slow[:, 0] = 1 + MEMORIES * np.expm1(-1 / MEMORIES)
    spectra: Floats = 1 + STRENGTHS[:, None, None] * slow / slow[:, 1:2]
    return spectra.reshape(-1, blocks)


def _steady_means(series: Floats, stride: int, resolution: float) -> Floats:
    blocks = int(np.clip(len(series) // stride, min(len(series), 8), MAX_BLOCKS))
    return without_jumps(block_means(series, blocks), resolution)


def unseen_variance(series: Floats, stride: int = 1, resolution: float = 0.0) -> float:
    """What to add to a finite series' variance so that it holds for the time after the record.

    Values closer than `stride` steps overlap by construction, as sliding windows do.
    """
    means = _steady_means(series, stride, resolution)
    power = (_cosines(len(means)) @ (means - means[0])) ** 2
    if not power.any():
        return 0.0
    spectra = _spectra(len(means))
    noise = (power / spectra[:, 1:]).mean(axis=1)
    misfit = len(power) * np.log(noise) + np.log(spectra[:, 1:]).sum(axis=1)
    posterior = np.exp((misfit.min() - misfit) / 2)
    of_mean = noise * spectra[:, 0] / len(means)
    return ALLOWANCE * float(
        np.quantile(of_mean, CAUTION, weights=posterior, method="inverted_cdf")
    )


def trend(series: Floats, resolution: float) -> Floats:
    """A finite series' few slowest swings. Unrelated signals share those by chance."""
    means = _steady_means(series, 4, resolution)
    slowest = _cosines(len(means))[: min(TREND_TERMS, len(means) // 4)]
    centres = (np.arange(len(means)) + 0.5) * len(series) / len(means)
    return np.interp(np.arange(len(series)) + 0.5, centres, means @ slowest.T @ slowest)
