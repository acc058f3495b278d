"""What the held-out trials say can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import Validation
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.diagnosis.held_out import Trial

CONFUSED = 0.2
"""The share of two faults' held-out steps that get each other's name."""
LEARNED = 0.7
"""The balanced accuracy with which x W must find an attribute."""


def validate(
    sheet: FaultSheet, memory: Memory, by_time: Sequence[Trial], by_fault: Sequence[Trial]
) -> Validation:
    confusion = confusion_of(by_time)
    accuracies = {fault: named.get(fault, 0.0) for fault, named in confusion.items()}
    episodes = dict(zip(memory.names, memory.episodes, strict=True))
    descriptions = Descriptions(sheet, memory.seen)
    among_unseen: list[float] = []
    among_all: list[float] = []
    for trial in by_fault:
        unseen = ~trial.matcher.seen
        among_unseen.extend(trial.accuracies(among=unseen)[unseen[trial.tested]])
        among_all.extend(trial.accuracies()[unseen[trial.tested]])
    return Validation(
        seen_accuracy=mean(list(accuracies.values())),
        recorded_once=tuple(fault for fault in confusion if episodes[fault] == 1),
        holds_out_faults=True,
        unseen_accuracy=mean(among_unseen),
        unseen_choices=len(among_unseen) // max(len(by_fault), 1),
        unseen_among_all=mean(among_all),
        accuracy_by_fault=accuracies,
        confusion=confusion,
        confused=tuple(sorted({*mixed_up(confusion), *twins(descriptions, memory.seen)})),
        unlearned=unlearned(descriptions, by_time),
    )


def mean(values: Sequence[float]) -> float | None:
    return round(float(np.mean(values)), 4) if values else None


def confusion_of(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    if not trials:
        return {}
    names = trials[0].matcher.faults
    shares = np.zeros((len(names), len(names)))
    for trial in trials:
        shares[trial.tested] += trial.by_fault(np.eye(len(names))[trial.scores.argmax(axis=1)])
    return {
        fault: {names[i]: round(float(row[i] / row.sum()), 4) for i in np.flatnonzero(row)}
        for fault, row in zip(names, shares, strict=True)
        if row.any()
    }


def mixed_up(confusion: dict[str, dict[str, float]]) -> Iterable[tuple[str, str]]:
    for fault, named in confusion.items():
        for other, share in named.items():
            back = confusion[other].get(fault, 0.0) if other in confusion else share
            if other != fault and (share + back) / 2 >= CONFUSED:
                yield min(fault, other), max(fault, other)


def twins(descriptions: Descriptions, seen: Sequence[str]) -> Iterable[tuple[str, str]]:
    """Unseen faults whose rows differ in nothing that the matcher can use."""
    taught = descriptions.of(seen).any(axis=0)
    groups = defaultdict(list)
    for row, values in zip(descriptions.rows, descriptions.A, strict=True):
        if row.name not in seen and not row.retired:
            groups[values[taught].tobytes(), frozenset(row.signs)].append(row.name)
    # Each with the first of its group: every pair of 1,000 blank rows would be too many.
    return [(first, other) for first, *others in groups.values() for other in others]


def unlearned(descriptions: Descriptions, trials: Sequence[Trial]) -> tuple[str, ...]:
    """Attributes that no seen fault varies, or that x W cannot find on held-out time."""
    if not trials:
        return descriptions.attributes
    ranked = np.flatnonzero([not row.retired for row in descriptions.rows])
    rows = ranked[np.concatenate([trial.truth for trial in trials])]
    predicted = np.vstack([trial.features @ trial.matcher.W for trial in trials])

    def learned(span: slice) -> bool:
        filled = descriptions.known[rows, span.start]
        found, wanted = predicted[filled, span], descriptions.A[rows[filled], span]
        if span.stop - span.start == 1:
            found, wanted = np.hstack([1 - found, found]), np.hstack([1 - wanted, wanted])
        said, truth = found.argmax(axis=1), wanted.argmax(axis=1)
        recalls = [np.mean(said[truth == value] == value) for value in np.unique(truth)]
        return len(recalls) > 1 and bool(np.mean(recalls) >= LEARNED)

    pairs = zip(descriptions.attributes, descriptions.spans, strict=True)
    return tuple(name for name, span in pairs if not learned(span))
