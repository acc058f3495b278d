"""Live steps that no grid spaces: cycles, and rows that come without a time."""

from collections import deque

from faultlore_edge.core.assembly import LINGER, SECOND, Assembly
from faultlore_edge.core.backlog import Samples
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import NO_TIME

RECENT_CYCLES = 8
OTHER_CLOCK_STEPS = 100
BURST = SECOND // 20
BURST_MEMORY = 0.8


class Sequence:
    """A step ends when a sensor comes again, or when samples of another time begin."""

    def __init__(self, assembly: Assembly, layout: Layout) -> None:
        self._assembly = assembly
        self._waveforms = {sensor.name for sensor in layout.sensors if sensor.length > 1}
        self._near = assembly.step // 2 or LINGER
        self._recent: deque[int] = deque(maxlen=RECENT_CYCLES)
        self._scalars: Samples = {}
        self._scalars_time: int | None = None

    def add(self, time: int | None, samples: Samples, now: int) -> None:
        assembly = self._assembly
        stamp = now if time is None else time
        if now - assembly.opened_at > assembly.silence_limit or time == NO_TIME:
            self._recent.clear()
        if self._belongs(time, samples, now):
            assembly.join(assembly.time, samples, now)
        elif time in self._recent:
            assembly.counts["duplicates"] += len(samples)
        elif self._waveforms and samples and self._waveforms.isdisjoint(samples):
            # Scalars may come far more often than cycles, so they open no step.
            if time != self._scalars_time:
                assembly.hold(self._scalars)
                self._scalars, self._scalars_time = {}, time
            self._scalars.update(samples)
        else:
            self._recent.append(stamp)
            scalars, self._scalars = self._scalars, {}
            if self._scalars_time != time:
                assembly.hold(scalars)
                scalars = {}
            assembly.begin(stamp, scalars | samples, now)

    def _belongs(self, time: int | None, samples: Samples, now: int) -> bool:
        assembly = self._assembly
        if assembly.number < 0 or not samples or not assembly.samples.keys().isdisjoint(samples):
            return False
        if time is None:
            return not assembly.step or now - assembly.opened_at < self._near
        apart = abs(time - assembly.time)
        other_clock = assembly.is_open and apart > 2 * OTHER_CLOCK_STEPS * self._near
        return apart < self._near or other_clock


class Bursts:
    """Tells rows that were queued, or are being replayed, from a feed that outruns the grid.

    Without times the two differ only in pace: in a burst, whole rows follow within milliseconds.
    """

    def __init__(self, step: int) -> None:
        self._limit = min(BURST, step // 10)
        self._known: set[str] = set()
        self._row: set[str] = set()
        self._row_began = 0
        self._usual = 0.0

    def begins_row(self, samples: Samples, now: int) -> bool:
        """Whether the samples begin a row of a burst."""
        if self._row and self._row.isdisjoint(samples):
            self._row.update(samples)
            return False
        self._known |= self._row
        whole = 0 < len(self._row) == len(self._known)
        took = min(now - self._row_began, SECOND) if self._row else 0
        self._usual = BURST_MEMORY * self._usual + (1 - BURST_MEMORY) * took
        self._row, self._row_began = set(samples), now
        return whole and min(took, self._usual) < self._limit
