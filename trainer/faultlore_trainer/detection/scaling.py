"""The units in which a sensor's autoencoder sees its features."""

from dataclasses import astuple, dataclass

import numpy as np
import torch

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.detection.features import Motion, features
from faultlore_trainer.detection.record import Record, is_counter, resolution, rounding_variance
from faultlore_trainer.detection.wander import LEAST_SHIFT, LEVEL_STRIDE, unseen_variance

SHAPE_SHARE, LEVEL_SHARE = 1 / 8, 1 / 3
"""How much of a whole window its slope or roughness weighs, and how much its level does."""
CYCLE_LEVEL_SHARE = 1 / 8
STILLNESS = 0.001
LEAST_SLOPE, LEAST_ROUGHNESS = 2.0, 0.05
"""Variances allowed whatever the record shows. A change of mode alone gives such a slope."""
CYCLE_POOLING, BAND_POOLING = 0.1, 0.05
"""No part of a cycle is held to less than this share of the cycle's mean variance."""
FLATTEST = 0.25
"""The share of the tolerance that is left to the shape of a flat spectrum. One whose middle half
spans a factor of e has all of it."""
RESOLUTION_CYCLES = 256
NO_MOTION = np.empty(0)


@dataclass(frozen=True)
class Scaling:
    """The autoencoder reads `(features - centre) * gain`."""

    motion: Floats
    centre: Floats
    gain: Floats
    unseen: Floats
    """For each scaled feature, the variance that the record did not show but health may."""
    least_nll: float
    """That of the smallest change which the sensor can show."""
    slack: Floats
    """How far each scaled feature may be off for each unit of the sensor's tolerance."""

    def scaled(self, inputs: Floats) -> Floats:
        return (_features(inputs, self.motion) - self.centre) * self.gain


def fit_scaling(inputs: Record, sensor: Sensor, window: int) -> Scaling:
    """`inputs` are the sensor's healthy windows or frames in time order, without NaN."""
    if sensor.transform == "bands":
        return _band_scaling(inputs.values)
    return _scalar_scaling(*inputs) if window > 1 else _cycle_scaling(*inputs)


def _features(inputs: Floats, motion: Floats) -> Floats:
    return features(torch.tensor(inputs), torch.tensor(motion)).numpy()


def _scalar_scaling(windows: Floats, stretch: Ints) -> Scaling:
    window, values = windows.shape[1], windows[:, -1]
    step, changes, counter = resolution(values), values - windows[:, -2], is_counter(values)
    drift = float(np.median(changes)) if counter else 0.0
    sizes = np.abs(changes - drift)
    usual = np.sqrt(np.mean(np.minimum(sizes, 2 * np.quantile(sizes, 0.95)) ** 2) + step**2 / 4)
    flicker = (step / usual) ** 2 / 4
    motion = np.array(astuple(Motion(drift, usual, STILLNESS + flicker)))

    summaries = _features(windows, motion)[:, window - 1 :]
    slope, roughness, _ = summaries.T
    wander = [
        unseen_variance(slope, stretch, window, step / usual),
        unseen_variance(roughness, stretch, window, 1.0),
        unseen_variance(values, stretch, LEVEL_STRIDE, step),
    ]
    least_level = (LEAST_SHIFT * usual) ** 2 / 2 + rounding_variance(values, step)
    least = np.array([LEAST_SLOPE, LEAST_ROUGHNESS + flicker, least_level])
    seen = summaries.var(axis=0) + least
    # Midway between the spread seen and the spread allowed: a healthy wanderer scores modestly,
    # and a sensor that is far out still ranks first before it reaches its limit.
    weights = (window - 1) * np.array([SHAPE_SHARE, SHAPE_SHARE, LEVEL_SHARE])
    gain = np.sqrt(weights / np.sqrt(seen * (seen + wander)))
    gain[-1] *= not counter
    return Scaling(
        motion,
        centre=np.append(np.zeros(window - 1), summaries.mean(axis=0)),
        gain=np.append(np.ones(window - 1), gain),
        unseen=np.append(np.full(window - 1, flicker), (least + wander) * gain**2),
        least_nll=flicker * window / 8,
        slack=np.zeros(window + 2),
    )


def _cycle_scaling(cycles: Floats, stretch: Ints) -> Scaling:
    values, width = _features(cycles, NO_MOTION), cycles.shape[1]
    step = resolution(cycles[:: len(cycles) // RESOLUTION_CYCLES + 1])
    seen = values.var(axis=0)
    unseen = np.array([unseen_variance(x, stretch, 1, step) for x in values.T]) + step**2 / 4
    unseen[:-1] += np.maximum(CYCLE_POOLING * seen[:-1].mean() - seen[:-1], 0)
    unseen[-1] += LEAST_SHIFT**2 * (seen[:-1].mean() if width > 1 else seen[-1])
    gain = (seen + unseen) ** -0.5
    gain[-1] *= np.sqrt(max(1, CYCLE_LEVEL_SHARE * width))
    if width == 1:
        gain *= [0, not is_counter(cycles[:, 0])]
    least_nll = float(step**2 / 24 * gain @ gain)
    return Scaling(NO_MOTION, values.mean(axis=0), gain, unseen * gain**2, least_nll, 0 * gain)


def _band_scaling(bands: Floats) -> Scaling:
    """Decibels mean the same on any machine, so a fixed tolerance stands for what was not seen.

    Carrying a bearing's run-in forward as wander would excuse its whole life. Another load or
    speed may change any spectrum's level, but reshapes it only as far as it has a shape.
    """
    values = _features(bands, NO_MOTION)
    seen = values.var(axis=0)
    gain = (seen + BAND_POOLING * max(seen[:-1].mean(), 1e-4)) ** -0.5
    centre = values.mean(axis=0)
    relief = np.clip(np.ptp(np.quantile(centre[:-1], [0.25, 0.75])), FLATTEST, 1)
    slack = gain * np.append(np.full(len(gain) - 1, relief), 1)
    return Scaling(NO_MOTION, centre, gain, np.zeros(len(gain)), least_nll=0.0, slack=slack)
