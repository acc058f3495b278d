"""The healthy record as the detector learns from it, and what each sensor's values are like."""

import math
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.watched import Watched
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.training_set import TrainingSet

MEMBERS = 5
MIN_STEPS = 5
MIN_WINDOW, MAX_WINDOW = 4, 16
MAX_STEPS, THINNING_BLOCK = 200_000, 512
CONSTANT_SHARE, ZERO_RESOLUTION = 0.05, 0.1
"""A sensor that never moved shows no resolution; it is taken as this share of its value."""


class Record(NamedTuple):
    """Healthy stretches, end to end."""

    values: Floats
    """(steps, columns)"""
    stretch: Ints
    """Which stretch each step is from. Between two, the plant may have done anything."""

    def only(self, steps: Bools) -> "Record":
        return Record(self.values[steps], self.stretch[steps])


def healthy_record(data: TrainingSet) -> Record:
    stretch = np.repeat(np.arange(len(data.healthy)), [len(part) for part in data.healthy])
    record = Record(Watched(data.layout).frames(np.concatenate(data.healthy)), stretch)
    if (steps := len(stretch)) < (
        needed := MIN_STEPS if data.layout.cyclic else MIN_STEPS + MIN_WINDOW - 1
    ):
        raise FaultloreError(
            f"only {steps} healthy steps; alarm limits need {needed} at the very least"
        )
    if (stride := math.ceil(steps / MAX_STEPS)) > 1:
        return record.only(np.arange(steps) // THINNING_BLOCK % stride == 0)
    return record


def window_for(data: TrainingSet) -> int:
    steps = sum(map(len, data.healthy))
    return 1 if data.layout.cyclic else int(np.clip(steps // 10, MIN_WINDOW, MAX_WINDOW))


def folds(steps: int) -> Ints:
    """Which member of an ensemble must not learn from each step: blocks of time, dealt in turn.

    >>> folds(10).tolist()
    [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]
    """
    return np.arange(steps) * 2 * MEMBERS // steps % MEMBERS


def without_glitches(series: Floats) -> Floats:
    """NaN for the odd wild value, such as a historian's -9999, which would blind every limit."""
    if not len(values := series[~np.isnan(series)]):
        return series
    low = np.quantile(values, 0.001, method="higher")
    high = np.quantile(values, 0.999, method="lower")
    reach = 3 * (high - low) if high > low else np.inf
    return np.where((series < low - reach) | (series > high + reach), np.nan, series)


def resolution(values: Floats) -> float:
    """The smallest change that a sensor with these finite values can show.

    >>> resolution(np.array([20.0, 20.5, 21.5, 20.0]))
    0.5
    """
    distinct = np.unique(values)
    size = float(np.abs(distinct).max(initial=0))
    gaps = np.diff(distinct)
    # Arithmetic upstream leaves differences in the last digits of a constant.
    gaps = gaps[gaps > 1e-12 * size]
    return float(gaps.min()) if len(gaps) else CONSTANT_SHARE * size or ZERO_RESOLUTION


def rounding_variance(values: Floats, step: float) -> float:
    """How far rounding to `step` may put a level off. Noise dithers that error away."""
    return max(0.0, step**2 / 4 - float(np.mean(np.diff(values) ** 2)) / 2)


def is_counter(values: Floats) -> bool:
    """A total or an hour meter leaves any range in time, so only its rate can be watched."""
    changes = np.diff(values)
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(max(rises, falls) >= 5 and min(rises, falls) <= max(rises, falls) / 100)
