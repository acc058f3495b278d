"""What is remembered of labelled data: sums, never samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Floats
from faultlore_schemas.names import HEALTHY

RIDGE = 1.0
BLOCK = 64
"""Rows in one update of P: equation 9 inverts a matrix of this size."""


@dataclass(frozen=True, eq=False)
class Memory:
    """Sufficient statistics of features X. Rows follow `names`, which may include HEALTHY."""

    names: tuple[str, ...]
    episodes: Floats
    counts: Floats
    sums: Floats
    """S: each name's feature sum."""
    squares: Floats
    gram: Floats
    """XᵀX."""
    P: Floats
    """(XᵀX + λI)⁻¹."""
    excuses: Floats
    """(stretches, 2, features): mean and variance of each stretch confirmed as a false alarm."""
    responses: Floats
    """(2, sensors, symptoms): how each sensor's level, and its noise, moves the symptoms."""

    @classmethod
    def fit(cls, width: int, episodes: Iterable[tuple[str, Floats]] = ()) -> "Memory":
        """The batch solution for (fault or HEALTHY, features) pairs."""
        none, rows, square = np.zeros(0), np.zeros((0, width)), np.zeros((width, width))
        excuses, responses = np.zeros((0, 2, width)), np.zeros((2, 0, 0))
        memory = cls((), none, none, rows, rows, square, square, excuses, responses)
        for name, features in episodes:
            if len(features):
                memory = memory._counting(name, features)
        inverse = np.linalg.inv(memory.gram + RIDGE * np.eye(width))
        return replace(memory, P=np.asarray(inverse, np.float64))

    @property
    def seen(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name != HEALTHY)

    @property
    def means(self) -> Floats:
        return self.sums / self.counts[:, None]

    @property
    def variances(self) -> Floats:
        return np.maximum(self.squares / self.counts[:, None] - self.means**2, 0)

    def scatter(self) -> Floats:
        """The features' covariance about their own fault's mean, pooled over faults."""
        scatter: Floats = (self.gram - self.sums.T @ self.means) / max(self.counts.sum(), 1)
        return scatter

    def learn(self, fault: str, features: Floats) -> "Memory":
        """This memory with one more episode. HEALTHY marks a confirmed false alarm."""
        if not len(features):
            return self
        p = self.P
        for start in range(0, len(features), BLOCK):
            x = features[start : start + BLOCK]
            xp = x @ p
            gain = np.linalg.solve(np.eye(len(x)) + xp @ x.T, xp).T  # equation 9
            p = p - gain @ xp  # equation 10
            p = (p + p.T) / 2  # rounding would otherwise grow in the asymmetric part
        excuses = self.excuses
        if fault == HEALTHY:
            excuses = np.concatenate([excuses, [[features.mean(axis=0), features.var(axis=0)]]])
        return replace(self._counting(fault, features), P=p, excuses=excuses)

    def renamed(self, old: str, new: str) -> "Memory":
        return replace(self, names=tuple(new if name == old else name for name in self.names))

    def weights(self, attributes: Floats) -> Floats:
        """W = P Sᵀ A, given one row of attributes for each of `names`.

        Attributes are constant within a fault, so this is where equation 11 leads, and it holds
        for a column that was added or corrected after the samples were gone.
        """
        return self.P @ (self.sums.T @ attributes)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return arrays | {"names": np.array(self.names, dtype=str)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Memory":
        numbers = (arrays[field.name] for field in fields(cls)[1:])
        return cls(tuple(arrays["names"].tolist()), *numbers)

    def _counting(self, name: str, features: Floats) -> "Memory":
        """Every statistic but P brought up to date."""
        names = self.names if name in self.names else (*self.names, name)

        def plus(table: Floats, amount: Floats | int) -> Floats:
            grown = np.zeros((len(names), *table.shape[1:]))
            grown[: len(table)] = table
            grown[names.index(name)] += amount
            return grown

        return replace(
            self,
            names=names,
            episodes=plus(self.episodes, 1),
            counts=plus(self.counts, len(features)),
            sums=plus(self.sums, features.sum(axis=0)),
            squares=plus(self.squares, (features**2).sum(axis=0)),
            gram=self.gram + features.T @ features,
        )
