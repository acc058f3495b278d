"""Tennessee Eastman with some sensors dead: accuracy, and false alarms.

Trained on the healthy run and faults 1-15. In each test run a fresh random set of sensors dies at
row 80. Accuracy is the first of the ranking over rows 160-959; alarms are counted on the healthy
test run from row 160.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import TEP, TEP_DESCRIBED, TEP_ONSET, print_table, quick_requested, tep_plant
from faultlore_edge.export import Export
from faultlore_schemas.results import Result
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.scoring import read_for, score_recording
from faultlore_trainer.training import train

DEATH_ROW = 80
HEALTHY_DRAWS = 4
"""For each draw on the faulty runs."""


class Figures(NamedTuple):
    death: str
    dead: int
    accuracy: float
    process_alarms: float
    sensor_alarms: float
    """All three in percent."""


def results(export: Export, run: Recording, death: str, dead: int, seed: list[int]) -> list[Result]:
    sensors = np.random.default_rng(seed).permutation(len(run.sensors))[:dead]
    values = run.values.copy()
    last = values[DEATH_ROW, sensors]
    values[DEATH_ROW:, sensors] = {"silent": np.nan, "frozen": last, "zero": 0.0}[death]
    batches = score_recording(export, replace(run, values=values), top=1)
    return [result for batch, _ in batches for result in batch][TEP_ONSET:]


def figures(
    export: Export, runs: dict[str, Recording], death: str, dead: int, draws: int
) -> Figures:
    draws = draws if dead else 1
    right = [
        result["ranking"][0]["fault"] == fault
        for number, (fault, run) in enumerate(runs.items())
        if fault != "d00"
        for draw in range(draws)
        for result in results(export, run, death, dead, [number, draw])
    ]
    causes = [
        result["cause"] if result["alarm"] else None
        for draw in range(HEALTHY_DRAWS * draws)
        for result in results(export, runs["d00"], death, dead, [0, draw])
    ]
    alarms = (100 * causes.count(cause) / len(causes) for cause in ("process", "sensor"))
    return Figures(death, dead, 100 * float(np.mean(right)), *alarms)


def measure(quick: bool) -> list[Figures]:
    faults = ["d01", "d02", "d07", "d14"] if quick else TEP_DESCRIBED
    cases = [(death, dead) for death in ("silent", "frozen", "zero") for dead in (1, 5, 10)]
    with tempfile.TemporaryDirectory() as folder:
        export = train(tep_plant(Path(folder), faults), Path(folder, "export"), keys=())
    runs = {name: read_for(export, TEP / f"test/{name}.csv") for name in ["d00", *faults]}
    chosen = [("silent", 0), *([("silent", 1), ("frozen", 1)] if quick else cases)]
    return [figures(export, runs, death, dead, 1 if quick else 3) for death, dead in chosen]


if __name__ == "__main__":
    header = ["death", "sensors", "accuracy %", "process alarms %", "sensor alarms %"]
    print_table(header, measure(quick_requested(__doc__)))
