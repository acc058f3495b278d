"""A plant small enough to reason about: each attribute moves one sensor of its own."""

import numpy as np

from faultlore_edge.core.graph import Graph
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.matching import Matcher
from faultlore_schemas.sensors import Sensor
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.diagnosis.extractor import run_features
from faultlore_trainer.diagnosis.fit import fit_diagnosis
from faultlore_trainer.training_set import Episode, TrainingSet

SENSORS = "abcdefgh"
ATTRIBUTES = tuple("abcde")
LAYOUT = Layout([Sensor(name=name) for name in SENSORS])


def row(name, **more):
    """The fault "ab" has the attributes a and b."""
    return Description(name=name, cells={x: str(int(x in name)) for x in ATTRIBUTES}, **more)


def sheet(*rows):
    faults = tuple(row(x) if isinstance(x, str) else x for x in rows)
    return FaultSheet(attributes=ATTRIBUTES, faults=faults)


def run(moved="", steps=150, seed=0, by=5.0):
    rng = np.random.default_rng([seed, *moved.encode()])
    return rng.standard_normal((steps, len(SENSORS))) + by * np.isin(list(SENSORS), list(moved))


class Trained:
    def __init__(self, described, episodes, healthy=None, layout=LAYOUT):
        healthy = [run(steps=600)] if healthy is None else healthy
        episodes = [Episode(x, run(x)) if isinstance(x, str) else x for x in episodes]
        self.sheet, self.layout = described, layout
        fitted = fit_diagnosis(TrainingSet(layout, healthy, episodes, described, 1.0), 0)
        self.memory, self.settings = fitted.memory, fitted.settings
        self.validation, self.extractor = fitted.validation, fitted.extractor
        self.graph = Graph(self.extractor)

    def features(self, frames):
        window = self.settings.window
        return run_features(self.graph, window, frames)[window - 1 :]

    def matcher(self, described=None, memory=None):
        return Matcher(described or self.sheet, memory or self.memory, self.settings, self.layout)

    def match(self, frames, **known):
        return self.matcher(**known).match(self.features(frames))

    def share(self, name, frames, **known):
        """The share of steps that are given this name, which may be "unknown"."""
        matches, faults = self.match(frames, **known), np.array(self.matcher(**known).faults)
        best = faults[matches.probabilities.argmax(axis=1)]
        return np.mean(np.where(matches.unknown, "unknown", best) == name)
