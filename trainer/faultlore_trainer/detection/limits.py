"""Limits for smoothed evidence, from its values on held-out healthy time."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.smoothing import Average

HEADROOM = 1.2
"""Over what the held-out record itself reached."""
MIN_FREEDOM = 4.0


def independent_steps(series: Floats) -> float:
    """How many independent values would give as good a variance as this autocorrelated series."""
    power = np.abs(fft.rfft(series - series.mean(), 2 * fft.next_fast_len(len(series)))) ** 2
    covariance = fft.irfft(power)[: len(series)]
    correlation = covariance[1 : np.argmax(covariance <= 0)] / covariance[0]
    return max(MIN_FREEDOM, len(series) / (1 + 2 * float(correlation @ correlation)))


@dataclass(frozen=True)
class Limits:
    rate: float
    """The share of healthy time that may lie beyond any one limit."""
    newest: float
    """The weight of the newest step in the gateway's moving average of evidence."""

    @property
    def deviations(self) -> float:
        """What a normal value exceeds, on either side, at this rate."""
        return -float(special.ndtri(self.rate / 2))

    def smoothed(self, values: Floats) -> Floats:
        """The gateway's moving average of each column, begun at the column's mean."""
        return Average(self.newest, values.mean(axis=0)).follow(values)

    def energy(self, energies: Floats) -> float:
        """The limit for the moving average of non-negative values.

        The average is taken as a scaled chi-square whose scale is itself an estimate, which makes
        an F distribution. A record with heavier tails than that speaks for itself.
        """
        averages, mean = self.smoothed(energies[:, None])[:, 0], float(energies.mean())
        if not (variance := averages.var()):
            return HEADROOM * mean
        freedom = max(1.0, 2 * mean**2 / variance)
        in_record = max(MIN_FREEDOM, freedom) * independent_steps(averages)
        modelled = mean * float(special.fdtri(freedom, in_record, 1 - self.rate))
        return max(modelled, self._reached(averages))

    def offset(self, values: Floats, unseen: float) -> float:
        """The limit for the size of signed values, with `unseen` variance still to come."""
        modelled = self.deviations * float(np.sqrt(np.mean(values**2) + unseen))
        return max(modelled, self._reached(np.abs(values)))

    def _reached(self, values: Floats) -> float:
        return HEADROOM * float(np.quantile(values, 1 - self.rate))
