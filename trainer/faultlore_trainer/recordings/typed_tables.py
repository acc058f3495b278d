"""Parquet files, numpy archives and data frames as tables."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import from_numpy, is_list, strings
from faultlore_trainer.recordings.table import Batch, Table

if TYPE_CHECKING:
    import pandas as pd

CELLS_IN_A_BATCH = 1 << 22
DAMAGED_ARCHIVE = (ValueError, EOFError, RuntimeError, BadZipFile, zlib.error)


@contextmanager
def open_parquet(path: Path) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with (
        blaming(f"{path}: cannot be read as Parquet", pa.ArrowException, UnicodeError),
        path.open("rb") as file,
    ):
        parquet = ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        names = [name.strip() for name in parquet.schema_arrow.names]
        batches = parquet.iter_batches(CELLS_IN_A_BATCH // max(len(names), 64))
        yield Table(path, names, _numbered(batch.columns for batch in batches), place="row")


def frame_table(frame: "pd.DataFrame", name: Path) -> Table:
    import pandas as pd

    series = [(str(label).strip(), column) for label, column in frame.items()]
    if frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index):
        levels = frame.index.to_frame(index=False).items()
        series += [(label if isinstance(label, str) else "", column) for label, column in levels]
    columns = []
    for _, column in series:
        try:
            array = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # numbers with "Bad" among them
            array = pa.array(column.astype("string"), from_pandas=True)
        columns.append(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)
    return Table(name, [label for label, _ in series], _numbered([columns]), place="row")


def npz_table(path: Path) -> Table:
    with blaming(path), path.open("rb") as file:
        if not is_zipfile(file):
            raise FaultloreError(f"{path}: not an npz archive, or cut short")
    with (
        blaming(f"{path}: needs plain arrays", *DAMAGED_ARCHIVE),
        np.load(path) as archive,
    ):
        # A lone number, such as a sampling rate, is not a sensor.
        arrays = {name.strip(): array for name, array in archive.items() if np.ndim(array)}
    _check_shapes(path, arrays)
    columns = [_column(array) for array in arrays.values()]
    names = ["time (s)" if name_key(name) == "time" else name for name in arrays]
    return Table(path, names, _numbered([columns]), place="cycle")


def _check_shapes(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    if not arrays:
        raise FaultloreError(f"{path}: holds no arrays")
    first = max(arrays, key=lambda name: (name_key(name) != "time", arrays[name].ndim))
    for name, array in arrays.items():
        if array.ndim > 2 or array.dtype.kind not in ("biufMmUS" if array.ndim == 1 else "biuf"):
            cause = f"is {array.dtype} {array.shape}, not real numbers as (cycles, samples)"
            raise FaultloreError(f"{path}: {name!r} {cause}")
        if len(array) != len(arrays[first]):
            cause = f"has {len(array)} cycles, but {first!r} has {len(arrays[first])}"
            raise FaultloreError(f"{path}: {name!r} {cause}")


def _column(array: NDArray[Any]) -> pa.Array:
    if array.ndim == 2 and array.shape[1] != 1:
        offsets = from_numpy(np.arange(len(array) + 1) * array.shape[1])
        return pa.LargeListArray.from_arrays(offsets, from_numpy(array.astype(float).ravel()))
    if array.dtype.kind in "US":
        return strings(array.astype(str).tolist())
    kinds = {"M": "datetime64[ns]", "m": "timedelta64[ns]", "i": "int64", "u": "uint64"}
    return from_numpy(array.ravel().astype(kinds.get(array.dtype.kind, "float64")))


def _numbered(batches: Iterable[Sequence[pa.Array]]) -> Iterator[Batch]:
    start = 0
    for columns in filter(None, batches):
        stop = start + len(columns[0])
        yield Batch([_plain(column) for column in columns], np.arange(start, stop))
        start = stop


def _plain(column: pa.Array) -> pa.Array:
    """One type for all text, and nothing but nulls for what is neither number nor time."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) or pa.types.is_time(kind):
        return column.cast(pa.string())
    if pa.types.is_decimal(kind):
        return column.cast(pa.string())  # a direct cast is off in the last digit
    inner = kind.value_type if is_list(column) else kind
    usable = pa.types.is_primitive(inner) or pa.types.is_string(kind)
    return column if usable and not pa.types.is_null(inner) else pa.nulls(len(column), pa.string())
