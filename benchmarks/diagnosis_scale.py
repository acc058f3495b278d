"""CPU time of diagnosis as sensors and faults grow, on random data."""

import time
import timeit
from collections.abc import Callable

import numpy as np

from benchmarks.common import print_table, quick_requested
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.matching import Matcher
from faultlore_schemas.sensors import Sensor
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.diagnosis.fit import fit_diagnosis
from faultlore_trainer.training_set import Episode, TrainingSet

ATTRIBUTES = tuple(f"attribute {number}" for number in range(20))
MOST_SEEN, EPISODE_STEPS, BATCH = 100, 480, 64
HEADER = ["sensors", "faults", "features", "fit s", "matcher ms", "one row µs", "batched µs"]


def random_plant(sensors: int, faults: int, steps: int = EPISODE_STEPS) -> TrainingSet:
    """Four in five faults are seen, up to MOST_SEEN. Each attribute shifts a few sensors."""
    rng = np.random.default_rng(0)
    flags = rng.random((faults, len(ATTRIBUTES))) < 0.2
    effects = 4.0 * (rng.random((len(ATTRIBUTES), sensors)) < 2 / sensors)
    rows = tuple(
        Description(name=f"fault {i}", cells=dict(zip(ATTRIBUTES, map(str, 1 * row), strict=True)))
        for i, row in enumerate(flags)
    )
    episodes = [
        Episode(rows[i].name, rng.standard_normal((steps, sensors)) + flags[i] @ effects)
        for i in range(min(faults * 4 // 5, MOST_SEEN))
    ]
    layout = Layout([Sensor(name=f"sensor {i}") for i in range(sensors)])
    healthy = [rng.standard_normal((4 * steps, sensors))]
    return TrainingSet(layout, healthy, episodes, FaultSheet(attributes=ATTRIBUTES, faults=rows), 1)


def seconds(work: Callable[[], object], times: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=times, repeat=5)) / times


def measure(sensors: int, faults: int) -> list[float]:
    data = random_plant(sensors, faults)
    start = time.process_time()
    fitted = fit_diagnosis(data, 0)
    fitting = time.process_time() - start

    def build() -> Matcher:
        return Matcher(data.sheet, fitted.memory, fitted.settings, data.layout)

    matcher, extractor, window = build(), Graph(fitted.extractor), fitted.settings.window

    def per_row(rows: int) -> float:
        frames = data.healthy[0][: window - 1 + rows]
        return 1e6 * seconds(lambda: matcher.match(extractor(frames)[0]), 20) / rows

    width = len(fitted.memory.P)
    return [sensors, faults, width, fitting, 1e3 * seconds(build, 1), per_row(1), per_row(BATCH)]


if __name__ == "__main__":
    sizes = [(5, 10), (50, 10), (500, 10), (50, 100), (50, 1000)]
    print_table(
        HEADER, (measure(*size) for size in sizes[: 2 if quick_requested(__doc__) else None])
    )
