"""Fitting the relations between sensors, and their limits."""

from collections.abc import Collection

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.relations import Relations
from faultlore_edge.core.smoothing import Average
from faultlore_trainer.detection import limits
from faultlore_trainer.detection.record import (
    MEMBERS,
    MIN_STEPS,
    folds,
    is_counter,
    resolution,
    without_glitches,
)
from faultlore_trainer.detection.scaling import LEAST_SHIFT
from faultlore_trainer.detection.wander import trend, unseen_variance

RIDGES = np.geomspace(1e-5, 10, 13)
MIN_PRESENCE = 0.5
"""A sensor heard for less of the record than this takes no part."""


def fit_relations(levels: Floats, slack: Floats, newest: float, rate: float) -> Relations:
    """`levels` is (steps, sensors); each sensor may move by its `slack` whatever the record says."""
    count = levels.shape[1]
    centre, gain, floor = np.zeros(count), np.full(count, np.nan), np.zeros(count)
    deviations, swings = np.zeros(levels.shape), np.zeros(levels.shape)
    absent = np.ones(levels.shape, np.bool_)
    for sensor, column in enumerate(levels.T):
        present = ~np.isnan(series := without_glitches(column))
        values = series[present]
        if len(values) < max(MIN_STEPS, MIN_PRESENCE * len(series)) or is_counter(values):
            continue
        step = resolution(values)
        centre[sensor], gain[sensor] = values.mean(), (values.var() + step**2 / 9) ** -0.5
        floor[sensor] = (step**2 / 9 + slack[sensor] ** 2) * gain[sensor] ** 2
        deviations[present, sensor] = scaled = (values - centre[sensor]) * gain[sensor]
        swings[present, sensor] = trend(scaled, step * gain[sensor])
        absent[:, sensor] = ~present
    absent[:, np.isnan(gain)] = False
    floor[np.isnan(gain)] = 1
    deviations = _imputed(deviations, absent, floor)
    steady = deviations - swings

    # The first pass finds the sensors that wander by themselves; the second trusts them less.
    precision, residuals = _held_out(steady, deviations, floor)
    own_wander = _unseen(residuals) / precision.diagonal() ** 2
    precision, residuals = _held_out(steady, deviations, floor + own_wander)

    least = LEAST_SHIFT**2 * residuals.var(axis=0) + floor @ precision**2
    unseen = _unseen(residuals) + least
    offsets, energies = np.empty(count), np.empty(count)
    for sensor, column in enumerate(residuals.T):
        heard = column[~absent[:, sensor]]
        offsets[sensor] = limits.offset_limit(heard, newest, rate, unseen[sensor])
        allowance = limits.normal_quantile(rate) ** 2 * unseen[sensor]
        energies[sensor] = limits.energy_limit(heard**2, newest, rate) + allowance
    averages = Average(newest, np.zeros(count)).follow(residuals)
    slow = averages.T @ averages / len(averages) + np.diag(unseen)
    return Relations(centre, gain, precision, slow, offsets, energies)


def _unseen(residuals: Floats) -> Floats:
    return np.array([unseen_variance(column) for column in residuals.T])


def _imputed(deviations: Floats, absent: Floats, floor: Floats) -> Floats:
    """Gaps filled with what the other sensors suggest, so that they do not loosen the relations."""
    if not absent.any():
        return deviations
    for _ in range(10):
        covariance = deviations.T @ deviations / len(deviations)
        precision = np.linalg.inv(covariance + np.diag(floor + 1e-4))
        correction = deviations @ precision / precision.diagonal()
        deviations = deviations - absent * correction / np.maximum(absent.sum(1, keepdims=True), 1)
    return deviations


def _held_out(steady: Floats, deviations: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The precision of `steady`, and the residuals of each block under the other blocks' own.

    The ridge is the one under which the held-out blocks are likeliest.
    """
    fold = folds(len(steady))
    scatters = np.array([steady[fold == k].T @ steady[fold == k] for k in range(MEMBERS)])
    sizes, total = np.bincount(fold, minlength=MEMBERS), scatters.sum(axis=0)
    misfit, bases = np.zeros(len(RIDGES)), []
    for scatter, size in zip(scatters, sizes, strict=True):
        spectrum, axes = np.linalg.eigh((total - scatter) / (len(steady) - size) + np.diag(noise))
        variances = np.maximum(spectrum, 0) + RIDGES[:, None]
        energies = (axes * (scatter @ axes)).sum(axis=0)
        misfit += (energies / variances + size * np.log(variances)).sum(axis=1)
        bases.append((variances, axes))
    best = misfit.argmin()
    precision = np.linalg.inv(total / len(steady) + np.diag(noise + RIDGES[best]))
    residuals = np.empty(deviations.shape)
    for k, (variances, axes) in enumerate(bases):
        trial = axes / variances[best] @ axes.T
        errors = (deviations[fold == k] - deviations[fold != k].mean(axis=0)) @ trial
        residuals[fold == k] = errors * (precision.diagonal() / trial.diagonal())
    return precision, residuals


def without_sensors(base: Relations, count: int, sensors: Collection[int]) -> Relations:
    """`base` for a layout of `count` sensors in which these were added or replaced."""
    added = count - len(base.gain)
    gain = np.pad(base.gain, (0, added))
    gain[list(sensors)] = np.nan
    spare = np.diag(np.arange(count) >= len(base.gain))
    return Relations(
        np.pad(base.centre, (0, added)),
        gain,
        *(np.pad(matrix, (0, added)) + spare for matrix in (base.precision, base.slow)),
        *(np.pad(x, (0, added), constant_values=1) for x in (base.offset_limit, base.energy_limit)),
    )
