"""A folder with one file per cycle, as a table with a list of samples in each cell."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from faultlore_edge.core.arrays import Floats
from faultlore_edge.tables import WORKBOOKS
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import from_numpy
from faultlore_trainer.recordings.paths import is_hidden, natural_order
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.recordings.table import Batch, Table

SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", *WORKBOOKS)
NOT_CYCLES = ("labels", "faults")


def folder_table(folder: Path, read: Callable[[Path], Recording]) -> Table:
    """Cycles follow their files' names, or their times where these do not all start alike."""
    with blaming(folder):
        files = sorted(filter(_is_cycle, folder.iterdir()), key=natural_order)
    if not files:
        raise FaultloreError(f"{folder}: a folder needs one CSV file per cycle, and this has none")
    cycles = [read(file) for file in files]
    names = {
        name_key(name): name
        for cycle in reversed(cycles)
        for name in cycle.sensors + cycle.unusable
    }
    samples = [_samples(cycle) for cycle in cycles]
    columns = []
    for key in names:
        parts = [cycle.get(key, np.empty(0)) for cycle in samples]
        offsets = from_numpy(np.cumsum([0, *map(len, parts)]))
        columns.append(pa.LargeListArray.from_arrays(offsets, from_numpy(np.concatenate(parts))))
    starts = np.array([cycle.times.min() for cycle in cycles if cycle.times is not None])
    ends = np.array([cycle.times.max() for cycle in cycles if cycle.times is not None])
    apart = len(set(starts)) == len(cycles) and (np.sort(starts)[1:] >= np.sort(ends)[:-1]).all()
    if apart and starts.any():
        names["time"] = "time"
        columns.append(from_numpy(starts).cast(pa.timestamp("ns", "UTC")))
    batch = Batch(columns, np.arange(len(cycles)))
    return Table(folder, list(names.values()), iter([batch]), place="cycle")


def _is_cycle(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not is_hidden(path) and path.stem not in NOT_CYCLES


def _samples(cycle: Recording) -> dict[str, Floats]:
    """A slower sensor leaves cells blank, which are skipped. A bad cell keeps its place."""
    if max(cycle.lengths) > 1:
        raise FaultloreError(f"{cycle.path}: holds many cycles; name the file, not its folder")
    present = ~np.isnan(cycle.values) | cycle.bad
    return {name_key(name): cycle.values[present[:, i], i] for i, name in enumerate(cycle.sensors)}
