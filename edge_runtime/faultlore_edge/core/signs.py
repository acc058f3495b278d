"""How well a window bears out an expert's `signs`. This needs no fault data.

Symptoms are the sensors' levels and noise, whitened by how they vary together in health. So
"flow falls" means lower than the sensors that the row leaves out would suggest: a lighter load
does not pass for it.
"""

from collections.abc import Sequence

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_schemas.sheet import Behaviour, Description

SYMPTOM_NOISE = 0.02
"""One healthy standard deviation, in symptoms whose length is squashed to below 1."""
NOTICEABLE = 0.1
"""A sign counts in full once it is this share of all that is abnormal."""
DIRECTIONS: dict[Behaviour, tuple[int, int]] = {
    "rises": (0, 1),
    "falls": (0, -1),
    "noisy": (1, 1),
    "sticks": (1, -1),
}


def directions(row: Description, responses: Floats, layout: Layout) -> Floats:
    """(signs, symptoms): where each sign points, leaving out sensors that the extractor lacks."""
    found = []
    for sign in row.signs:
        kind, sense = DIRECTIONS[sign.behaviour]
        sensor = layout.position(sign.sensor)
        if sensor is not None and sensor < responses.shape[1] and responses[kind, sensor].any():
            found.append(sense * responses[kind, sensor] / np.linalg.norm(responses[kind, sensor]))
    return np.array(found).reshape(len(found), responses.shape[2])


class Signs:
    """The fit, from 0 to 1, of each of several descriptions, given their `directions`."""

    def __init__(self, described: Sequence[Floats]) -> None:
        self._counts = np.array([len(signs) for signs in described])
        self._starts = self._counts.cumsum() - self._counts
        self._pointing = np.vstack(described).T
        self._solving = np.hstack([np.linalg.pinv(signs, 1e-6) for signs in described])
        self._errors = np.linalg.norm(self._solving, axis=0)

    def fit(self, symptoms: Floats) -> Floats:
        """(steps, descriptions): are all the signs there, and do they explain what is abnormal?"""
        size = np.sqrt(np.einsum("ij,ij->i", symptoms, symptoms))[:, None]
        amounts = symptoms @ self._solving
        shown = (amounts / self._errors / (SYMPTOM_NOISE + NOTICEABLE * size)).clip(-1, 1)
        present = np.add.reduceat(shown, self._starts, axis=1).clip(0) / self._counts
        energy = np.add.reduceat(amounts * (symptoms @ self._pointing), self._starts, axis=1)
        fit: Floats = present**2 * energy / (size**2 + SYMPTOM_NOISE**2)
        return fit
