"""From levels to an alarm that does not chatter."""

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_schemas.detection import DetectionSettings

RELEASE = 0.7
"""Hysteresis: the level that raises the alarm is 1, but only one below this lets it go."""


class Alarm:
    def __init__(self, settings: DetectionSettings) -> None:
        self._on_delay, self._off_delay = settings.on_delay, settings.off_delay
        self.clear()

    def clear(self) -> None:
        self.on = False
        self._contrary_steps = 0

    def update(self, levels: Floats) -> Bools:
        """Whether the alarm is on after each of these steps."""
        states = []
        for level in levels.tolist():
            contrary = level < RELEASE if self.on else level > 1
            self._contrary_steps = self._contrary_steps + 1 if contrary else 0
            if self._contrary_steps >= (self._off_delay if self.on else self._on_delay):
                self.on, self._contrary_steps = not self.on, 0
            states.append(self.on)
        return np.array(states, dtype=np.bool_)
