"""Putting values on one row per time, in time order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.steps import iso_times
from faultlore_edge.tables import listed
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import setting
from faultlore_trainer.recordings.recording import Recording, log

MAX_VALUES = 1_000_000_000
MAX_SHARE_IN_CONFLICT = 0.25
"""Beyond this, repeated times are the table's shape, not a logger's slips."""


class Assembly:
    """A recording's arrays while they are filled. Of two values for one time, the later wins."""

    def __init__(self, path: Path, times: Ints | None, rows: int, lengths: Sequence[int]) -> None:
        if rows * sum(lengths) > MAX_VALUES:
            raise FaultloreError(
                f"{path}: {rows:,} times by {sum(lengths):,} values is past the limit of "
                f"{MAX_VALUES:,}; export it at a fixed interval, or a shorter period"
            )
        self._path, self._times, self._lengths = path, times, tuple(lengths)
        # Left unwritten, so that memory is taken no faster than the file's blocks give it up.
        self.values = np.empty((rows, sum(lengths)))
        self.bad = np.zeros((rows, len(lengths)), dtype=bool)
        self._conflicts = 0
        self._first_conflict = rows

    def overlay(self, rows: Ints, columns: Ints, values: Floats) -> None:
        """Write cells that may already have a value, or come twice. None is NaN."""
        before = self.values[rows, columns]
        self.values[rows, columns] = values
        differs = (self.values[rows, columns] != values) | (~np.isnan(before) & (before != values))
        self._conflicts += int(differs.sum())
        self._first_conflict = int(rows[differs].min(initial=self._first_conflict))

    def finished(
        self, sensors: Sequence[str], found: Sequence[str], given: int, renumbered_from: int | None
    ) -> Recording:
        """The file held `given` values, under the names in `found`."""
        if self._conflicts and self._times is not None:
            when = iso_times(self._times[[self._first_conflict]])[0]
            clash = f"{self._conflicts:,} values differ from another at the same time, from {when}"
            if self._conflicts > MAX_SHARE_IN_CONFLICT * given:
                raise FaultloreError(
                    f"{self._path}: {clash}. Export one asset a file, with the times in full (a "
                    f"spreadsheet drops seconds); for a long table, "
                    + setting("tag_column", "its name, and value_column likewise,")
                )
            log.warning("%s: %s; the later row is used", self._path, clash)
        # A good value for the same time outranks a bad one.
        rows, sensor = np.divmod(np.flatnonzero(self.bad), len(self._lengths))
        starts = np.cumsum([0, *self._lengths])
        self.bad[rows, sensor] = np.isnan(self.values[rows, starts[sensor]])
        arrays = self._times, self.values, self.bad
        unusable = tuple(sorted(set(found) - set(sensors)))
        return Recording(
            self._path, tuple(sensors), self._lengths, *arrays, renumbered_from, unusable
        )


def first_moved(places: Ints, kept: Bools) -> int | None:
    """The first row of the file that does not keep its number."""
    moved = (places != np.arange(len(places))) | ~kept
    return int(moved.argmax()) if moved.any() else None


def report_bad(recording: Recording, causes: Mapping[str, int]) -> None:
    counts = recording.bad.sum(axis=0) if causes else np.zeros(0, dtype=int)
    if counts.any():
        worst = [recording.sensors[i] for i in np.argsort(-counts, kind="stable") if counts[i]]
        common = ", ".join(f"{n:,} × {cause[:60]}" for cause, n in Counter(causes).most_common(6))
        found = f"bad values, treated as missing: {counts.sum():,} ({common})"
        log.warning("%s: %s, in %s", recording.path, found, listed(worst))
