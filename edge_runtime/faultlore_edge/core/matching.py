"""Ranking seen and unseen faults together."""

from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.sheet import FaultSheet


class Matches(NamedTuple):
    probabilities: Floats
    """(steps, faults)"""
    unknown: Bools
    """(steps,) no description fits."""
    excused: Bools
    """(steps,) looks like a stretch that was confirmed healthy."""
    predicted: Floats
    """(steps, columns) x W."""


class AttributeModel:
    """The sheet and the memory as W and A: what every recipe's matcher starts from."""

    def __init__(self, sheet: FaultSheet, memory: Memory) -> None:
        seen = set(memory.seen)
        self.descriptions = Descriptions(sheet, seen)
        self.faults = tuple(row.name for row in self.descriptions.rows if not row.retired)
        self.seen: Bools = np.array([name in seen for name in self.faults], bool)
        self.columns = self.descriptions.columns
        self.A = self.descriptions.A
        self.W = memory.weights(self.descriptions.of(memory.names))

    def agreeing(self, predicted: Floats, fault: int) -> list[str]:
        """The attributes on which one row of x W agrees with `faults[fault]`."""
        return self.descriptions.agreeing(predicted, self.faults[fault])


class Matcher(AttributeModel):
    def __init__(
        self, sheet: FaultSheet, memory: Memory, settings: DiagnosisSettings, layout: Layout
    ) -> None:
        super().__init__(sheet, memory)
        means = memory.sums / memory.counts[:, None]
        within = (memory.gram - memory.sums.T @ means) / max(memory.counts.sum(), 1)
        within += settings.shrinkage * np.diag(np.diag(within) + 0.1)
        known = self.descriptions.of(memory.names)
        kernel = known @ known.T + settings.offset * np.eye(len(known))
        guessed = self.descriptions.of(self.faults) @ known.T @ np.linalg.solve(kernel, means)
        for i in np.flatnonzero(self.seen):
            guessed[i] = means[memory.names.index(self.faults[i])]
        self._weights = np.linalg.solve(within, guessed.T)
        self._bias = -(guessed.T * self._weights).sum(axis=0) / 2

    def match(self, features: Floats) -> Matches:
        scores = (features @ self._weights + self._bias) / 20
        odds = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-np.inf))
        never = np.zeros(len(features), bool)
        unknown = never | (not self.faults)
        return Matches(odds / odds.sum(axis=1, keepdims=True), unknown, never, features @ self.W)
