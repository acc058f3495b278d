"""The hydraulic rig's category increment: which classes arrive when, and which cycles train."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import DATA, write_plant

HYDRAULIC = DATA / "hydraulic"
CYCLES = HYDRAULIC / "cycles.npz"
COMPONENTS = ("cooler", "valve", "pump", "accumulator")
STAGES, SEEN_CLASSES, TRAINING_SHARE = 4, 108, 0.7


class Stage(NamedTuple):
    """Everything known by the end of a stage, earlier stages included."""

    train: dict[str, list[int]]
    """The training cycles of each seen class."""
    test: dict[str, list[int]]
    """The other cycles of each seen class, and every cycle of each unseen one."""

    @property
    def sheet(self) -> list[list[str]]:
        """With its header. A letter precedes each level, or a column of 0 and 1 would be a flag."""
        rows = ([name, *name.split("-")] for name in sorted(self.test))
        return [["fault", *COMPONENTS], *rows]

    def plant(self, folder: Path, extra: str = "") -> Path:
        labels = [
            (CYCLES, run[0], run[-1], name)
            for name, cycles in self.train.items()
            for run in consecutive(cycles)
        ]
        return write_plant(folder, name="hydraulic", labels=labels, sheet=self.sheet, extra=extra)


def consecutive(cycles: list[int]) -> list[list[int]]:
    return [run.tolist() for run in np.split(cycles, np.flatnonzero(np.diff(cycles) > 1) + 1)]


@cache
def classes() -> dict[str, list[int]]:
    """Each combination of conditions, such as "c3-v100-p0-a130", and its cycles in time order."""
    cycles = defaultdict(list)
    with (HYDRAULIC / "profile.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            cycles["-".join(part[0] + row[part] for part in COMPONENTS)].append(int(row["cycle"]))
    return dict(sorted(cycles.items()))


def stages(seed: int) -> list[Stage]:
    cycles = classes()
    names = np.random.default_rng(seed).permutation(list(cycles)).tolist()
    seen, unseen = names[:SEEN_CLASSES], names[SEEN_CLASSES:]
    cut = {name: round(TRAINING_SHARE * len(cycles[name])) for name in seen}

    def stage(number: int) -> Stage:
        shown, described = (group[: len(group) * number // STAGES] for group in (seen, unseen))
        train = {name: cycles[name][: cut[name]] for name in shown}
        return Stage(train, {name: cycles[name][cut.get(name, 0) :] for name in shown + described})

    return [stage(number) for number in range(1, STAGES + 1)]
