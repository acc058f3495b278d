"""How near a window's features are to each fault's, and to each confirmed false alarm's."""

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.prototypes import TINY, Prototypes
from faultlore_schemas.diagnosis import DiagnosisSettings

LONE = 50
"""With one fault and no health to set a scale, another lies this many times its scatter away."""
EXCUSE_RADIUS = 1.5
"""The mean squared distance from a confirmed stretch, in its own variances, that is excused."""
EXCUSE_SLACK = 0.03
"""The share of the usual scatter that is added to those variances."""


class Distances:
    """Squared distances from several means under one metric."""

    def __init__(self, means: Floats, metric: Floats) -> None:
        self._metric = metric
        self._pulls = 2 * metric @ means.T
        self._constants = (means * self._pulls.T).sum(axis=1) / 2

    def __call__(self, points: Floats) -> Floats:
        own = np.einsum("ij,ij->i", points @ self._metric, points)[:, None]
        distances: Floats = np.maximum(own + self._constants - points @ self._pulls, 1e-6)
        return distances


class Likeness:
    """Distances in units of the usual error of a guess.

    A window scatters about its episode's mean, and that about its fault's prototype. The metric
    discounts both kinds of variation.
    """

    def __init__(self, faults: Prototypes, memory: Memory, settings: DiagnosisSettings) -> None:
        compared = slice(settings.compared)
        scatter = memory.scatter()[compared, compared]
        spread = np.diag(scatter).clip(0)
        floor = settings.shrinkage * spread + 1e-6 * (spread + np.diag(faults.doubt)).mean()
        metric = np.linalg.inv(scatter + np.diag(floor) + settings.recurrence * faults.doubt)
        lone = LONE if len(memory.names) == 1 else 1
        metric /= (metric * (lone * scatter + faults.doubt)).sum()
        self.noise = max(float((metric * scatter).sum()), 0) + 1e-6
        """The usual distance of a window from its own fault's mean."""
        widths = memory.variances[:, compared] @ np.diag(metric)
        self.noises = widths * self.noise / (spread @ np.diag(metric) + TINY)
        """The same for each of the memory's names: some faults come and go, others hold steady."""
        self.from_faults = Distances(faults.means, metric)
        self.from_excuses = Distances(memory.excuses[:, 0, compared], metric)


class Excuses:
    """Recognises a stretch that was confirmed healthy, and little else: a fault on top shows."""

    def __init__(self, memory: Memory, columns: slice = slice(None)) -> None:
        self._columns = columns
        means, variances = memory.excuses[:, :, columns].transpose(1, 0, 2)
        usual = memory.counts @ memory.variances[:, columns] / max(memory.counts.sum(), 1)
        weights = 1 / (variances + EXCUSE_SLACK * (usual + usual.mean()) + TINY) / len(usual)
        self._weights = np.ascontiguousarray(np.hstack([weights, -2 * means * weights]).T)
        self._limits = EXCUSE_RADIUS - (means**2 * weights).sum(axis=1)

    def __call__(self, features: Floats) -> Bools:
        if not len(self._limits):
            return np.zeros(len(features), bool)
        x = features[:, self._columns]
        excused: Bools = (np.hstack([x * x, x]) @ self._weights < self._limits).any(axis=1)
        return excused
