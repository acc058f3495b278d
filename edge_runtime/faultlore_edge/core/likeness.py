"""How near a window's features are to each fault's, and to each confirmed false alarm's."""

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.prototypes import TINY, Prototypes
from faultlore_schemas.diagnosis import DiagnosisSettings

EXCUSE_RADIUS = 2.0
"""The mean squared distance from a confirmed stretch, in its own variances, that is excused."""
EXCUSE_SLACK = 0.03
"""The share of the usual scatter that is added to those variances."""


class Distances:
    """Squared distances from several means, each with its own diagonal covariance."""

    def __init__(self, means: Floats, variances: Floats) -> None:
        self._weights = np.ascontiguousarray(np.hstack([1 / variances, -2 * means / variances]).T)
        self._constants = (means**2 / variances).sum(axis=1)

    def __call__(self, points: Floats) -> Floats:
        terms = np.concatenate([points * points, points], axis=1)
        distances: Floats = terms @ self._weights + self._constants
        return distances


class Likeness:
    """Log likelihoods per dimension, under tails so heavy that only ratios of distances count.

    A window scatters about its episode's mean, and that about its fault's prototype: a little
    for a seen fault, widely for a guessed one. One change of basis makes both diagonal.
    """

    def __init__(
        self, faults: Prototypes, scatter: Floats, measured: int, settings: DiagnosisSettings
    ) -> None:
        guessed = np.arange(len(faults.means)) >= measured
        spread = np.diag(scatter).clip(0)
        floor = settings.shrinkage * spread + 1e-6 * (spread + np.diag(faults.doubt)).mean()
        seen = scatter + np.diag(floor) + settings.recurrence * faults.doubt
        whitening = np.linalg.inv(np.linalg.cholesky(seen))
        doubt, rotation = np.linalg.eigh(whitening @ faults.doubt @ whitening.T)
        wide = 1 + (1 - settings.recurrence) * doubt
        # Dividing by the volume's side stands in for the determinant of a likelihood.
        tight = np.full(len(wide), np.exp(np.log(wide).mean()))
        self._basis = whitening.T @ rotation
        usual = ((doubt + (self._basis * (scatter @ self._basis)).sum(axis=0)) / wide).sum()
        variances = np.where(guessed[:, None], wide, tight) * usual
        self._distances = Distances(faults.means @ self._basis, variances)
        self._floors = np.where(guessed, settings.guess_error, 0) + 1e-6

    def __call__(self, compared: Floats) -> Floats:
        distances = self._distances(compared @ self._basis)
        likeness: Floats = -np.log(np.maximum(distances, 0) + self._floors)
        return likeness


class Excuses:
    """Recognises a stretch that was confirmed healthy, and little else: a fault on top shows."""

    def __init__(self, memory: Memory, columns: slice = slice(None)) -> None:
        self._columns = columns
        self._distances = None
        if len(memory.excuses):
            means, variances = memory.excuses[:, :, columns].transpose(1, 0, 2)
            usual = np.diag(memory.scatter())[columns].clip(0)
            variances = variances + EXCUSE_SLACK * (usual + usual.mean()) + TINY
            self._distances = Distances(means, variances * len(usual))

    def __call__(self, features: Floats) -> Bools:
        if not self._distances:
            return np.zeros(len(features), bool)
        excused: Bools = self._distances(features[:, self._columns]).min(axis=1) < EXCUSE_RADIUS
        return excused
