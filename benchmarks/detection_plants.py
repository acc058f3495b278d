"""False alarms and missed faults on the simulated awkward plants, with default settings."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.awkward_plants import PLANTS, Trial
from benchmarks.common import print_table, quick_requested
from benchmarks.detection_common import delay, trained, watched
from benchmarks.diagnosis_common import percent

SEEDS = range(9000, 9020)
"""The method was developed on other seeds."""


class Figures(NamedTuple):
    false_alarms: float
    worst_false_alarms: float
    """On the worst seed."""
    detected: float
    """The share of faulty steps in alarm."""
    noticed: float
    """The share of faults with any alarm."""
    median_delay: float


def figures(plant: Callable[[int], Trial], seeds: Iterable[int]) -> Figures:
    false_alarms, faulty = [], []
    for trial in map(plant, seeds):
        export = trained(trial.training, trial.samples)
        false_alarms.append(percent(watched(export, run).alarm for run in trial.healthy))
        faulty += [watched(export, run).alarm[trial.onset :] for run in trial.faulty]
    return Figures(
        float(np.mean(false_alarms)),
        max(false_alarms),
        percent(faulty),
        100 * float(np.mean([alarm.any() for alarm in faulty])),
        float(np.median([delay(alarm) for alarm in faulty])),
    )


if __name__ == "__main__":
    chosen = SEEDS[:1] if quick_requested(__doc__) else SEEDS
    header = ["false alarms %", "worst seed %", "detected %", "faults noticed %", "median delay"]
    print_table(["plant", *header], ([p.__name__, *figures(p, chosen)] for p in PLANTS))
