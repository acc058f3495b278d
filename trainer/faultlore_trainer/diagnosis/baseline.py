"""What the sensors of a time series do in health."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_trainer.detection.record import is_counter, without_glitches
from faultlore_trainer.training_set import TrainingSet

MAX_ROWS, PIECE = 20_000, 1000
FOLDS = 4
RIDGE = 0.02
FLOOR = 3e-4
"""No variance counts as less than this share of its sensor's."""
WANDER, MOST_STRETCHES = 60.0, 8
"""The variance still to come, as a multiple of that between the quarters of one stretch."""
SLOW = 0.25
"""A sensor is slow from this share of variance between windows, and fully so from twice it."""
INDEPENDENT = 0.2
"""With less than this share of its variance to itself, a sensor follows the others."""
DAILY = 4.0
"""The same, as a multiple of a slow sensor's usual squared offset in episodes of faults."""


@dataclass(frozen=True)
class Baseline:
    centre: Floats
    gain: Floats
    """Standardises a sensor; 0 for a counter, which says nothing of the machine's state."""
    levels: Floats
    """(steps, sensors) the standardised record."""
    unshown: Floats
    """The variance of each sensor's slow wander, beyond what the record shows."""
    precision: Floats
    energy: Floats
    """Each residual's mean square on held-out time, which allows for slow wander."""
    variance: Floats
    """Its variance within a window."""
    roughness: Floats
    """The mean square of its change from step to step."""
    noise: Floats
    """The sensor's own mean absolute change from step to step."""

    @classmethod
    def fit(cls, data: TrainingSet, window: int) -> Self:
        pieces = spread_pieces(data.healthy or quietest(data))
        record, joined = gapless(pieces)
        centre, gain = record.mean(axis=0), gains(record, data)
        levels = (record - centre) * gain
        faults = fault_levels(data, centre, gain)
        unshown = unshown_variance(levels, len(data.healthy or data.episodes), faults, window)
        precision, residuals = precision_of(levels, unshown), held_out_residuals(levels, unshown)

        def mean_change(series: Floats, power: int) -> Floats:
            changes = np.abs(np.diff(series, axis=0)[joined]) ** power
            mean: Floats = changes.sum(axis=0) / max(len(changes), 1)
            return mean

        return cls(
            centre,
            gain,
            levels,
            unshown,
            precision,
            energy=(residuals**2).mean(axis=0) + unshown @ residual_weights(precision) ** 2 + FLOOR,
            variance=window_variance(residuals, window) + FLOOR,
            roughness=mean_change(residuals, 2) + FLOOR,
            noise=mean_change(levels, 1),
        )


