"""Trials of the matcher on training data that it was not shown: other time, and other faults."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.matching import Matcher
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.sheet import FaultSheet

TIME_FOLDS, FAULT_FOLDS = 3, 6
SCORED_ROWS = 60
"""Of each fault in each fold. Neighbouring windows say much the same."""


@dataclass(frozen=True)
class Fold:
    memory: Memory
    sheet: FaultSheet
    tests: dict[str, Floats]
    unseen: tuple[str, ...]
    """Faults of which `memory` holds nothing."""


@dataclass(frozen=True)
class Trial:
    """One fault's held-out steps in one fold."""

    fault: str
    fold: Fold
    matcher: Matcher
    scores: Floats
    """(steps, matcher.faults)"""

    @property
    def column(self) -> int:
        return self.matcher.faults.index(self.fault)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.scores.argmax(axis=1) == self.column))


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
        trials = []
        for fold in folds:
            matcher = Matcher(fold.sheet, fold.memory, settings, self.layout)
            for fault, features in fold.tests.items():
                trials.append(Trial(fault, fold, matcher, matcher.scores(features)[:, :-1]))
        return trials

    def _fold(self, number: int, sheet: FaultSheet, unseen: Collection[str] = ()) -> Fold:
        shown, tests = [], {}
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
                tests[name] = rows[:: -(-len(rows) // SCORED_ROWS)].copy()
        memory = replace(Memory.fit(len(self.memory.P), shown), responses=self.memory.responses)
        return Fold(memory, sheet, tests, tuple(unseen))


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
