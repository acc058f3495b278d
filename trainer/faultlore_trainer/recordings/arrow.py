"""Arrow columns as numpy arrays. Arrow's own conversion imports pandas, which takes 0.3 s."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faultlore_edge.core.arrays import Bools, Floats, Ints


def floats(column: pa.Array) -> Floats:
    """NaN for nulls. Text is parsed exactly as `float` parses it, or raises ArrowInvalid."""
    numbers = column.cast(pa.float64(), safe=False)
    if not numbers.null_count:
        return np.from_dlpack(numbers)
    result = np.full(len(numbers), np.nan)
    result[bools(numbers.is_valid())] = np.from_dlpack(numbers.drop_null())
    return result


def ints(column: pa.Array) -> Ints:
    """Of a column without nulls."""
    return np.from_dlpack(column.cast(pa.int64()))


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
    return [(text or "").strip() for text in coded.dictionary.to_pylist()], ints(coded.indices)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)
