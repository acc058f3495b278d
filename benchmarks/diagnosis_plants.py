"""Plants with thin histories: few faults, few cycles, one load, one day, or no healthy record."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import diagnosis_simulations as simulated
from benchmarks.common import print_table, quick_requested, write_csv, write_plant
from benchmarks.diagnosis_common import Answers, diagnosing, percent, recorded, results_of
from benchmarks.hydraulic_protocol import COMPONENTS, CYCLES, classes, consecutive
from faultlore_trainer.recordings.recording import Recording

STEPS, ONSET, TEST_DAYS = 800, 400, range(100, 104)


class Case(NamedTuple):
    plant: Path
    tests: list[tuple[str, Recording, slice | list[int]]]
    """The true fault, a recording, and the steps of it that count."""


class Figures(NamedTuple):
    seen: float
    unseen: float
    zero_shot: float
    seen_called_unknown: float


def in_memory(arrays: dict[str, np.ndarray]) -> Recording:
    values = np.column_stack(list(arrays.values()))
    lengths = tuple(array.size // len(array) for array in arrays.values())
    bad = np.zeros((len(values), len(arrays)), bool)
    return Recording(Path("simulated"), tuple(arrays), lengths, None, values, bad)


def water_loop(
    folder: Path, seed: int, days: int, healthy: str, seen: int = 5, signs: bool = False
) -> Case:
    """`healthy` is "one day", "each day" (the rows before each fault) or "none"."""

    def written(fault: str | None, day: int, steps: int) -> Path:
        rows = simulated.water_loop(steps, fault, ONSET, 10 * seed + day).round(6).tolist()
        timed = ([1_772_438_400 + second, *row] for second, row in enumerate(rows))
        return write_csv(folder / f"{fault}{day}.csv", [["time", *simulated.LOOP_SENSORS], *timed])

    faults = simulated.LOOP_FAULTS
    runs = [(written(x, day, STEPS), x) for x in faults[:seen] for day in range(days)]
    labels = [(path, ONSET, "", fault) for path, fault in runs]
    labels += [(path, 0, ONSET - 1, "healthy") for path, _ in runs if healthy == "each day"]
    plant = write_plant(
        folder,
        healthy=[written(None, 0, ONSET)] if healthy == "one day" else [],
        labels=labels,
        sheet=[row if signs else row[:-1] for row in simulated.LOOP_SHEET],
    )
    tests = []
    for fault in faults:
        for day in TEST_DAYS:
            values = simulated.water_loop(STEPS, fault, ONSET, 10 * seed + day)
            arrays = dict(zip(simulated.LOOP_SENSORS, values.T, strict=True))
            tests.append((fault, in_memory(arrays), slice(ONSET, None)))
    return Case(plant, tests)


def bearings(
    folder: Path, seed: int, loads: Sequence[int], cycles: int, healthy: bool = True
) -> Case:
    """One size of each place is unseen. Every test is at a load that training lacks."""

    def written(name: str, load: int) -> Path:
        np.savez(path := folder / f"{name} {load}.npz", **simulated.bearing(name, load, cycles))
        return path

    unseen = [simulated.BEARINGS[3 * place + (place + seed) % 3] for place in range(3)]
    seen = [name for name in simulated.BEARINGS if name not in unseen]
    plant = write_plant(
        folder,
        healthy=[written("sound", load) for load in loads if healthy],
        labels=[(written(name, load), "", "", name) for name in seen for load in loads],
        sheet=simulated.BEARING_SHEET,
    )
    tests = [
        (name, in_memory(simulated.bearing(name, load, 15)), slice(None))
        for name in simulated.BEARINGS
        for load in range(4)
        if load not in loads
    ]
    return Case(plant, tests)


def one_component(folder: Path, seed: int, component: str, together: bool) -> Case:
    """Real hydraulic cycles labelled by one component alone, while the other three vary.

    Ten cycles of each level train: in a row from a random start, or from all over the record.
    """
    rng, levels = np.random.default_rng(seed), {}
    for name, cycles in classes().items():
        levels.setdefault(name.split("-")[COMPONENTS.index(component)], []).extend(cycles)
    labels, tests = [], []
    for level, cycles in levels.items():
        cycles.sort()
        start = rng.integers(len(cycles) - 10)
        shown = cycles[start : start + 10] if together else rng.choice(cycles, 10, False).tolist()
        labels += [(CYCLES, run[0], run[-1], level) for run in consecutive(sorted(shown))]
        tests.append((level, recorded(CYCLES), sorted(set(cycles) - set(shown))))
    sheet = [["fault", component], *([level, level] for level in levels)]
    return Case(write_plant(folder, labels=labels, sheet=sheet), tests)


CASES: dict[str, Callable[[Path, int], Case]] = {
    "loop, 3 days a fault": partial(water_loop, days=3, healthy="each day"),
    "loop, 1 day a fault": partial(water_loop, days=1, healthy="each day"),
    "loop, 3 days, 400 healthy rows": partial(water_loop, days=3, healthy="one day"),
    "loop, 1 day, 400 healthy rows": partial(water_loop, days=1, healthy="one day"),
    "loop, 2 days, no healthy rows": partial(water_loop, days=2, healthy="none"),
    "loop, 3 faults seen, signs": partial(
        water_loop, days=1, healthy="each day", seen=3, signs=True
    ),
    "loop, 400 healthy rows, signs alone": partial(
        water_loop, days=0, healthy="one day", signs=True
    ),
    "bearings, 1 load": partial(bearings, loads=[0], cycles=50),
    "bearings, 2 loads": partial(bearings, loads=[0, 1], cycles=30),
    "bearings, 1 load, 4 cycles a fault": partial(bearings, loads=[0], cycles=4),
    "bearings, 1 load, no healthy cycles": partial(bearings, loads=[0], cycles=50, healthy=False),
    "cooler, 10 cycles in a row": partial(one_component, component="cooler", together=True),
    "cooler, 10 scattered cycles": partial(one_component, component="cooler", together=False),
    "valve, 10 scattered cycles": partial(one_component, component="valve", together=False),
    "pump, 10 scattered cycles": partial(one_component, component="pump", together=False),
}


def answered(make: Callable[[Path, int], Case], seed: int) -> Iterator[tuple[bool, Answers]]:
    """For each test, whether its fault was seen, and the engine's answers."""
    with tempfile.TemporaryDirectory() as folder:
        case = make(Path(folder), seed)
        export = diagnosing(case.plant)
    for fault, recording, counted in case.tests:
        results = np.array(results_of(export, recording, top=len(export.knowledge.sheet.faults)))
        yield fault in export.knowledge.memory.seen, Answers.of(results[counted], fault)


def measure(name: str, seeds: int) -> Figures:
    given = [one for seed in range(seeds) for one in answered(CASES[name], seed)]
    return Figures(
        percent(one.right for seen, one in given if seen),
        percent(one.right for seen, one in given if not seen),
        percent(one.right_among_unseen for seen, one in given if not seen),
        percent(one.unknown for seen, one in given if seen),
    )


if __name__ == "__main__":
    count = 1 if quick_requested(__doc__) else 3
    print_table(["history", *Figures._fields], ([name, *measure(name, count)] for name in CASES))
