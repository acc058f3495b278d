"""Sensor or process? Sensor faults injected into healthy Tennessee Eastman data, and real faults.

Each of the 52 sensors in turn goes wrong for 200 rows of the healthy test run, and is judged on
the last 50 of them. Sizes are in standard deviations of the sensor in the training run.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.common import TEP_ONSET, print_table, quick_requested
from benchmarks.detection_common import tep_run, trained_on_tep, watched
from benchmarks.detection_tep import FAULTS, INVISIBLE
from benchmarks.diagnosis_common import percent
from faultlore_edge.core.arrays import Floats
from faultlore_edge.export import Export

LEAD, BROKEN, JUDGED = 40, 200, 50
DEAD_DRAWS = 10

Failure = Callable[[Floats, float, np.random.Generator], Floats]
FAILURES: dict[str, Failure] = {
    "drifts to 8": lambda x, spread, rng: (
        x + rng.choice([-8, 8]) * spread * np.linspace(0, 1, len(x))
    ),
    "drifts to 4": lambda x, spread, rng: (
        x + rng.choice([-4, 4]) * spread * np.linspace(0, 1, len(x))
    ),
    "sticks": lambda x, spread, rng: np.full(len(x), x[0]),
    "gains noise of 3": lambda x, spread, rng: x + rng.normal(0, 3 * spread, len(x)),
}


class Blame(NamedTuple):
    """Shares of the judged rows, in percent."""

    first: float
    """The broken sensor leads `sensors`."""
    alarm: float
    suspected: float
    """Of the rows in alarm: `cause` is "sensor" and `suspect` is the broken one."""
    other_suspected: float


def injected(export: Export, failure: Failure, sensors: Iterable[int]) -> Blame:
    healthy, spreads = tep_run("d00"), tep_run("d00", "train").std(axis=0)
    rows = []
    for sensor in sensors:
        rng, name = np.random.default_rng(sensor), export.layout.names[sensor]
        start = rng.integers(len(healthy) - LEAD - BROKEN)
        run = healthy[start : start + LEAD + BROKEN].copy()
        run[LEAD:, sensor] = failure(run[LEAD:, sensor], spreads[sensor], rng)
        rows += [
            (r["sensors"][0]["name"] == name, r["alarm"], r["suspect"] == name, bool(r["suspect"]))
            for r in watched(export, run).results[-JUDGED:]
        ]
    first, alarm, right, anyone = np.array(rows).T
    return Blame(*(percent([x]) for x in (first, alarm, right[alarm], (anyone & ~right)[alarm])))


def called_process(export: Export, fault: str) -> float:
    """The share of a process fault's rows in alarm whose `cause` is "process"."""
    results = watched(export, tep_run(fault)).results[TEP_ONSET:]
    return percent([np.array([r["cause"] == "process" for r in results if r["alarm"]])])


def false_alarms_without(export: Export, dead: int, draws: int) -> float:
    """On the healthy test run, with a random set of sensors silent throughout."""
    alarms = []
    for draw in range(draws):
        run = tep_run("d00").copy()
        run[:, np.random.default_rng(draw).permutation(run.shape[1])[:dead]] = np.nan
        alarms.append(watched(export, run).alarm)
    return percent(alarms)


def main() -> None:
    quick, export = quick_requested(__doc__), trained_on_tep()
    sensors = range(0, len(export.layout), 6 if quick else 1)
    print_table(
        ["the sensor", "first %", "alarm %", "named as suspect %", "another named %"],
        ([name, *injected(export, failure, sensors)] for name, failure in FAILURES.items()),
    )
    shares = {fault: called_process(export, fault) for fault in FAULTS if fault not in INVISIBLE}
    mean = float(np.mean(list(shares.values())))
    print_table(["process fault", "called process %"], [*shares.items(), ("mean", mean)])
    print_table(
        ["silent sensors", "false alarms %"],
        ([n, false_alarms_without(export, n, 1 if quick else DEAD_DRAWS)] for n in (1, 5, 10, 26)),
    )


if __name__ == "__main__":
    main()
