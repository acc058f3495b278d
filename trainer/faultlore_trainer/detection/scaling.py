"""One sensor's healthy features, and the units in which its autoencoder sees them."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
import torch

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.autoencoders import windows
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.detection.features import SCALAR_SUMMARIES, Motion, features
from faultlore_trainer.detection.record import (
    is_counter,
    resolution,
    rounding_variance,
    without_glitches,
)
from faultlore_trainer.detection.wander import LEVEL_STRIDE, unseen_variance

SUMMARY_SHARE = 1 / 8
"""Each summary weighs this much of the whole shape."""
LEAST_SHIFT = 0.3
"""However steady a level was, it may move by this share of the noise on it."""
SHAPE_POOLING = 0.1
"""No part of a cycle is held to less than this share of the cycle's mean variance."""
BAND_POOLING = 0.05
SHAPE_TAIL = 3.0
BLOCK = 4096


@dataclass(frozen=True)
class Scaling:
    """The autoencoder reads `(features - centre) * gain`."""

    motion: Floats
    centre: Floats
    gain: Floats
    unseen: Floats
    """In those units, the variance that the record did not show but health may."""
    summaries: int
    least: float
    """The NLL of the smallest change that the sensor can show."""

    def scaled(self, inputs: Floats) -> Floats:
        return (feature_values(inputs, self.motion) - self.centre) * self.gain

    def allowance(self, deviations: float) -> float:
        """The NLL that unseen variation may add, one summary being this far out in its tail."""
        shape, summaries = np.split(self.unseen, [-self.summaries])
        return float(SHAPE_TAIL * shape.sum() + deviations**2 * summaries.max()) / 2


def feature_values(inputs: Floats, motion: Floats) -> Floats:
    return features(torch.tensor(inputs), torch.tensor(motion)).numpy()


def healthy_inputs(frames: Floats, window: int) -> Floats:
    """What a sensor's model would be given along its frames: (usable steps, inputs)."""
    if window > 1:
        frames = windows(without_glitches(frames[:, 0])[None], window)[0]
    return frames[~np.isnan(frames).any(axis=1)]


def in_blocks(inputs: Floats) -> Iterator[Floats]:
    return (inputs[start : start + BLOCK] for start in range(0, len(inputs), BLOCK))


def fit_scaling(inputs: Floats, sensor: Sensor, window: int) -> Scaling:
    if sensor.transform == "bands":
        return _band_scaling(inputs)
    return _scalar_scaling(inputs) if window > 1 else _cycle_scaling(inputs)


def _band_scaling(inputs: Floats) -> Scaling:
    """Decibels mean the same on any machine, so a fixed tolerance stands for what was not seen."""
    motion = np.empty(0)
    values = feature_values(inputs, motion)
    seen = values.var(axis=0)
    gain = (seen + BAND_POOLING * max(seen[:-1].mean(), 1e-4)) ** -0.5
    gain[-1] *= np.sqrt(SUMMARY_SHARE * inputs.shape[1])
    return Scaling(motion, values.mean(axis=0), gain, np.zeros(len(gain)), summaries=1, least=0.01)


def _scalar_scaling(inputs: Floats) -> Scaling:
    window, values = inputs.shape[1], inputs[:, -1]
    step, changes = resolution(values), values - inputs[:, -2]
    counter = is_counter(values)
    drift = float(np.median(changes)) if counter else 0.0
    sizes = np.abs(changes - drift)
    usual = np.sqrt(np.mean(np.minimum(sizes, 2 * np.quantile(sizes, 0.95)) ** 2) + step**2 / 4)
    tick = (step / usual) ** 2 / 4
    motion = np.array(astuple(Motion(drift, usual, 0.001 + tick)))
    summaries = feature_values(inputs, motion)[:, -SCALAR_SUMMARIES:]
    unseen = np.array(
        [
            unseen_variance(values, LEVEL_STRIDE, step),
            unseen_variance(summaries[:, 1], window, 2 * np.sqrt(tick)),
            unseen_variance(summaries[:, 2], window, 1.0),
        ]
    )
    floors = [(LEAST_SHIFT * usual) ** 2 / 2 + rounding_variance(values, step), 1.0, 0.05 + tick]
    seen = summaries.var(axis=0) + floors
    unseen += floors
    weights = np.sqrt(SUMMARY_SHARE * (window - 1) / np.sqrt(seen * (seen + unseen - floors)))
    if counter:
        weights[0] = 0
    return Scaling(
        motion,
        centre=np.append(np.zeros(window - 1), summaries.mean(axis=0)),
        gain=np.append(np.ones(window - 1), weights),
        unseen=np.append(np.full(window - 1, tick), unseen * weights**2),
        summaries=SCALAR_SUMMARIES,
        least=tick * window / 8,
    )


def _cycle_scaling(inputs: Floats) -> Scaling:
    motion, width = np.empty(0), inputs.shape[1]
    values = feature_values(inputs, motion)
    step = resolution(inputs[:: len(inputs) // BLOCK + 1])
    seen = values.var(axis=0)
    unseen = np.array([unseen_variance(column, 1, step) for column in values.T]) + step**2 / 9
    unseen[:-1] += np.maximum(SHAPE_POOLING * seen[:-1].mean() - seen[:-1], 0)
    unseen[-1] += LEAST_SHIFT**2 * seen[:-1].mean()
    gain = (seen + unseen) ** -0.5
    gain[-1] *= np.sqrt(max(1, SUMMARY_SHARE * width))
    if width == 1:
        gain *= [0, not is_counter(inputs[:, 0])]
    least = float(step**2 / 24 * gain @ gain)
    return Scaling(motion, values.mean(axis=0), gain, unseen * gain**2, summaries=1, least=least)
