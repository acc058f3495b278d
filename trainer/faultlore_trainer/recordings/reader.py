"""Any recording, whatever its form."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow.csv

from faultlore_schemas.errors import blaming
from faultlore_schemas.files import FileOptions
from faultlore_trainer.recordings.arrow import floats
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.recordings.times import nanoseconds, read_times


def read_recording(
    path: Path,
    options: FileOptions | None = None,
    ignore: Collection[str] = (),
    only: Collection[str] | None = None,
) -> Recording:
    with blaming(path):
        if path.suffix == ".npz":
            arrays = dict(np.load(path))
            times = nanoseconds(arrays.pop("time").astype(float)) if "time" in arrays else None
        else:
            table = pyarrow.csv.read_csv(path)
            columns = {n: table[n].combine_chunks() for n in table.column_names}
            time = columns.pop("time", None)
            times = None if time is None else read_times(time, "time", options or FileOptions())[0]
            arrays = {n: floats(c)[:, None] for n, c in columns.items() if n not in ignore}
    names = tuple(sorted(n for n in arrays if n not in ignore))
    values = np.hstack([arrays[n] for n in names]).astype(float)
    lengths = tuple(arrays[n].shape[1] for n in names)
    return Recording(path, names, lengths, times, values, np.zeros((len(values), len(names)), bool))
