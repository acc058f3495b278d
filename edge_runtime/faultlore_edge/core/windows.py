"""From steps to the unbroken runs of frames that windows slide over."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Codes, Floats, Ints
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import NO_TIME, Status, Steps

LONG_GAP = 10
"""Windows close over a gap of fewer steps than this. After a longer one they start again."""


class Phase(IntEnum):
    LIVE = 0
    NO_DATA = 1
    OFF = 2


class Segment(NamedTuple):
    phase: Phase
    span: slice
    fresh: bool
    """A live segment that does not carry on from the live steps before it."""


def equal_runs(labels: NDArray[Any]) -> list[slice]:
    """The spans over which a label does not change.

    >>> equal_runs(np.array([7, 7, 3]))
    [slice(0, 2, None), slice(2, 3, None)]
    """
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(labels)])]


def phases(steps: Steps) -> NDArray[Any]:
    heard = ((steps.status == Status.OK) | (steps.status >= Status.STUCK)).any(axis=1)
    usable = (steps.status == Status.OK).any(axis=1)
    return np.select([heard & ~steps.running, usable], [Phase.OFF, Phase.LIVE], Phase.NO_DATA)


class Segmenter:
    """Splits a stream where the data stops, the machine stops, or the clock is set back."""

    def __init__(self) -> None:
        self._gap = LONG_GAP
        self._latest = int(NO_TIME)

    def split(self, steps: Steps) -> Iterator[Segment]:
        times = steps.times.tolist()
        if not times:
            return
        if not steps.status.any() and steps.running.all() and times == sorted(times):
            runs = [(Phase.LIVE, slice(0, len(times)))]
        else:
            phase = phases(steps)
            set_backs = np.cumsum(np.append(False, steps.times[1:] < steps.times[:-1]))
            spans = equal_runs(set_backs * len(Phase) + phase)
            runs = [(Phase(phase[span.start]), span) for span in spans]
        for kind, span in runs:
            if kind is Phase.OFF or times[span.start] < self._latest:
                self._gap = LONG_GAP
            self._latest = times[span.stop - 1]
            yield Segment(kind, span, kind is Phase.LIVE and self._gap >= LONG_GAP)
            self._gap = 0 if kind is Phase.LIVE else self._gap + span.stop - span.start


def unbroken_runs(steps: Steps) -> list[Ints]:
    """The positions of the live steps, one array for each run that windows slide over."""
    runs: list[list[int]] = []
    for phase, span, fresh in Segmenter().split(steps):
        if fresh:
            runs.append([])
        if phase is Phase.LIVE:
            runs[-1].extend(range(span.start, span.stop))
    return [np.array(run) for run in runs]


def trusted(layout: Layout, frames: Floats, status: Codes) -> Floats:
    """`frames` with NaN for each sensor that is not OK, so it cannot pass for a process fault."""
    if not status.any():
        return frames
    return np.where(status[:, layout.frame_owner] == Status.OK, frames, np.nan)


class Lookback:
    """Puts the frames before a batch in front of it, so that each of its steps has a window."""

    def __init__(self, window: int, width: int) -> None:
        self._recent = np.full((window - 1, width), np.nan)

    def extend(self, frames: Floats) -> Floats:
        sequence = np.concatenate([self._recent, frames])
        self._recent = sequence[len(frames) :]
        return sequence


def along_run(
    extract: Callable[[Floats], Floats], window: int, frames: Floats, block: int
) -> Floats:
    """What `extract` makes of each frame's window in an unbroken run, `block` frames a call."""
    lookback = Lookback(window, frames.shape[1])
    parts = np.split(frames, range(block, len(frames), block))
    return np.concatenate([extract(lookback.extend(part)) for part in parts])
