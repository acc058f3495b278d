"""BDMAFF's generator at work: features for a fault, from its description alone."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.graph import Graph
from faultlore_schemas.bdmaff import NOISE_WIDTH, BdmaffSettings

SAMPLES = 64


class Imagination:
    def __init__(self, generator: bytes, settings: BdmaffSettings, samples: int = SAMPLES) -> None:
        self._generator = Graph(generator)
        self._settings = settings
        # Every fault gets the same noise, so its features hang on neither its name nor the others.
        # RandomState's stream is frozen, so gateways agree whatever their numpy version.
        noise = np.random.RandomState(settings.seed).standard_normal((samples, NOISE_WIDTH))
        self._noise = noise.astype(np.float32)

    def features(self, condition: Floats) -> Floats:
        """G(n, z), with the extractor's constant column."""
        conditions = np.tile(condition.astype(np.float32), (len(self._noise), 1))
        return self._generator(self._noise, conditions)[0]

    def conditions(self, descriptions: Descriptions) -> dict[str, Floats]:
        """Each fault of today's sheet, in the columns that the generator was trained on.

        A column that has since been removed keeps its values of then.
        """
        settings = self._settings
        rows = np.array([settings.rows.get(name, settings.usual) for name in descriptions.names])
        for trained, current in column_matches(settings, descriptions).items():
            rows[:, trained] = descriptions.A[:, current]
        return dict(zip(descriptions.names, rows, strict=True))


def column_matches(settings: BdmaffSettings, descriptions: Descriptions) -> dict[int, int]:
    """Where each of the generator's columns is now: under its name, or renamed but unchanged."""
    unclaimed = {name: position for position, name in enumerate(descriptions.columns)}
    matches = {
        i: unclaimed.pop(name) for i, name in enumerate(settings.columns) if name in unclaimed
    }
    if shared := [name for name in descriptions.names if name in settings.rows]:
        then, now = np.array([settings.rows[name] for name in shared]), descriptions.of(shared)
        for i in sorted(set(range(len(settings.columns))) - set(matches)):
            twins = (name for name, j in unclaimed.items() if np.allclose(then[:, i], now[:, j]))
            if (twin := next(twins, None)) is not None:
                matches[i] = unclaimed.pop(twin)
    return matches
