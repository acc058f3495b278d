"""A plant of four valves whose faults add up. A fault is named for the valves that leak."""

import numpy as np

from benchmarks.bdmaff_common import recipe
from benchmarks.common import write_csv, write_plant
from faultlore_trainer.continuing import train_from
from faultlore_trainer.scoring import read_for, score_recording

VALVES = "abcd"
SEEN = ["a", "b", "c", "d", "ab", "bc", "ad"]
UNSEEN = ["cd", "ac"]
SENSORS = [f"s{i}" for i in range(8)]
EFFECTS = 3 * np.random.default_rng(0).normal(size=(len(VALVES), len(SENSORS)))
SMALL = {"pretraining_epochs": 10, "generator_steps": 80, "linear_start": "true"}


def readings(fault, rows=60, seed=0):
    leaks = np.array([valve in fault for valve in VALVES], float)
    rng = np.random.default_rng([seed, *fault.encode()])
    return leaks @ EFFECTS + rng.normal(scale=0.5, size=(rows, len(SENSORS)))


def recording(folder, fault, seed=0):
    rows = readings(fault, seed=seed).round(4).tolist()
    return write_csv(folder / f"{fault}-{seed}.csv", [SENSORS, *rows])


def sheet(faults, valves=VALVES):
    return [["fault", *valves], *([fault, *(int(v in fault) for v in valves)] for fault in faults)]


def plant(folder, seen, described, valves=VALVES, seed=0, **options):
    folder.mkdir(exist_ok=True)
    labels = [(recording(folder, fault), "", "", fault) for fault in seen]
    extra = recipe(seed, **SMALL | options)
    return write_plant(folder, labels=labels, sheet=sheet(described, valves), extra=extra)


def trained(folder, *what, base=None, **options):
    """The recordings are deleted afterwards, so nothing later can lean on them."""
    export = train_from(base and base.folder, plant(folder, *what, **options), folder / "export")
    for path in folder.glob("*-0.csv"):
        path.unlink()
    return export


def scored(export, path, knowledge=None):
    batches = score_recording(export, read_for(export, path), knowledge)
    return [result for results, _ in batches for result in results]


def share_named(export, folder, fault, knowledge=None):
    results = scored(export, recording(folder, fault, seed=1), knowledge)
    return np.mean([result["fault"] == fault for result in results])
