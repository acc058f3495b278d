"""Alarms on real cycles: the hydraulic rig, known from one session that begins with a warm-up.

The rig's longest run in one condition (accumulator at 90 bar, all else sound) stands for health.
Its first 100 cycles train. Each other row is scored by itself, and differs in one component.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import DATA, print_table, quick_requested
from benchmarks.detection_common import trained, watched
from benchmarks.diagnosis_common import percent

USUAL = {"cooler": 100, "valve": 100, "pump": 0, "accumulator": 90}
TRAINING_CYCLES, SAMPLES = 100, 60


def alarms() -> Iterator[tuple[str, int, float]]:
    """Each condition, its number of cycles, and the percentage of them in alarm."""
    with np.load(DATA / "hydraulic/cycles.npz") as rig:
        cycles = np.hstack([rig[name] for name in rig.files]).astype(float)
    profile = pd.read_csv(DATA / "hydraulic/profile.csv")[list(USUAL)]
    differences = (profile != pd.Series(USUAL)).sum(axis=1)
    usual = np.flatnonzero(differences == 0)
    session_end = np.argmax(np.diff(usual) > 1) + 1
    training, same_session, later = np.split(usual, [TRAINING_CYCLES, session_end])
    export = trained([cycles[training]], SAMPLES)
    chosen = {"unchanged, same session": same_session, "unchanged, later": later}
    for part in "cooler", "valve", "pump":
        for condition in sorted(set(profile[part]) - {USUAL[part]}):
            alone = (differences == 1) & (profile[part] == condition)
            chosen[f"{part} {condition}"] = np.flatnonzero(alone)
    for name, rows in chosen.items():
        yield name, len(rows), percent([watched(export, cycles[rows]).alarm])


if __name__ == "__main__":
    quick_requested(__doc__)
    print_table(["condition", "cycles", "in alarm %"], alarms())
