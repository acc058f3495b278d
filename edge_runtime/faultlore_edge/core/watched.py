"""What the detector watches of each sensor's frame."""

from collections.abc import Callable

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout, spans
from faultlore_edge.core.signals import BANDS, frame_width
from faultlore_schemas.sensors import Sensor

SEGMENTS = 128
SPEED_PLAY = 0.05
"""A machine's speed moves its tones by about this share when the load changes."""


def _band_pooling() -> Floats:
    bands = np.arange(BANDS) + 0.5
    weights = 1 / (1 + ((bands[:, None] - bands) / (1 + SPEED_PLAY * bands)) ** 2) ** 2
    pooling: Floats = weights / weights.sum(axis=0)
    return pooling


POOLING = _band_pooling()


def _pooled_bands(frames: Floats) -> Floats:
    """Bands share energy with their neighbours, or a tone that slips would change two of them."""
    pooled: Floats = np.log(np.exp(frames[:, :BANDS]) @ POOLING)
    return pooled


def _outline(cycles: Floats) -> Floats:
    """Each segment's mean less and plus its standard deviation: the cycle's shape and its noise."""
    starts = np.linspace(0, cycles.shape[1], SEGMENTS, endpoint=False).astype(int)
    sizes = np.diff(starts, append=cycles.shape[1])
    means = np.add.reduceat(cycles, starts, axis=1) / sizes
    squares = (cycles - means.repeat(sizes, axis=1)) ** 2
    spreads = np.sqrt(np.add.reduceat(squares, starts, axis=1) / sizes)
    return np.hstack([means - spreads, means + spreads])


def _view(sensor: Sensor) -> tuple[Callable[[Floats], Floats], int]:
    """What is done to a sensor's frames, and how wide they are then."""
    if sensor.transform == "bands":
        return _pooled_bands, BANDS
    if sensor.transform == "raw" and sensor.length > 2 * SEGMENTS:
        return _outline, 2 * SEGMENTS
    return np.asarray, frame_width(sensor)


class Watched:
    """Frames as they are, but for a waveform's bands and a long cycle's samples."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._views, widths = zip(*map(_view, layout.sensors), strict=True)
        self.spans = spans(widths)
        self.width = self.spans[-1].stop

    def frames(self, frames: Floats) -> Floats:
        if self.width == self.layout.frame_width:
            return frames
        parts = zip(self._views, self.layout.frame_spans, strict=True)
        return np.hstack([view(frames[:, span]) for view, span in parts])

    def levels(self, watched: Floats) -> Floats:
        """One number for each sensor and step: a value, a cycle's mean, a waveform's energy."""
        if not self.layout.cyclic:
            return watched
        return np.column_stack(
            [
                np.log(np.exp(watched[:, span]).sum(axis=1))
                if sensor.transform == "bands"
                else watched[:, span].mean(axis=1)
                for sensor, span in zip(self.layout.sensors, self.spans, strict=True)
            ]
        )

    def dense_groups(self) -> list[list[int]]:
        """The fused graph's inputs: the sensors with a dense autoencoder, grouped by width."""
        groups: dict[int, list[int]] = {}
        for position, span in enumerate(self.spans):
            if self.layout.sensors[position].transform != "spectrum":
                groups.setdefault(span.stop - span.start, []).append(position)
        return list(groups.values())
