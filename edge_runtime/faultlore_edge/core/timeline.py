"""A live feed on the time grid, whatever its clocks do.

A message whose time does not fit the grid waits in a detour. If the feed then carries on as before,
the message was late, repeated or wrongly stamped. If the feed stays with it, so does the grid.
"""

from collections.abc import Callable

from faultlore_edge.core.assembly import SECOND, SILENT_AFTER_STEPS, Assembly
from faultlore_edge.core.backlog import Samples, only
from faultlore_edge.core.grid import Grid
from faultlore_edge.core.health import FOREVER

JUMP_STEPS = 3
"""Steps on another clock that make it more than a stray sample."""
SET_BACK_STEPS = 32
"""The same for times in the past: more than a sender repeats after a lost connection."""
DOUBT_FACTOR = 4
"""A detour must be this many times longer if few sensors take it, or if it leaves the present."""
REORDER_STEPS = 3
OUTVOTED_STEPS = 5
MIN_PATIENCE = 2 * SECOND

Message = tuple[int, Samples, int]
"""The samples' time, the samples, and when they arrived."""


class Detour:
    """Messages off the grid, in the order of their times."""

    def __init__(self, step: int) -> None:
        self._half = step // 2
        self.messages: list[Message] = []
        self.starts: list[int] = []
        """The time at which each of its steps begins."""
        self.sensors: set[str] = set()
        self.size = 0

    def push(self, message: Message) -> list[Message]:
        """Returns the messages that this one overtakes from behind, whose clock must be wrong."""
        time, samples, _ = message
        overtaken = []
        while self.messages and self.messages[-1][0] > time + self._half:
            overtaken.append(self.messages.pop())
        while self.starts and self.starts[-1] > time + self._half:
            self.starts.pop()
        if not self.messages:
            self.drain()
        if not self.starts or time >= self.starts[-1] + self._half:
            self.starts.append(time)
        self.messages.append(message)
        self.sensors.update(samples)
        self.size += len(samples) or 1
        return overtaken[::-1]

    def drain(self) -> list[Message]:
        messages, self.messages = self.messages, []
        self.starts, self.sensors, self.size = [], set(), 0
        return messages


