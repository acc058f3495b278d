"""Fitting the relations between sensors, and their limits."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.relations import Relations
from faultlore_trainer.detection.limits import Limits
from faultlore_trainer.detection.record import (
    MEMBERS,
    MIN_STEPS,
    folds,
    is_counter,
    resolution,
    rounding_variance,
    without_glitches,
)
from faultlore_trainer.detection.wander import LEAST_SHIFT, LEVEL_STRIDE, Blocks

RIDGES = np.geomspace(1e-5, 10, 13)
MIN_PRESENCE = 0.5
"""A sensor heard for less of the record than this takes no part."""
ALONE = 0.5
"""A sensor moves alone if the others leave more than this share of its swings unexplained."""
PLAY = 0.015
"""No relation is trusted more finely than this share of how far each sensor may range."""
CYCLE_SHIFT = 1.0
"""LEAST_SHIFT for a cycle's level: a mean of many samples, whose noise is that much smaller."""
MODE_SHARE = 0.2
"""The plant changes its operating mode where more than this share of the sensors jump."""


class Column(NamedTuple):
    """One sensor's healthy levels. All but `centre` and `gain` are in standard deviations."""

    centre: float
    gain: float
    deviations: Floats
    bridged: Floats
    """The same with straight lines across gaps."""
    jumps: Bools
    floor: float
    """The variance that rounding and tolerance allow."""
    unseen: float


def fit_relations(
    levels: Floats, stretch: Ints, tolerances: Floats, limits: Limits, *, cyclic: bool
) -> Relations:
    """`levels` is (steps, sensors). A sensor may move by its tolerance whatever the record says."""
    blocks = Blocks(stretch, LEVEL_STRIDE)
    slack = tolerances / limits.deviations
    columns = [_column(*sensor, blocks) for sensor in zip(levels.T, slack, strict=True)]
    centre, gain, deviations, bridged, jumps, floor, unseen = (
        np.array(part).T for part in zip(*columns, strict=True)
    )
    absent = np.isnan(deviations)
    deviations = _imputed(np.nan_to_num(deviations), absent, floor)
    modes = jumps.sum(axis=1) > MODE_SHARE * np.isfinite(gain).sum()
    trends = np.column_stack([blocks.trend(column, modes) for column in bridged.T])
    # Unrelated sensors that both drift look related, until they part. So a sensor that shares
    # nothing but its trend with the others counts as noisy by all that it may yet wander.
    noise = floor + unseen * _moves_alone(deviations - trends, floor, limits)
    precision, residuals = _held_out(deviations, noise)

    wander = np.array([blocks.unseen_variance(column, modes) for column in residuals.T])
    unseen = np.maximum(wander, noise @ precision**2) + PLAY**2 * (1 + unseen) @ precision**2
    unseen += (CYCLE_SHIFT if cyclic else LEAST_SHIFT) ** 2 * residuals.var(axis=0)
    averages = limits.smoothed(residuals)
    offsets, energies = np.empty(len(gain)), limits.deviations**2 * unseen
    for sensor, heard in enumerate(~absent.T):
        offsets[sensor] = limits.offset(averages[heard, sensor], unseen[sensor])
        energies[sensor] += limits.energy(residuals[heard, sensor] ** 2)
    slow = averages.T @ averages / len(averages) + np.diag(unseen)
    return Relations(centre, gain, precision, slow, offsets, energies)


def _column(levels: Floats, slack: float, blocks: Blocks) -> Column:
    series = without_glitches(levels)
    present = np.flatnonzero(~np.isnan(series))
    values = series[present]
    if len(values) < max(MIN_STEPS, MIN_PRESENCE * len(series)) or is_counter(values):
        flat = np.zeros(len(series))
        return Column(0.0, np.nan, flat, flat, blocks.jumps(flat, 0), floor=1.0, unseen=0.0)
    step = resolution(values)
    floor = rounding_variance(values, step) + slack**2
    gain = (values.var() + floor) ** -0.5
    deviations = (series - values.mean()) * gain
    bridged = np.interp(np.arange(len(series)), present, deviations[present])
    jumps = blocks.jumps(bridged, step * gain)
    unseen = blocks.unseen_variance(bridged, jumps)
    return Column(values.mean(), gain, deviations, bridged, jumps, floor * gain**2, unseen)


def _moves_alone(swings: Floats, floor: Floats, limits: Limits) -> Bools:
    precision, residuals = _held_out(swings, floor)
    unexplained, whole = (
        limits.smoothed(series).var(axis=0) for series in (residuals / precision.diagonal(), swings)
    )
    return np.asarray(unexplained > ALONE * whole)


def _imputed(deviations: Floats, absent: Bools, floor: Floats) -> Floats:
    """Gaps filled with what the other sensors suggest, so that they do not loosen the relations."""
    if not absent.any():
        return deviations
    for _ in range(10):
        covariance = deviations.T @ deviations / len(deviations)
        precision = np.linalg.inv(covariance + np.diag(floor + 1e-4))
        correction = deviations @ precision / precision.diagonal()
        deviations = deviations - absent * correction / np.maximum(absent.sum(1, keepdims=True), 1)
    return deviations


def _held_out(deviations: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The precision, and the residuals of each block under the other blocks' own.

    The ridge is the one under which the held-out blocks are likeliest.
    """
    fold = folds(len(deviations))
    scatters = np.array([deviations[fold == k].T @ deviations[fold == k] for k in range(MEMBERS)])
    sizes, total = np.bincount(fold, minlength=MEMBERS), scatters.sum(axis=0)
    misfit, bases = np.zeros(len(RIDGES)), []
    for scatter, size in zip(scatters, sizes, strict=True):
        spectrum, axes = np.linalg.eigh(
            (total - scatter) / (len(deviations) - size) + np.diag(noise)
        )
        variances = np.maximum(spectrum, 0) + RIDGES[:, None]
        energies = (axes * (scatter @ axes)).sum(axis=0)
        misfit += (energies / variances + size * np.log(variances)).sum(axis=1)
        bases.append((variances, axes))
    best = misfit.argmin()
    precision = np.linalg.inv(total / len(deviations) + np.diag(noise + RIDGES[best]))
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
