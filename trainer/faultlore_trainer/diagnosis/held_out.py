"""Trials of the matcher on training data that it was not shown: other time, and other faults."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.matching import Matcher
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.sheet import FaultSheet

TIME_FOLDS, FAULT_FOLDS = 3, 6
ROWS_PER_FAULT, ROWS_PER_FOLD = 60, 3000
"""Steps that are scored. Neighbouring windows say much the same."""


@dataclass(frozen=True)
class Fold:
    memory: Memory
    sheet: FaultSheet
    tests: dict[str, Floats]
    """Each fault's held-out features."""


class Trial:
    """A fold under some settings. Faults are numbered as in `matcher.faults`."""

    def __init__(self, fold: Fold, settings: DiagnosisSettings, layout: Layout) -> None:
        self.matcher = Matcher(fold.sheet, fold.memory, settings, layout)
        self.features = np.vstack(list(fold.tests.values()))
        self.scores = self.matcher.scores(self.features)
        self._counts = np.array([len(rows) for rows in fold.tests.values()])
        self.tested = np.array([self.matcher.faults.index(name) for name in fold.tests])
        self.truth = self.tested.repeat(self._counts)

    def by_fault(self, values: NDArray[Any]) -> Floats:
        """The mean of one value, or row, a step over each of the `tested` faults."""
        sums = np.add.reduceat(values.astype(float), self._counts.cumsum() - self._counts)
        means: Floats = (sums.T / self._counts).T
        return means

    def accuracies(self, among: Bools | bool = True) -> Floats:
        return self.by_fault(np.where(among, self.scores, -np.inf).argmax(axis=1) == self.truth)


class HeldOut:
    def __init__(
        self,
        episodes: Sequence[tuple[str, Floats]],
        sheet: FaultSheet,
        layout: Layout,
        memory: Memory,
        window: int,
        rng: np.random.Generator,
    ) -> None:
        self.sheet, self.layout, self.memory, self._window = sheet, layout, memory, window
        self._episodes: dict[str, list[Floats]] = defaultdict(list)
        for name, features in episodes:
            self._episodes[name].append(features)
        rows = [row for row in sheet.faults if row.name in self._episodes and not row.retired]
        self.faults = sorted(row.name for row in rows)
        self.repeated = all(len(self._episodes[name]) > 1 for name in self.faults)
        self.by_time = [self._fold(n, sheet) for n in range(TIME_FOLDS if self.faults else 0)]
        """Folds that hold out time alone."""
        # Only faults with data compete here, since only they can be the right answer.
        recorded = sheet.model_copy(
            update={"faults": tuple(row for row in sheet.faults if row.name in self._episodes)}
        )
        groups = unseen_groups(sorted(row.name for row in rows if row.cells), rng)
        self.by_fault = [self._fold(n, recorded, group) for n, group in enumerate(groups)]
        """Folds that hold out some faults whole, and time of the others."""

    def trials(self, folds: Sequence[Fold], settings: DiagnosisSettings) -> list[Trial]:
        return [Trial(fold, settings, self.layout) for fold in folds if fold.tests]

    def _fold(self, number: int, sheet: FaultSheet, unseen: Collection[str] = ()) -> Fold:
        shown, tests = [], {}
        scored = min(ROWS_PER_FAULT, -(-ROWS_PER_FOLD // len(self.faults)))
        for name, episodes in self._episodes.items():
            learned, tested = episodes, []
            if name in unseen:
                learned, tested = [], episodes
            elif name in self.faults:
                learned, tested = split_in_time(episodes, number, self._window)
            if learned:
                shown.append((name, np.vstack(learned)))
            if tested:
                rows = np.vstack(tested)
                tests[name] = rows[:: -(-len(rows) // scored)].copy()
        memory = replace(Memory.fit(len(self.memory.P), shown), responses=self.memory.responses)
        return Fold(memory, sheet, tests)


def split_in_time(
    episodes: list[Floats], number: int, window: int
) -> tuple[list[Floats], list[Floats]]:
    """What to learn and what to test: whole episodes if there are several, else thirds of one."""
    if (folds := min(len(episodes), TIME_FOLDS)) > 1:
        held = number % folds
        return [x for i, x in enumerate(episodes) if i % folds != held], episodes[held::folds]
    (rows,) = episodes
    if len(rows) < TIME_FOLDS:
        return episodes, []
    start, stop = (len(rows) * (number % TIME_FOLDS + end) // TIME_FOLDS for end in (0, 1))
    # Windows overlap, so steps beside the test would give it away. Older steps weigh little.
    gap = min(window // 3, len(rows) // 6)
    return [rows[: max(start - gap, 0)], rows[stop + gap :]], [rows[start:stop]]


def unseen_groups(faults: list[str], rng: np.random.Generator) -> Iterator[list[str]]:
    """Groups to hold out, which between them take in every fault."""
    if len(faults) < 3:
        return
    size = max(2 if len(faults) < 9 else 3, -(-len(faults) // FAULT_FOLDS))
    order: list[str] = []
    for _ in range(min(FAULT_FOLDS, len(faults))):
        if len(order) < size:
            order += [name for name in rng.permutation(faults).tolist() if name not in order]
        yield order[:size]
        order = order[size:]