class Timeline:
    def __init__(self, assembly: Assembly, hold_steps: Callable[[str], int]) -> None:
        self._assembly, self._hold_steps = assembly, hold_steps
        self._step = assembly.step
        self.grid = Grid(self._step, -FOREVER)
        self._origin: int | None = None
        self._ahead, self._behind = Detour(self._step), Detour(self._step)
        self._early: list[Message] = []
        """Messages that only overtook a few steps' worth of others, and wait for their turn."""
        self._outvoted = 0

    def add(self, time: int, samples: Samples, now: int) -> None:
        grid = self.grid
        if grid.start <= time < grid.end:
            if time > grid.last:
                grid.last = time
            self._assembly.join(time, samples, now)
        elif self._origin is None:
            self.start_again(time, samples, now)
        elif time < grid.start:
            self._stray(self._behind, (time, samples, now), SET_BACK_STEPS)
        elif time >= grid.end + self._step and not self._credible(time, now):
            self._stray(self._ahead, (time, samples, now), JUMP_STEPS)
        elif (self._ahead.messages or self._behind.messages) and self._settle_detours(time):
            self.add(time, samples, now)
        else:
            self._advance(time, samples, now)
        if self._early:
            self._admit_early()

    def start_again(self, time: int, samples: Samples, now: int) -> None:
        """Open a step at `time`, wherever the grid stood."""
        self.grid, self._origin = Grid(self._step, time), time
        self._assembly.begin(time, samples, now)

    def continue_from(self, old: "Timeline", shared: list[str]) -> None:
        if old._origin is None:
            return
        self.grid = old.grid if old._step == self._step else Grid(self._step, old.grid.first)
        self._origin = old._origin
        for time, samples, arrived in [*old._early, *old._behind.messages, *old._ahead.messages]:
            self.add(time, only(shared, samples), arrived)

    def _advance(self, time: int, samples: Samples, now: int) -> None:
        self._assembly.begin(time, samples, now, self.grid.advance(time, self._assembly.number)[1])

    def _credible(self, time: int, now: int) -> bool:
        """Whether a gap before `time` is usual for this asset, or the wall clock saw it too."""
        if self._ahead.messages and time >= self._ahead.starts[0]:
            return False
        waited = now - self._assembly.opened_at
        usual = self.grid.ahead(time) <= 1 + self._assembly.quiet_steps
        return usual or 2 * (time - self.grid.first - self._step) <= 3 * waited

    def _active(self) -> set[str]:
        return self._assembly.samples.keys() | self._assembly.previous.keys()

    def _stray(self, detour: Detour, message: Message, enough: int) -> None:
        self._dismiss(detour.push(message))
        if len(detour.starts) >= enough:
            active = self._active()
            most = 2 * len(active & detour.sensors) > len(active)
            backfill = detour is self._behind and self._assembly.real_time
            if (most and not backfill) or len(detour.starts) >= DOUBT_FACTOR * enough:
                self._follow(detour)
        if detour.size > self._assembly.backlog.room:
            self._dismiss(detour.drain())

    def _settle_detours(self, time: int) -> bool:
        """The grid is about to move on to `time`. True if it has taken a detour instead."""
        active = self._active()
        rival = max(self._ahead, self._behind, key=lambda detour: len(detour.sensors - active))
        outnumbered = len(rival.sensors - active) > len(active)
        apart = outnumbered and abs(rival.starts[-1] - time) > (REORDER_STEPS + 1) * self._step
        self._outvoted = self._outvoted + 1 if apart else 0
        if self._outvoted >= OUTVOTED_STEPS:
            self._follow(rival)
            return True
        ahead, near = self._ahead.drain(), time + REORDER_STEPS * self._step
        early = [*self._early, *(message for message in ahead if message[0] <= near)]
        self._early = sorted(early, key=lambda message: message[0])
        self._dismiss([*self._behind.drain(), *(m for m in ahead if m[0] > near)])
        return False

    def _admit_early(self) -> None:
        waiting, self._early = self._early, []
        while waiting and waiting[0][0] < self.grid.end + self._step * (not self._assembly.is_open):
            self.add(*waiting.pop(0))
        self._early += waiting

    def _dismiss(self, messages: list[Message]) -> None:
        """Their values still stand in for sensors that have nothing newer."""
        assembly, grid = self._assembly, self.grid
        for time, samples, _ in messages:
            far = abs(time - grid.first) > SET_BACK_STEPS * self._step
            for name, value in samples.items():
                newest = assembly.newest_time(name)
                news = time > newest or grid.first - newest > self._hold_steps(name) * self._step
                if news:
                    assembly.hold({name: value})
                late = "late" if news or time != newest else "duplicates"
                assembly.counts["wrong_clock" if far or time > grid.first else late] += 1

    def _follow(self, detour: Detour) -> None:
        early, self._early, self._outvoted = self._early, [], 0
        if detour is self._behind:
            first, *rest = detour.drain()
            self._dismiss(early + self._ahead.drain())
            self._assembly.restart()
            self.start_again(*first)
        else:
            first, *rest = early + detour.drain()
            self._dismiss(self._behind.drain())
            self._advance(*first)
        for message in rest:
            self.add(*message)

    @property
    def due(self) -> int:
        """When to take a detour that nothing has contradicted."""
        if not self._ahead.messages and not self._behind.messages:
            return FOREVER
        return min(self._due(self._ahead), self._due(self._behind))

    def _due(self, detour: Detour) -> int:
        if not detour.messages or self._origin is None:
            return FOREVER
        time, _, since = detour.messages[0]
        lasting = len(detour.starts) >= JUMP_STEPS
        if detour is self._ahead:
            believable = lasting or time <= since or self.grid.first > since
        else:
            far = time <= self._origin or self.grid.first - time > SET_BACK_STEPS * self._step
            paced = detour.messages[-1][2] - since > max(self._step, MIN_PATIENCE)
            believable = lasting and (far or paced)
        patience = max(MIN_PATIENCE, SILENT_AFTER_STEPS * int(self._assembly.pace))
        return since + patience if believable else FOREVER

    def expire(self, now: int) -> None:
        while self.due <= now:
            self._follow(min(self._ahead, self._behind, key=self._due))