def window_variance(series: Floats, window: int) -> Floats:
    blocks = np.array_split(series, max(len(series) * 4 // (3 * window), 1))
    variance: Floats = np.mean([block.var(axis=0) for block in blocks], axis=0)
    return variance


def fault_levels(data: TrainingSet, centre: Floats, gain: Floats) -> list[Floats]:
    """For each fault, the (episodes, sensors) standardised means."""
    means = defaultdict(list)
    for episode in data.episodes:
        shown = np.ma.masked_invalid((episode.frames[episode.onset :] - centre) * gain)
        means[episode.fault].append(shown.mean(axis=0).filled(0))
    return [np.array(rows) for rows in means.values()]


def unshown_variance(levels: Floats, stretches: int, faults: list[Floats], window: int) -> Floats:
    """How much farther each slow sensor may stray by itself than a short record shows.

    A temperature that is off in nearly every fault tells the day, not the fault.
    """
    none = np.zeros(levels.shape[1])
    residuals = held_out_residuals(levels, none)
    slow_share = 1 - (window_variance(residuals, window) + FLOOR) / (residuals.var(axis=0) + FLOOR)
    quarters = np.array_split(residuals, min(FOLDS, len(residuals)))
    drift = np.var([quarter.mean(axis=0) for quarter in quarters], axis=0)
    unshown = WANDER / min(stretches, MOST_STRETCHES) * drift
    if len(faults) > 1:
        offsets = [x @ residual_weights(precision_of(levels, unshown)) for x in faults]
        daily = np.quantile([(x**2).mean(axis=0) for x in offsets], 0.4, axis=0, method="lower")
        if repeats := [x.var(axis=0, ddof=1) for x in offsets if len(x) > 1]:
            daily = np.minimum(daily, 2 * np.median(repeats, axis=0))
        unshown = np.maximum(unshown, DAILY * daily)
    slow = np.clip((slow_share - SLOW) / SLOW, 0, 1)
    variance: Floats = unshown * slow * np.minimum(residuals.var(axis=0) / INDEPENDENT, 1)
    return variance


def residual_weights(precision: Floats) -> Floats:
    """Levels times these give each sensor less what the others predict of it."""
    weights: Floats = precision / np.diag(precision)
    return weights


def precision_of(levels: Floats, unshown: Floats) -> Floats:
    steps, sensors = levels.shape
    deviations = levels - levels.mean(axis=0)
    ridge = RIDGE + 0.1 * sensors / steps
    return np.linalg.inv(deviations.T @ deviations / steps + np.diag(ridge + unshown))


def held_out_residuals(levels: Floats, unshown: Floats) -> Floats:
    """The residuals, each by a fit to other stretches of time."""
    if len(levels) < 2 * FOLDS:
        return levels
    parts = []
    for rows in np.array_split(np.arange(len(levels)), FOLDS):
        others = np.delete(levels, rows, axis=0)
        weights = residual_weights(precision_of(others, unshown))
        parts.append((levels[rows] - others.mean(axis=0)) @ weights)
    return np.vstack(parts)


def gains(record: Floats, data: TrainingSet) -> Floats:
    spread = record.std(axis=0)
    for sensor in np.flatnonzero(spread <= 1e-9 * np.abs(record[0])):
        # Constant in health: its unit is the most that any fault moves it.
        moved = (np.abs(e.frames[:, sensor] - record[0, sensor]) for e in data.episodes)
        most = max((np.nanmax(distances, initial=0) for distances in moved), default=0)
        spread[sensor] = max(most, 0.01 * abs(record[0, sensor])) or 1
    # A short record's temperature may only rise too, but not all through the faults as well.
    runs = spread_pieces([*data.healthy, *(episode.frames for episode in data.episodes)])
    travelled = np.nancumsum(np.vstack([np.diff(run, axis=0) for run in runs]), axis=0)
    return np.where([is_counter(column) for column in travelled.T], 0, 1 / spread)


def quietest(data: TrainingSet) -> list[Floats]:
    """What stands in for health where none was recorded: the calmest episodes, at one level."""
    episodes = [gapless(spread_pieces([e.frames[e.onset :]]))[0] for e in data.episodes]
    level = np.median([episode.mean(axis=0) for episode in episodes], axis=0)
    episodes.sort(key=lambda episode: np.log(episode.var(axis=0) + 1e-12).mean())
    return [x - x.mean(axis=0) + level for x in episodes[: -(-len(episodes) // 3)]]


def spread_pieces(stretches: list[Floats], rows: int = MAX_ROWS) -> list[Floats]:
    """About `rows` steps at most, in unbroken pieces from all over the stretches."""
    pieces = [x[at : at + PIECE] for x in stretches for at in range(0, len(x), PIECE)]
    return pieces[:: -(-sum(map(len, pieces)) // rows)]


def gapless(pieces: list[Floats]) -> tuple[Floats, Bools]:
    """The fuller rows as one record without NaN or glitches, and which rows follow the last."""
    record = np.column_stack([without_glitches(column) for column in np.vstack(pieces).T])
    steps = np.arange(len(record))
    missing = ~np.isfinite(record)
    for sensor in np.flatnonzero(missing.any(axis=0)):
        known = np.flatnonzero(~missing[:, sensor])
        record[:, sensor] = np.interp(steps, known, record[known, sensor]) if len(known) else 0
    kept = missing.sum(axis=1) <= np.median(missing.sum(axis=1))
    piece = np.repeat(np.arange(len(pieces)), [len(x) for x in pieces])
    return record[kept], np.diff(piece[kept]) == 0
