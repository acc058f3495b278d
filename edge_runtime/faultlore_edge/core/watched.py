"""What the detector watches of each sensor's frame."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.signals import BANDS

SPEED_PLAY = 0.05
"""A machine's speed moves its tones by about this share when the load changes."""


def _band_pooling() -> Floats:
    bands = np.arange(BANDS) + 0.5
    weights = 1 / (1 + ((bands[:, None] - bands) / (1 + SPEED_PLAY * bands)) ** 2) ** 2
    pooling: Floats = weights / weights.sum(axis=0)
    return pooling


POOLING = _band_pooling()


class Watched:
    """Frames as they are, except that a waveform's bands share energy with their neighbours.

    Otherwise a tone that slips from one band into the next would be a large change in both.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        parts = list(zip(layout.sensors, layout.frame_spans, strict=True))
        self.spans = [
            slice(span.start, span.start + BANDS) if sensor.transform == "bands" else span
            for sensor, span in parts
        ]
        self._waveforms = [
            self.spans[i] for i, (s, _) in enumerate(parts) if s.transform == "bands"
        ]

    def frames(self, frames: Floats) -> Floats:
        if self._waveforms:
            frames = frames.copy()
        for span in self._waveforms:
            frames[:, span] = np.log(np.exp(frames[:, span]) @ POOLING)
        return frames

    def levels(self, watched: Floats) -> Floats:
        """One number for each sensor and step: a value, a cycle's mean, a waveform's energy."""
        if not self.layout.cyclic:
            return watched
        return np.column_stack(
            [
                np.log(np.exp(watched[:, span]).sum(axis=1))
                if span in self._waveforms
                else watched[:, span].mean(axis=1)
                for span in self.spans
            ]
        )

    def dense_groups(self) -> list[list[int]]:
        """The fused graph's inputs: the sensors with a dense autoencoder, grouped by width."""
        groups: dict[int, list[int]] = {}
        for position, span in enumerate(self.spans):
            if self.layout.sensors[position].transform != "spectrum":
                groups.setdefault(span.stop - span.start, []).append(position)
        return list(groups.values())
