"""How well per-sensor scores explain a drift.

Every function takes `scores`, (steps, sensors) in time order. `shifting` marks the sensors that
truly drift; there must be at least one of each kind.
"""

import numpy as np
from scipy import stats

from faultlore_edge.core.arrays import Bools, Floats

SIGNIFICANCE = 0.05


def sdc(scores: Floats) -> Floats:
    """Each sensor's drift coefficient: |Spearman's ρ| against time, or 0 if not significant.

    >>> sdc(np.array([[1, 7], [2, 7], [4, 7], [8, 7], [16, 7]])).round(6)
    array([1., 0.])
    """
    coefficients = np.zeros(scores.shape[1])
    for sensor in np.flatnonzero(np.ptp(scores, axis=0) > 0):
        rho, p = stats.spearmanr(np.arange(len(scores)), scores[:, sensor])
        coefficients[sensor] = abs(rho) if p <= SIGNIFICANCE else 0
    return coefficients


def g_sdc(scores: Floats, shifting: Bools) -> float:
    """1 when the shifting sensors' scores are monotonic and the others' have no trend."""
    _check(scores, shifting)
    drift = sdc(scores)
    return float(np.sqrt(drift[shifting].mean() * (1 - drift[~shifting]).mean()))


def g_sser(scores: Floats, shifting: Bools) -> float:
    """Geometric mean of sensitivity and specificity when each step's top k are called shifting.

    k is the true number. Sensors tied for the last places share them, so their order is moot.
    """
    _check(scores, shifting)
    k = shifting.sum()
    cut = np.sort(scores, axis=1)[:, [-k]]
    above, tied = scores > cut, scores == cut
    share = (k - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
    called = above + tied * share
    return float(np.sqrt(called[:, shifting].mean() * (1 - called[:, ~shifting].mean())))


def seqi(scores: Floats, shifting: Bools) -> float:
    """The sensor explanation quality index: the mean of G_SDC and G_SSER."""
    return (g_sdc(scores, shifting) + g_sser(scores, shifting)) / 2


def pearson(scores: Floats, shifting: Bools) -> float:
    """Correlation of the shifting sensors' mean score with the others'; 0 if either is flat."""
    _check(scores, shifting)
    means = np.array([scores[:, shifting].mean(axis=1), scores[:, ~shifting].mean(axis=1)])
    return float(np.corrcoef(means)[0, 1]) if np.ptp(means, axis=1).all() else 0.0


def _check(scores: Floats, shifting: Bools) -> None:
    if shifting.dtype != np.bool_ or shifting.shape != scores.shape[1:]:
        raise ValueError("shifting must hold one boolean for each column of scores")
    if shifting.all() or not shifting.any():
        raise ValueError("at least one sensor must be shifting, and at least one not")
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
