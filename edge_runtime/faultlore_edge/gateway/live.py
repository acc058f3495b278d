"""One asset's intake, engine and history. They belong to the main thread."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from faultlore_edge.core.engine import Engine
from faultlore_edge.core.intake import Intake
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.model import Model
from faultlore_edge.core.steps import NO_TIME, Steps
from faultlore_edge.gateway.history import History
from faultlore_edge.gateway.launch import Launch
from faultlore_edge.learning.samples import Grid, Samples
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.results import Event, Result

BATCH_STEPS, BATCH_VALUES = 64, 2**15
"""An asset's turn ends at either limit, so that its backlog keeps the others waiting briefly."""
WARM_UP_STEPS = 512
"""Replayed into a new export: more than any window and its smoothing look back over."""
MARGIN_STEPS = 512
"""Kept from before an alarm, since faults begin earlier than they show."""


class LiveAsset:
    def __init__(self, launch: Launch, export: Model, knowledge: Knowledge) -> None:
        self._launch = launch
        self.engine = Engine(export, knowledge, launch.top)
        self.intake = self._new_intake(export)
        self.history = History(export.layout, launch.history_bytes)
        self.unapplied: list[int] = []
        self.before_swap: Callable[[], object] = lambda: None
        self.after_swap: Callable[[Intake], object] = lambda intake: None
        self._alarm_began = 0
        self._timeless = False

    def advance(self, now: int) -> tuple[list[Result], list[Event]]:
        """Diagnose one batch of what has arrived."""
        limit = min(BATCH_STEPS, 1 + BATCH_VALUES // self.engine.model.layout.raw_width)
        steps = self.intake.take(now, limit)
        if not len(steps):
            return [], []
        if not self.engine.alarm:
            self._alarm_began = self.history.total
        # Steps without a time can still be confirmed, by when they arrived.
        self._timeless = steps.times[-1] == NO_TIME
        stamped = replace(steps, times=now + np.arange(len(steps))) if self._timeless else steps
        self.history.add(stamped)
        return self.engine.process(steps)

    def remembered(self, count: int) -> Samples:
        return Samples(Grid.of(self.engine.model), self.history.newest(count))

    def last_alarm(self) -> Samples:
        return self.remembered(self.history.total - self._alarm_began + MARGIN_STEPS)

    def recent(self) -> Samples:
        return self.remembered(WARM_UP_STEPS)

    def serve(self, export: Model, knowledge: Knowledge, unapplied: list[int]) -> None:
        """From the next step on. No sample is lost, and there is no new warm-up."""
        if export is not self.engine.model:
            self.before_swap()
            self._swap(export, knowledge)
        self.engine.knowledge, self.unapplied = knowledge, unapplied

    def recover(self) -> None:
        """After a failure the engine's windows cannot be trusted."""
        old = self.engine
        self.engine = Engine(old.model, old.knowledge, self._launch.top)
        self.engine.take_over(old, self.history.newest(0))

    def _new_intake(self, export: Model) -> Intake:
        share = self._launch.backlog_share
        return Intake(export.layout, export.manifest.intake, time.time_ns(), share)

    def _swap(self, export: Model, knowledge: Knowledge) -> None:
        history = self.history
        if Grid.of(export) != Grid.of(self.engine.model):
            history = History(export.layout, self._launch.history_bytes)
            history.add(carried_over(self.remembered(self.history.total), export))
        recent = history.newest(WARM_UP_STEPS)
        if self._timeless:
            recent = replace(recent, times=np.full(len(recent), NO_TIME))
        engine = Engine(export, knowledge, self._launch.top)
        engine.take_over(self.engine, recent)
        intake = self._new_intake(export)
        intake.continue_from(self.intake)
        self._alarm_began += history.total - self.history.total
        self.engine, self.intake, self.history = engine, intake, history
        self.after_swap(intake)


def carried_over(samples: Samples, export: Model) -> Steps:
    """What `export` can use of another's samples, which may be nothing."""
    with suppress(FaultloreError):
        return samples.fitted_to(export.layout, export.manifest.intake.step_seconds)
    return History(export.layout, 0).newest(0)


def rehearse(export: Model, knowledge: Knowledge, recent: Samples) -> None:
    """An export that cannot run on the asset's own data is refused before it is stored."""
    with blaming("it fails on the asset's recent samples", Exception):
        Intake(export.layout, export.manifest.intake, time.time_ns())
        Engine(export, knowledge).process(carried_over(recent, export))
