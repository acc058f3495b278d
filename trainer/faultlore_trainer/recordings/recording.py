"""A recording in memory."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.layout import Layout, spans
from faultlore_edge.tables import listed
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import name_key

log = logging.getLogger("faultlore")


@dataclass(frozen=True, eq=False)
class Recording:
    path: Path
    sensors: tuple[str, ...]
    """Sorted as an export's are, which spares `arranged` a copy."""
    lengths: tuple[int, ...]
    """Each sensor's samples in one row: 1 for a scalar."""
    times: Ints | None
    """(rows,) nanoseconds since 1970 in UTC, strictly rising."""
    values: Floats
    """(rows, sum(lengths)), NaN where absent or bad. Never infinite."""
    bad: Bools
    """(rows, sensors) True where the file had text or a bad quality code."""
    renumbered_from: int | None = None
    """The first row that has another place in the file, once sorted, merged or pivoted."""
    unusable: tuple[str, ...] = ()
    """Columns or tags that were left out because they hold no usable number."""

    def __len__(self) -> int:
        return len(self.values)

    def samples(self, sensor: int) -> Floats:
        """(rows, length) of one sensor, as a view."""
        start = sum(self.lengths[:sensor])
        return self.values[:, start : start + self.lengths[sensor]]

    def arranged(self, layout: Layout) -> "Recording":
        """The layout's sensors in its order, NaN for those that this recording lacks."""
        lengths = tuple(sensor.length for sensor in layout.sensors)
        positions = {name_key(name): i for i, name in enumerate(self.sensors)}
        sources = [positions.get(name_key(name)) for name in layout.names]
        if sources == list(range(len(self.sensors))) and lengths == self.lengths:
            return replace(self, sensors=layout.names)
        absent = [name for name, i in zip(layout.names, sources, strict=True) if i is None]
        if len(absent) == len(layout):
            raise none_of(self.path, layout.names, self.sensors)
        if absent:
            log.warning("%s: has no %s; treated as missing", self.path, listed(absent))
        values = np.full((len(self), layout.raw_width), np.nan)
        bad = np.zeros((len(self), len(layout)), dtype=bool)
        own = spans(self.lengths)
        for target, source in enumerate(sources):
            if source is None:
                continue
            if self.lengths[source] != lengths[target]:
                raise FaultloreError(
                    f"{self.path}: {self.sensors[source]!r} has a length of "
                    f"{self.lengths[source]} samples here, but {lengths[target]} is expected"
                )
            values[:, layout.raw_spans[target]] = self.values[:, own[source]]
            bad[:, target] = self.bad[:, source]
        return replace(self, sensors=layout.names, lengths=lengths, values=values, bad=bad)


def none_of(path: Path, wanted: Collection[str], found: Collection[str]) -> FaultloreError:
    return FaultloreError(
        f"{path}: has none of the sensors {listed(wanted)}; it has {listed(found)}"
    )
