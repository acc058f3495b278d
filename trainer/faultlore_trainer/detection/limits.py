"""Limits for smoothed evidence, from its values on held-out healthy time."""

import numpy as np
from scipy import special

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.smoothing import Average

HEADROOM = 1.2
"""Over what the held-out record itself reached."""
MIN_FREEDOM = 4.0


def smoothed(values: Floats, newest: float) -> Floats:
    """The gateway's moving average of one series, begun at the series' mean."""
    return Average(newest, values.mean(keepdims=True)).follow(values[:, None])[:, 0]


def independent_steps(series: Floats) -> float:
    """How many independent values would give as good a variance as this autocorrelated series."""
    centred = series - series.mean()
    if not centred.any():
        return float(len(series))
    power = np.abs(np.fft.rfft(centred, 2 * len(series))) ** 2
    covariance = np.fft.irfft(power)[: len(series)]
    correlation = covariance[1 : np.argmax(covariance <= 0)] / covariance[0]
    return max(MIN_FREEDOM, len(series) / (1 + 2 * float(correlation @ correlation)))


def normal_quantile(rate: float) -> float:
    """The deviation that a normal value exceeds, on either side, at this rate."""
    return -float(special.ndtri(rate / 2))


def reached(averages: Floats, rate: float) -> float:
    return HEADROOM * float(np.quantile(averages, 1 - rate))


def energy_limit(energies: Floats, newest: float, rate: float) -> float:
    """What the moving average of non-negative `energies` exceeds at `rate`.

    The average is taken as a scaled chi-square whose scale is itself an estimate, which makes an
    F distribution. A record with heavier tails than that speaks for itself.
    """
    averages, mean = smoothed(energies, newest), float(energies.mean())
    if not (variance := averages.var()):
        return HEADROOM * mean
    freedom = max(1.0, 2 * mean**2 / variance)
    in_record = max(MIN_FREEDOM, freedom) * independent_steps(averages)
    return max(mean * float(special.fdtri(freedom, in_record, 1 - rate)), reached(averages, rate))


def offset_limit(residuals: Floats, newest: float, rate: float, unseen: float) -> float:
    """The same for the size of a signed average, with `unseen` variance still to come."""
    averages = smoothed(residuals, newest)
    modelled = normal_quantile(rate) * np.sqrt(np.mean(averages**2) + unseen)
    return max(float(modelled), reached(np.abs(averages), rate))
