"""The simulated pump loop: recurrences at other loads and severities, and signs without data."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, quick_requested, write_csv
from benchmarks.diagnosis_common import Answers, diagnosing, percent, results_of
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.export import Export
from faultlore_trainer.demo import plant, rig
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.scoring import knowing_sheet

STEPS, ONSET = 260, 100
CONDITIONS = list(product((0.9, 1.0, 1.1), (0.5, 1.0, 2.0)))
"""Loads and severities."""
HISTORIES = {"3 episodes each": (1, 2, 3), "1 episode each": (2,), "healthy only": ()}
"""Which of the rig's recordings of each seen fault train. The second is at load 1, severity 1."""


def recording_of(run: rig.Run) -> Recording:
    bad = np.zeros(run.values.shape, bool)
    return Recording(Path("rig"), rig.SENSORS, (1,) * len(rig.SENSORS), run.times, run.values, bad)


def answered(
    export: Export, known: Knowledge, fault: str, conditions: Sequence[tuple[float, float]]
) -> Iterator[Answers]:
    for seed, (load, severity) in enumerate(conditions):
        run = rig.simulate(STEPS, fault=fault, onset=ONSET, load=load, severity=severity, seed=seed)
        yield Answers.of(results_of(export, recording_of(run), known)[ONSET:], fault)


def measure(episodes: Sequence[int], quick: bool) -> dict[str, float]:
    """The share of steps from the onset on whose `fault` is the right one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        toml = plant.write_plant(folder)
        labels = [
            (f"{fault.replace(' ', '-')}-{number}.csv", plant.ONSET, "", fault)
            for fault, number in product(plant.SEEN, episodes)
        ]
        write_csv(folder / "labels.csv", [("file", "start", "end", "fault"), *labels])
        export = diagnosing(toml)
        full = knowing_sheet(export, export.knowledge, folder / "faults-full.csv")
    conditions = CONDITIONS[:: 4 if quick else 1]

    def given(known: Knowledge, *faults: str) -> list[Answers]:
        return [one for fault in faults for one in answered(export, known, fault, conditions)]

    def named(known: Knowledge, *faults: str) -> float:
        return percent(one.right & ~one.unknown for one in given(known, *faults))

    return {
        "the five recorded faults": named(full, *plant.SEEN),
        "the two never recorded": named(full, plant.DESCRIBED_ONLY, plant.UNDESCRIBED),
        "unknown without its row": percent(
            one.unknown for one in given(export.knowledge, plant.UNDESCRIBED)
        ),
    }


if __name__ == "__main__":
    quick = quick_requested(__doc__)
    rows = {history: measure(episodes, quick) for history, episodes in HISTORIES.items()}
    print_table(
        ["training", *rows["healthy only"]], ([name, *row.values()] for name, row in rows.items())
    )
