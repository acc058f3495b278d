"""Probabilities and a seen accuracy from held-out time. The paper has only the argmax."""

import math
from collections import Counter
from statistics import fmean

import numpy as np
from scipy.special import log_softmax

from faultlore_edge.core.bdmaff import BdmaffMatcher
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import Validation
from faultlore_trainer.bdmaff.stage import Labelled, stacked

HELD_OUT_SHARE = 0.2
TEMPERATURES = np.geomspace(0.02, 100, 75)
MAX_ROWS = 4000


def split_in_time(labelled: Labelled) -> tuple[Labelled, Labelled]:
    """Each fault's earlier rows, and its last fifth if it has five or more."""
    earlier, later = [], []
    for name in dict.fromkeys(fault for fault, _ in labelled):
        rows = np.vstack([part for fault, part in labelled if fault == name])
        cut = len(rows) - int(HELD_OUT_SHARE * len(rows))
        earlier.append((name, rows[:cut]))
        if cut < len(rows):
            later.append((name, rows[cut:]))
    return earlier, later


def fitted_temperature(matcher: BdmaffMatcher, held_out: Labelled) -> float:
    """The one under which the held-out faults are likeliest."""
    features, faults = stacked(held_out, matcher.faults)
    stride = math.ceil(len(faults) / MAX_ROWS)
    scores, faults = matcher.scores(features[::stride]), faults[::stride]
    # Laplace's allowance for error, or a faultless record would claim certainty.
    doubt = 1 / (len(scores) + 2)
    targets = (1 - doubt) * np.eye(len(matcher.faults))[faults] + doubt / len(matcher.faults)
    fits = [(targets * log_softmax(scores / t, axis=1)).sum() for t in TEMPERATURES]
    return float(TEMPERATURES[np.argmax(fits)])


def validated(
    matcher: BdmaffMatcher, held_out: Labelled, memory: Memory, earlier: Validation
) -> Validation:
    """Faults of earlier stages keep their figures of then, since their data is gone."""
    confusion = {name: row for name, row in earlier.confusion.items() if name in matcher.faults}
    for fault, features in held_out:
        named = Counter(matcher.faults[i] for i in matcher.scores(features).argmax(axis=1))
        confusion[fault] = {name: count / len(features) for name, count in named.items()}
    accuracy = {fault: row.get(fault, 0.0) for fault, row in confusion.items()}
    episodes = dict(zip(memory.names, memory.episodes, strict=True))
    return Validation(
        seen_accuracy=fmean(accuracy.values()),
        recorded_once=tuple(fault for fault in accuracy if episodes.get(fault) == 1),
        accuracy_by_fault=accuracy,
        confusion=confusion,
    )
