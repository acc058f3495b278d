"""Sensor or process? A sensor is suspect when everything else is in order without it."""

import numpy as np

from faultlore_edge.core.alarms import RELEASE
from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.relations import Relations
from faultlore_edge.core.smoothing import Pace
from faultlore_edge.core.windows import Lookback

NOBODY = -1
NEAR_TIE = 0.8
"""Sensors that only predict each other have the same misfit; their own evidence decides."""
IN_ORDER = 0.7
"""Every other sensor's own evidence must be below this share of its limit."""
CONVINCED = 3
"""After this many reviews in a row that no one sensor passes, the trouble is the process's."""


class Suspects:
    """In doubt it is the process: a crew that is sent to an instrument leaves the machine running.

    A process fault often reaches one sensor first, so a sensor that is not flagged is named only
    once the trouble has lasted. One that settles until one sensor shows it stays the process's.
    """

    def __init__(self, relations: Relations, pace: Pace, waveforms: Bools) -> None:
        self._relations, self._waveforms = relations, waveforms
        self._span = round(2 / pace.evidence) - 1
        self._review_every = self._span // 4
        self._suspect = NOBODY
        self._failed_reviews = self._steps_beyond = self._age = self._flagged = 0
        self.restart()

    def restart(self) -> None:
        self._recent = Lookback(self._span, len(self._waveforms))

    def follow(self, levels: Floats, own: Floats, flagged: Bools, level: Floats) -> Ints:
        """The suspect at each step. The first three are (steps, sensors).

        `own` is each autoencoder's evidence; `flagged` sensors are stuck or out of range.
        """
        recent, suspects = self._recent.extend(levels), []
        counts = flagged.sum(axis=1).tolist()
        for step, height in enumerate(level.tolist()):
            self._age += 1
            # Telling that a sensor is stuck takes time, so each new one reopens the question.
            self._failed_reviews *= counts[step] <= self._flagged
            self._flagged = counts[step]
            if height < RELEASE:
                self._failed_reviews = self._steps_beyond = self._age = 0
            elif height > 1 and self._failed_reviews < CONVINCED:
                if self._steps_beyond % self._review_every == 0:
                    span = recent[step : step + self._span]
                    found = self._review(span, own[step], flagged[step])
                    self._failed_reviews = (self._failed_reviews + 1) * (found == NOBODY)
                    settled = self._age >= self._span or flagged[step, found]
                    self._suspect = found if settled else NOBODY
                self._steps_beyond += 1
            suspects.append(self._suspect)
        return np.array(suspects, np.int64)

    def _review(self, recent: Floats, own: Floats, flagged: Bools) -> int:
        troubled = np.flatnonzero(own > 1)
        if np.array_equal(troubled, np.flatnonzero(flagged)) and len(troubled):
            # Several instruments can fail together, as when their cable does.
            candidates = troubled
        elif len(troubled) > 1 or len(own) == 1:
            return NOBODY
        else:
            candidates = troubled if len(troubled) else self._most_at_odds(recent, own)
            # A machine can change one waveform by itself, and no other sensor can deny it.
            if self._waveforms[candidates[0]]:
                return NOBODY
        if np.delete(own, candidates).max(initial=0) > IN_ORDER:
            return NOBODY
        without = recent.copy()
        without[:, candidates] = np.nan
        remaining = np.abs(self._relations.evidence(without).mean(axis=0)).max()
        return int(candidates[0]) if remaining <= 1 else NOBODY

    def _most_at_odds(self, recent: Floats, own: Floats) -> Ints:
        misfit = self._relations.misfit(recent)
        tied = np.flatnonzero(misfit >= NEAR_TIE * misfit.max())
        return tied[[own[tied].argmax()]]
