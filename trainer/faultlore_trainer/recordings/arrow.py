"""Arrow columns as numpy arrays. Arrow's own conversion imports pandas, which takes 0.3 s."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Bools, Floats, Ints


def floats(column: pa.Array) -> Floats:
    """NaN for nulls. Text is parsed exactly as `float` parses it, or raises ArrowInvalid."""
    numbers = column.cast(pa.float64(), safe=False)
    if not numbers.null_count:
        return np.asarray(np.from_dlpack(numbers), np.float64)
    result = np.full(len(numbers), np.nan)
    result[bools(numbers.is_valid())] = np.from_dlpack(numbers.drop_null())
    return result


def ints(column: pa.Array) -> Ints:
    """Of a column without nulls."""
    return np.asarray(np.from_dlpack(column.cast(pa.int64())), np.int64)


def bools(column: pa.Array) -> Bools:
    """False for nulls."""
    return np.from_dlpack(pc.and_kleene(column, column.is_valid()).cast(pa.uint8())).view(bool)


def matching(column: pa.Array, pattern: str) -> Bools:
    return bools(pc.match_substring_regex(column, pattern))


def chosen(column: pa.Array, keep: Bools) -> pa.Array:
    if keep.all():
        return column
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return column.filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits]))


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type))


def distinct(column: pa.Array) -> tuple[list[str], Ints]:
    """A column's distinct texts, stripped, and which one each cell holds. A null is ""."""
    coded = column.cast(pa.string()).dictionary_encode(null_encoding="encode")
    texts = [(text or "").replace("\0", "").strip() for text in coded.dictionary.to_pylist()]
    return texts, ints(coded.indices)


def strings(texts: Sequence[str]) -> pa.Array:
    """An empty text becomes a null."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    parts = (np.packbits(np.diff(offsets) > 0, bitorder="little"), offsets, b"".join(encoded))
    buffers = [pa.py_buffer(part) for part in parts]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Of one dimension, holding numbers or times."""
    values = np.ascontiguousarray(values)
    raw = values.view(np.uint8)
    valid = np.packbits(~np.isnat(values), bitorder="little") if values.dtype.kind in "Mm" else None
    buffers = [None if valid is None else pa.py_buffer(valid), pa.py_buffer(raw)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def holds(column: pa.Array, character: str) -> bool:
    """Whether a text column may hold an ASCII character: far quicker than a search by cell."""
    text = column.buffers()[2]
    return text is not None and character.encode() in text.to_pybytes()


def is_list(column: pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
