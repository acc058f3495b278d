"""The newest step of a live feed, while its samples arrive."""

from collections import Counter

from faultlore_edge.core.backlog import Backlog, Samples, only
from faultlore_edge.core.grid import Gap
from faultlore_edge.core.health import FOREVER
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import NO_TIME
from faultlore_schemas.intake import IntakeSettings

SECOND = 10**9
LINGER = SECOND // 4
"""How long a row that lacks some sensors waits for them."""
PIECEWISE_LINGER = 2 * SECOND
"""The same for cycles, and for old data that comes one value a message."""
TORN_ROW_WAIT = 60 * SECOND
"""The same for a row that stops halfway, as when a replay is paused between two values."""
MIN_SILENCE = 5 * SECOND
SILENT_AFTER_STEPS = 3
PACE_DECAY = 0.9


class Assembly:
    """A sensor's first sample in a step is its value there, and later ones are held for the next.

    So a step that has every sensor can close at once, and the order of its messages never counts.
    """

    def __init__(self, layout: Layout, settings: IntakeSettings, now: int, share: float) -> None:
        self.backlog = Backlog(layout, share)
        self.counts: Counter[str] = Counter()
        self.step = settings.step_ns or 0
        self.quiet_steps = settings.quiet_steps
        self.number = -1
        self.time = int(NO_TIME)
        self.samples: Samples = {}
        """Those of the newest step, also once it has closed."""
        self.previous: Samples = {}
        self.is_open = False
        self.opened_at = now
        self.pace = 0.0
        """The longest recent wait from one step to the next, by the wall clock."""
        self._width, self._cyclic = len(layout), layout.cyclic
        self._staggered = settings.staggered
        self._held: Samples = {}
        self._joined_at = now
        self._pieces = self._previous_pieces = self._earlier_width = 0
        self._whole_time = int(NO_TIME)
        self._sensor_times: dict[str, int] = {}

    def begin(self, time: int, samples: Samples, now: int, gap: Gap | None = None) -> None:
        """Open the next step. After a `gap`, that is the one past its end."""
        self.flush()
        if self.number >= 0:
            waited = now - self.opened_at
            # A wait that was reported as silence is an outage, not the feed's pace.
            if waited > MIN_SILENCE:
                waited = min(waited, self.silence_limit)
            self.pace = max(waited, PACE_DECAY * self.pace)
        if gap:
            self.backlog.add_gap(gap)
        self.number = gap.numbers.stop if gap else self.number + 1
        self._earlier_width, self._previous_pieces = len(self.previous), self._pieces
        self.previous, self.samples, self._pieces = self.samples, samples, 1
        self.time, self.is_open = time, True
        self.opened_at = self._joined_at = now
        if len(samples) == self._width:
            self.close()

    def join(self, time: int, samples: Samples, now: int) -> None:
        """Add samples that belong to the newest step."""
        own = self.samples
        self._joined_at = now
        self._pieces += 1
        for name in samples:
            if self.is_open and name not in own:
                own[name] = samples[name]
            else:
                self._join_extra(time, name, samples[name])
        if time != self.time and abs(time - self.time) > LINGER // 2:
            self._staggered = True
        if len(own) == self._width:
            self.close()

    def _join_extra(self, time: int, name: str, value: object) -> None:
        if name not in self.samples:
            self._held[name], self._staggered = value, True
            self.counts["late"] += 1
        elif time != self.time:
            self._held[name] = value
        else:
            self.counts["duplicates"] += 1

    def hold(self, samples: Samples) -> None:
        """Samples that open no step, but stand in for their sensors from the next one on."""
        self._held.update(samples)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.backlog.add_step(self.time, self.number, self.samples)
            if len(self.samples) == self._width:
                self._whole_time = self.time
            else:
                self._sensor_times.update(dict.fromkeys(self.samples, self.time))

    def flush(self) -> None:
        self.close()
        if self._held:
            self.backlog.add_held(self.number, self._held)
            self._held = {}

    def restart(self) -> None:
        self.close()
        self.backlog.add_restart()
        self._held, self._whole_time, self._sensor_times = {}, int(NO_TIME), {}

    def continue_from(self, old: "Assembly", shared: list[str]) -> None:
        self.number, self.time, self.is_open = old.number, old.time, old.is_open
        self.opened_at, self._joined_at, self.pace = old.opened_at, old._joined_at, old.pace
        self.samples, self._held = only(shared, old.samples), only(shared, old._held)
        self._whole_time, self._sensor_times = old._whole_time, old._sensor_times

    def newest_time(self, name: str) -> int:
        """Of the newest step in which the sensor came."""
        if name in self.samples:
            return self.time
        return max(self._whole_time, self._sensor_times.get(name, self._whole_time))

    @property
    def real_time(self) -> bool:
        """Whether the samples' clock agrees with the wall clock, unlike that of a replay."""
        return abs(self.time - self.opened_at) < MIN_SILENCE + 2 * self.step

    @property
    def silence_limit(self) -> int:
        expected = self.step * (1 + self.quiet_steps) if self.real_time or not self.pace else 0
        return max(MIN_SILENCE, SILENT_AFTER_STEPS * int(max(self.pace, expected)))

    @property
    def due(self) -> int:
        """When to stop waiting for the sensors that the open step lacks."""
        if not self.is_open:
            return FOREVER
        if self._torn():
            return self._joined_at + TORN_ROW_WAIT
        piecewise = self._cyclic or (self._pieces >= len(self.samples) and not self.real_time)
        soonest = self._joined_at + (PIECEWISE_LINGER if piecewise else LINGER)
        if not self._staggered:
            return soonest
        if self.step and (self.real_time or not self.pace):
            return self.opened_at + self.step + LINGER
        return soonest + SILENT_AFTER_STEPS * int(self.pace or MIN_SILENCE)

    def _torn(self) -> bool:
        if self._pieces >= self._previous_pieces or not self.samples.keys() < self.previous.keys():
            return False
        steady = len(self.previous) == self._earlier_width
        in_order = all(a == b for a, b in zip(self.samples, self.previous, strict=False))
        return (steady or in_order) and not self.real_time
