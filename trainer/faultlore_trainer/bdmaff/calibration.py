"""Probabilities and a seen accuracy from held-out time. The paper has only the argmax."""

import numpy as np
from scipy.special import log_softmax

from faultlore_edge.core.bdmaff import BdmaffMatcher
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


def calibrate(matcher: BdmaffMatcher, held_out: Labelled) -> tuple[float, dict[str, float]]:
    """The temperature under which the held-out faults are likeliest, and each one's accuracy."""
    features, faults = stacked(held_out, matcher.faults)
    scores = matcher.scores(features)
    right = scores.argmax(axis=1) == faults
    accuracy = {name: right[faults == matcher.faults.index(name)].mean() for name, _ in held_out}
    stride = -(-len(scores) // MAX_ROWS)
    scores, faults = scores[::stride], faults[::stride]
    # Laplace's allowance for error, or a faultless record would claim certainty.
    doubt = 1 / (len(scores) + 2)
    targets = (1 - doubt) * np.eye(len(matcher.faults))[faults] + doubt / len(matcher.faults)
    fits = [(targets * log_softmax(scores / t, axis=1)).sum() for t in TEMPERATURES]
    return float(TEMPERATURES[np.argmax(fits)]), {k: float(v) for k, v in accuracy.items()}
