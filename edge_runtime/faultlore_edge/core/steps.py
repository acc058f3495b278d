"""Steps: an asset's samples on its time grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from faultlore_edge.core.arrays import Bools, Codes, Floats, Ints

NO_TIME = np.iinfo(np.int64).min
"""The time of a step from a recording without times; numpy reads it as NaT."""


class Status(IntEnum):
    """A sensor's condition at one step. MISSING, BAD and STALE leave NaN in the values."""

    OK = 0
    MISSING = 1
    BAD = 2
    STALE = 3
    STUCK = 4
    OUT_OF_RANGE = 5


@dataclass(frozen=True, slots=True)
class Steps:
    times: Ints
    """(steps,) nanoseconds since 1970 in UTC, or NO_TIME."""
    rows: Ints
    """(steps,) the newest data row of the file in each step; -1 when live."""
    values: Floats
    """(steps, layout.raw_width) raw samples, sensor after sensor. Never infinite."""
    status: Codes
    """(steps, sensors) Status codes. A step without an OK sensor has no data."""
    running: Bools
    """(steps,) False while the machine is off or still settling."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: slice | Ints | Bools) -> "Steps":
        return Steps(*(getattr(self, field)[which] for field in self.__slots__))

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        return cls(*(np.concatenate([getattr(p, field) for p in parts]) for field in cls.__slots__))


def iso_times(times: Ints) -> list[str | None]:
    """ISO 8601 in UTC, with a fraction only where a time has one.

    >>> iso_times(np.array([0, 1_500_000_000, NO_TIME]))
    ['1970-01-01T00:00:00Z', '1970-01-01T00:00:01.5Z', None]
    """
    texts = np.datetime_as_string(times.view("datetime64[ns]")).tolist()
    return [None if text == "NaT" else text.rstrip("0").rstrip(".") + "Z" for text in texts]
