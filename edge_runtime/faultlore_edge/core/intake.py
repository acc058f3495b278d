"""One asset's live intake: samples in, steps out. Each `now` is the wall clock in nanoseconds."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from faultlore_edge.core.assembly import Assembly
from faultlore_edge.core.backlog import Samples
from faultlore_edge.core.health import FOREVER, Health
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.sequence import Bursts, Sequence
from faultlore_edge.core.steps import NO_TIME, Steps
from faultlore_edge.core.timeline import Timeline
from faultlore_schemas.intake import IntakeSettings
from faultlore_schemas.status import Problem

DEFAULT_BATCH = 256


class Intake:
    def __init__(
        self, layout: Layout, settings: IntakeSettings, now: int, share: float = 1.0
    ) -> None:
        """`share` scales the backlog down, where many assets share one process."""
        self.layout = layout
        self.problem: Problem | None = None
        """The newest payload that could not be read."""
        self._positions = {name: position for position, name in enumerate(layout.names)}
        self._health = Health(layout, settings)
        self._assembly = assembly = Assembly(layout, settings, now, share)
        self._backlog = assembly.backlog
        self._sequence = Sequence(assembly, layout)
        self._bursts = Bursts(assembly.step)
        gridded = assembly.step and not layout.cyclic
        self._timeline = Timeline(assembly, self._hold_steps) if gridded else None
        self._nothing = Steps(
            np.empty(0, np.int64),
            np.empty(0, np.int64),
            np.empty((0, layout.raw_width)),
            np.empty((0, len(layout)), np.uint8),
            np.empty(0, bool),
        )

    @property
    def counts(self) -> Counter[str]:
        return self._assembly.counts

    @property
    def pending(self) -> int:
        """Steps that are ready to be taken."""
        return self._backlog.steps

    @property
    def due(self) -> int:
        """When `take` has something to decide, even if no message comes."""
        return min(self._assembly.due, self._timeline.due if self._timeline else FOREVER)

    def silent(self, now: int) -> bool:
        """Whether the feed has stopped. One that only repeats an old time has, too."""
        return now - self._assembly.opened_at > self._assembly.silence_limit

    def add(self, time: int | None, samples: Samples, now: int) -> None:
        """`samples` become the intake's own. A `time` of None is the arrival; NO_TIME is none."""
        timeline = self._timeline
        if self._backlog.full:
            self.counts["shed"] += len(samples)
        elif timeline is None or time == NO_TIME:
            self._sequence.add(time, samples, now)
        elif time is not None:
            timeline.add(time, samples, now)
        elif self._bursts.begins_row(samples, now) and timeline.grid.ahead(now) == 0:
            timeline.start_again(max(now, self._assembly.time + 1), samples, now)
        else:
            timeline.add(now, samples, now)

    def hold(self, samples: Samples) -> None:
        """Values that make no step of their own, such as retained ones."""
        self._assembly.hold(samples)

    def hold_forever(self, names: Iterable[str]) -> None:
        """These sensors are sent only when they change."""
        self._health.hold_forever(self._positions[name] for name in names)

    def take(self, now: int, limit: int = DEFAULT_BATCH) -> Steps:
        if self._timeline:
            self._timeline.expire(now)
        if self._assembly.due <= now:
            self._assembly.close()
        return self._assessed(limit) if self._backlog.steps else self._nothing

    def _assessed(self, limit: int) -> Steps:
        while self._backlog.pop_restart():
            self._health.restart()
        return self._health.assess(self._backlog.pop(limit)) if self._backlog else self._nothing

    def continue_from(self, old: "Intake") -> None:
        """Take over from the intake of the export before, once its pending steps are taken."""
        while old._backlog:  # held values that no step has followed yet
            old._assessed(DEFAULT_BATCH)
        self.problem = old.problem
        self.counts.update(old.counts)
        lengths = {sensor.name: sensor.length for sensor in self.layout.sensors}
        shared = [s.name for s in old.layout.sensors if lengths.get(s.name) == s.length]
        sources, targets = ([side._positions[name] for name in shared] for side in (old, self))
        self._health.continue_from(old._health, sources, targets)
        self._assembly.continue_from(old._assembly, shared)
        if self._timeline and old._timeline:
            self._timeline.continue_from(old._timeline, shared)

    def _hold_steps(self, name: str) -> int:
        return int(self._health.hold[self._positions[name]])
