"""Large made-up recordings for the reading and scale benchmarks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

BLOCK_ROWS = 10_000
CAUSES = 10
START = np.datetime64("2026-01-13T00:00:00")
FAULT_ROWS = 2000


def fault_spans(rows: int) -> list[range]:
    """Three faults, each twice, in the second half."""
    starts = (rows * (7 + i) // 14 for i in range(6))
    return [range(start, start + min(FAULT_ROWS, rows // 20)) for start in starts]


def blocks(sensors: int, rows: int) -> Iterator[pa.Table]:
    """Sensors that follow a few slow shared causes, at one row a second."""
    random = np.random.default_rng(0)
    mixing = random.normal(size=(CAUSES, sensors))
    periods = random.uniform(200, 3000, CAUSES)
    shifts = 3 * random.normal(size=(3, sensors)) * (random.random((3, sensors)) < 0.1)
    for start in range(0, rows, BLOCK_ROWS):
        steps = np.arange(start, min(start + BLOCK_ROWS, rows))
        values = 50 + np.sin(steps[:, None] / periods) @ mixing
        values += 0.3 * random.standard_normal(values.shape)
        for i, span in enumerate(fault_spans(rows)):
            values[(span.start <= steps) & (steps < span.stop)] += shifts[i % 3]
        columns = {f"s{i:03}": column for i, column in enumerate(values.round(3).T.copy())}
        yield pa.table({"time": START + steps} | columns)


def write_wide(path: Path, sensors: int, rows: int) -> Path:
    with path.open("wb") as file:
        for i, block in enumerate(blocks(sensors, rows)):
            pyarrow.csv.write_csv(block, file, pyarrow.csv.WriteOptions(include_header=not i))
    return path
