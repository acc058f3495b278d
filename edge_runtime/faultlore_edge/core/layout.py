"""Where each sensor sits in a step's raw samples and in its frame."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.signals import frame_width, transformed
from faultlore_schemas.names import name_key
from faultlore_schemas.sensors import Sensor


def spans(widths: Iterable[int]) -> tuple[slice, ...]:
    """Consecutive slices of the given widths."""
    return tuple(slice(start, stop) for start, stop in pairwise(accumulate(widths, initial=0)))


class Layout:
    """A frame is one step after fixed signal processing: what every fitted model reads."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self.sensors = tuple(sensors)
        self.names = tuple(sensor.name for sensor in sensors)
        widths = [frame_width(sensor) for sensor in sensors]
        self.raw_spans = spans(sensor.length for sensor in sensors)
        self.frame_spans = spans(widths)
        self.raw_width = self.raw_spans[-1].stop
        self.frame_width = self.frame_spans[-1].stop
        self.frame_owner = np.repeat(np.arange(len(sensors)), widths)
        """The sensor that each frame column belongs to."""
        self.cyclic = self.raw_width > len(sensors)
        """True when each step is a cycle or waveform of its own, not a row of a time series."""
        self._all_raw = all(sensor.transform == "raw" for sensor in sensors)
        self._positions = {name_key(name): i for i, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.sensors)

    def position(self, name: str) -> int | None:
        return self._positions.get(name_key(name))

    def frames(self, values: Floats) -> Floats:
        """(steps, raw_width) to (steps, frame_width). NaN samples give NaN frames."""
        if self._all_raw:
            return values
        parts = zip(self.sensors, self.raw_spans, strict=True)
        return np.hstack([transformed(sensor, values[:, span]) for sensor, span in parts])
