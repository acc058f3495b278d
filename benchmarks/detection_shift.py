"""Do the default recipe's sensor scores blame the drifting sensor? SEQI on PRONOSTIA's bearings.

The coalitional paper's protocol, through `train` and the engine. "As published" takes each
result's `score` as it is. The other rows leave out the floor at 1, or add the protocol's own
moving average, which is as long as the training record.
"""

from collections import defaultdict
from collections.abc import Iterable
from unittest.mock import patch

import numpy as np

from benchmarks import shift_protocol
from benchmarks.common import DATA, print_table, quick_requested
from benchmarks.detection_common import trained, watched
from benchmarks.shift_protocol import Cycles, Scorer
from faultlore_edge.core import detection
from faultlore_edge.core.arrays import Floats

PUBLISHED, UNFLOORED = "as published", "without the floor"
AVERAGED = ", then the protocol's average"


def fit(training: Cycles) -> Scorer:
    samples = next(iter(training.values())).shape[1]
    export = trained([np.hstack(list(training.values()))], samples)
    names = export.layout.names

    def score(cycles: Cycles) -> dict[str, Floats]:
        values = np.hstack(list(cycles.values()))
        scores = {PUBLISHED: watched(export, values, len(names)).scores(names)}
        with patch.object(detection, "FLOOR", 0.0):
            scores[UNFLOORED] = watched(export, values, len(names)).scores(names)
        return scores | {method + AVERAGED: found for method, found in scores.items()}

    return score


def measure(runs: Iterable[Cycles]) -> dict[str, Floats]:
    """Each method's G_SDC, G_SSER and SEQI in every trial."""
    found = defaultdict(list)
    for run in runs:
        for trial in shift_protocol.trials(run, fit, finished=(PUBLISHED, UNFLOORED)):
            found[trial.method].append([trial.g_sdc, trial.g_sser, trial.seqi])
    return {method: np.array(rows) for method, rows in found.items()}


def report(title: str, runs: Iterable[Cycles]) -> None:
    rows = (
        [method, *(f"{x:.3f}" for x in (*trials.mean(axis=0), trials[:, 2].min()))]
        for method, trials in measure(runs).items()
    )
    print_table([title, "G_SDC", "G_SSER", "SEQI", "worst trial"], rows)


if __name__ == "__main__":
    quick = quick_requested(__doc__)
    report("PRONOSTIA", list(shift_protocol.bearings(DATA).values())[: 1 if quick else None])
