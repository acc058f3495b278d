"""What the sensors of a time series do in health."""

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


@dataclass(frozen=True)
class Baseline:
    centre: Floats
    gain: Floats
    """Standardises a sensor; 0 for a counter, which says nothing of the machine's state."""
    levels: Floats
    """(steps, sensors) the standardised record."""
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
        residuals = held_out_residuals(levels)
        blocks = np.array_split(residuals, max(len(levels) * 4 // (3 * window), 1))

        def mean_change(series: Floats, power: int) -> Floats:
            changes = np.abs(np.diff(series, axis=0)[joined]) ** power
            mean: Floats = changes.sum(axis=0) / max(len(changes), 1)
            return mean

        return cls(
            centre,
            gain,
            levels,
            precision_of(levels),
            energy=(residuals**2).mean(axis=0) + FLOOR,
            variance=np.mean([block.var(axis=0) for block in blocks], axis=0) + FLOOR,
            roughness=mean_change(residuals, 2) + FLOOR,
            noise=mean_change(levels, 1),
        )


def precision_of(levels: Floats) -> Floats:
    steps, sensors = levels.shape
    deviations = levels - levels.mean(axis=0)
    ridge = RIDGE + 0.1 * sensors / steps
    return np.linalg.inv(deviations.T @ deviations / steps + ridge * np.eye(sensors))


def held_out_residuals(levels: Floats) -> Floats:
    """Each sensor less what the others predict of it, by a fit to other stretches of time."""
    if len(levels) < 2 * FOLDS:
        return levels
    parts = []
    for rows in np.array_split(np.arange(len(levels)), FOLDS):
        others = np.delete(levels, rows, axis=0)
        precision = precision_of(others)
        parts.append((levels[rows] - others.mean(axis=0)) @ (precision / np.diag(precision)))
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
