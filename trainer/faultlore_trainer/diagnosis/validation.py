"""Choosing the matcher's settings on held-out data, and saying how far they can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.matching import probabilities
from faultlore_schemas.diagnosis import DiagnosisSettings, Validation
from faultlore_trainer.diagnosis.held_out import HeldOut, Trial

ADDITIVE = {"additive": True, "recurrence": 1.0, "guess_error": 0.0, "novelty": 0.05}
ALTERNATIVES: list[dict[str, Any]] = [
    ADDITIVE | {"offset": 0.1, "isotropy": 0.1, "shrinkage": 0.3},
    ADDITIVE | {"offset": 0.02, "isotropy": 0.0, "shrinkage": 0.1},
]
"""For plants whose faults are combinations of a few conditions, and told apart by fine detail."""
CLEAR_GAIN = 2.0
"""Standard errors over faults. A few faults make a noisy judge, so the default keeps a tie."""
TEMPERATURES = np.geomspace(0.64, 0.01, 19)
CONFUSED = 0.2
"""The share of two faults' held-out steps that get each other's name."""
LEARNED = 0.7
"""The balanced accuracy with which x W must find an attribute."""


def chosen_settings(held_out: HeldOut, default: DiagnosisSettings) -> DiagnosisSettings:
    settings, trials = default, held_out.trials(held_out.by_fault, default)
    for changes in ALTERNATIVES if trials else []:
        other = default.model_copy(update=changes)
        others = held_out.trials(held_out.by_fault, other)
        gains = merits(others) - merits(trials)
        margin = CLEAR_GAIN * gains.std() / np.sqrt(len(gains)) + 0.02
        if gains.mean() > (margin if settings is default else 0):
            settings, trials = other, others
    if not trials:
        return settings
    return settings.model_copy(update={"temperature": calibrated(trials)})


def merits(trials: Sequence[Trial]) -> Floats:
    """Each fault's accuracy, when seen and when unseen alike."""
    roles: dict[str, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        roles[trial.fault][trial.fault in trial.fold.unseen].append(trial.accuracy)
    return np.array([np.mean([np.mean(x) for x in role.values()]) for role in roles.values()])


def calibrated(trials: Sequence[Trial]) -> float:
    """The most cautious temperature whose Brier score is close to the best."""

    def brier(trial: Trial, temperature: float) -> float:
        odds = probabilities(trial.scores, temperature)
        return float(np.mean((odds**2).sum(axis=1) - 2 * odds[:, trial.column]))

    losses = np.array([np.mean([brier(trial, t) for trial in trials]) for t in TEMPERATURES])
    return float(TEMPERATURES[np.argmax(losses <= losses.min() + 0.002)])


def validate(held_out: HeldOut, settings: DiagnosisSettings) -> Validation:
    seen = held_out.trials(held_out.by_time, settings)
    unseen = [t for t in held_out.trials(held_out.by_fault, settings) if t.fault in t.fold.unseen]
    confusion = confusion_of(seen)
    accuracies = {fault: named.get(fault, 0.0) for fault, named in confusion.items()}
    memory = held_out.memory
    episodes = dict(zip(memory.names, memory.episodes, strict=True))
    descriptions = Descriptions(held_out.sheet, memory.seen)
    return Validation(
        seen_accuracy=mean(accuracies.values()),
        recorded_once=tuple(fault for fault in confusion if episodes[fault] == 1),
        unseen_accuracy=mean(map(accuracy_among_unseen, unseen)),
        unseen_choices=len(unseen[0].fold.unseen) if unseen else 0,
        unseen_among_all=mean(trial.accuracy for trial in unseen),
        accuracy_by_fault=accuracies,
        confusion=confusion,
        confused=tuple(sorted({*mixed_up(confusion), *twins(descriptions, memory.seen)})),
        unlearned=unlearned(descriptions, seen),
    )


def mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return round(float(np.mean(found)), 4) if found else None


def accuracy_among_unseen(trial: Trial) -> float:
    columns = np.flatnonzero(~trial.matcher.seen)
    return float(np.mean(columns[trial.scores[:, columns].argmax(axis=1)] == trial.column))


def confusion_of(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    shares = defaultdict(list)
    for trial in trials:
        named = np.bincount(trial.scores.argmax(axis=1), minlength=trial.scores.shape[1])
        shares[trial.fault].append(named / named.sum())
    return {
        fault: {
            name: round(share, 4)
            for name, share in zip(trials[0].matcher.faults, np.mean(rows, 0).tolist(), strict=True)
            if share
        }
        for fault, rows in sorted(shares.items())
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
    rows = [descriptions.names.index(trial.fault) for trial in trials]
    truth, known = descriptions.A[rows] > 0.5, descriptions.known[rows]
    predicted = [trial.fold.tests[trial.fault] @ trial.matcher.W for trial in trials]

    def learned(span: slice) -> bool:
        values = [p[:, span] for p in predicted]
        wanted = truth[:, span]
        if span.stop - span.start == 1:
            values = [np.hstack([1 - value, value]) for value in values]
            wanted = np.hstack([~wanted, wanted])
        hits = np.array([w[v.argmax(axis=1)].mean() for v, w in zip(values, wanted, strict=True)])
        recalls = [hits[has].mean() for has in (wanted & known[:, span.start, None]).T if has.any()]
        return len(recalls) > 1 and bool(np.mean(recalls) >= LEARNED)

    pairs = zip(descriptions.attributes, descriptions.spans, strict=True)
    return tuple(name for name, span in pairs if not learned(span))
