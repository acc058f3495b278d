"""One asset's knowledge. Each change is worked out, then stored, and only then takes effect."""

import logging
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from faultlore_edge.core.model import Model
from faultlore_edge.core.steps import Steps
from faultlore_edge.learning.checks import check_edit, check_undo, overwritten
from faultlore_edge.learning.confirming import (
    covers,
    doubts_about_health,
    earlier_spans,
    known_spelling,
    new_spans,
    span_text,
)
from faultlore_edge.learning.logbook import Logbook, Receipt, Stamp
from faultlore_edge.learning.replay import Learned, episode_features
from faultlore_edge.learning.samples import Grid, Samples
from faultlore_edge.learning.teaching import difference, sheet_digest
from faultlore_edge.learning.wording import counted, edit_summary
from faultlore_schemas.commands import Confirm, Teach
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation, Lesson, SheetEdit
from faultlore_schemas.names import HEALTHY, some_of

SLACK = 3
"""Steps by which a stretch may fall short of what was asked for, without a warning."""
CHECKPOINT_SECONDS = 0.05
"""Once replaying the lessons since the last checkpoint would take this long, another is made."""

log = logging.getLogger("faultlore")


class Learner:
    def __init__(self, logbook: Logbook, export: Model) -> None:
        self.logbook, self.export = logbook, export
        self._trained_on = set(export.manifest.lessons)
        version = logbook.version()
        self._learned, self._replay_seconds = self._replay(without=version + 1)
        self.knowledge = export.knowledge
        if version:
            self.knowledge = export.knowing(self._learned.sheet, self._learned.memory, version)
        self._checkpoint()

    @property
    def unapplied(self) -> dict[int, str]:
        return self._learned.unapplied

    def teach(self, stamp: Stamp, request: Teach) -> Receipt:
        sheet, edit = self.knowledge.sheet, request.edit
        if request.sheet_digest != sheet_digest(sheet):
            raise FaultloreError(
                "conflict: the gateway's sheet changed after yours was compared with it; "
                "see `faultlore history`, then teach again"
            )
        check_edit(sheet, edit)
        if not request.overrule and self.logbook.edited_by_others(stamp.key):
            self._refuse_overwriting(edit, stamp.key)
        began = time.perf_counter()
        learned = self._learned.with_edit(edit)
        if learned.sheet == sheet:
            return Receipt("the gateway knows all of that already")
        self._replay_seconds += time.perf_counter() - began
        return Receipt(self._take(stamp, edit, None, learned, edit_summary(sheet, edit)))

    def confirm(self, stamp: Stamp, request: Confirm, steps: Steps | None, held: str) -> Receipt:
        """`steps` are the stretch and its lead-in; `held` says what the gateway remembers."""
        fault, warnings = known_spelling(self.knowledge.sheet, request.fault)
        earlier = earlier_spans(self.logbook, request, fault)
        before = f"already confirmed by lesson {some_of(sorted(set(earlier.values())))}"
        grid = self.export.manifest.intake.step_seconds
        if steps is None and not covers(list(earlier), request, grid):
            raise FaultloreError(f"no steps from {span_text(request.start, request.end)}; {held}")
        if steps is None or not (spans := new_spans(steps.times, request.start, list(earlier))):
            return Receipt(f"{before}; it counts once")
        if earlier:
            warnings.append(f"part of the stretch was {before}, and counts once")
        elif (
            grid
            and max(spans[0][0] - request.start, request.end - spans[0][1]) > SLACK * grid * 1e9
        ):
            warnings.append(f"only part of the stretch is known; {held}")
        change = Confirmation(fault=fault, spans=spans)
        samples = Samples(Grid.of(self.export), steps)
        began = time.perf_counter()
        try:
            features = episode_features(self.export, change, samples)
        except FaultloreError as error:
            raise FaultloreError(f"nothing to learn from that stretch, as {error}") from error
        learned = self._learned.with_episode(fault, features)
        self._replay_seconds += time.perf_counter() - began
        when = span_text(spans[0][0], spans[-1][1])
        summary = f"{when} was {fault} ({counted(len(features), 'step')})"
        if fault == HEALTHY:
            warnings += doubts_about_health(self.knowledge, features)
        message = self._take(stamp, change, samples.pack(), learned, summary)
        return Receipt(message, tuple(warnings))

    def undo(self, stamp: Stamp, number: int | None, *, force: bool = False) -> Receipt:
        lesson = self.logbook.standing(number)
        if lesson is None:
            raise FaultloreError(f"there is no lesson {f'{number} ' if number else ''}to take back")
        warnings = self._trained_in(lesson, force) if lesson.id in self._trained_on else ()
        check_undo(lesson, self.logbook.lessons(after=lesson.number))
        learned, seconds = self._replay(without=lesson.number)
        knowledge = self.export.knowing(learned.sheet, learned.memory, self.knowledge.version + 1)
        entry = self.logbook.entry(lesson.id)
        summary = f"took back lesson {lesson.number}: {entry and entry.summary}"
        with self.logbook.transaction():
            self.logbook.undo(lesson.number)
            self.logbook.record(stamp, "undo", summary)
        self._learned, self.knowledge, self._replay_seconds = learned, knowledge, seconds
        self._checkpoint()
        return Receipt(summary, warnings)

    def account(self) -> Receipt:
        """What became of the lessons on this export."""
        lessons = self.logbook.lessons()
        trained = sum(lesson.id in self._trained_on for lesson in lessons)
        replayed = len(lessons) - trained - len(self.unapplied)
        numbers = defaultdict(list)
        for number, reason in self.unapplied.items():
            numbers[reason].append(number)
        warnings = [
            f"lesson {some_of(which)} is kept but not applied, as {reason}"
            for reason, which in numbers.items()
        ]
        if undone := [each.number for each in self.logbook.undone() if each.id in self._trained_on]:
            warnings.append(
                f"the export was trained on lesson {some_of(undone)}, which has been taken back; "
                "pull again and retrain in full"
            )
        own = self.export.knowledge.sheet
        if changed := [
            f"{row.name} / {attribute}"
            for row in difference(own, self.knowledge.sheet).rows
            if (described := own.find(row.name))
            for attribute in row.cells
            if attribute in described.cells
        ]:
            warnings.append(f"lessons override the export's own sheet at {some_of(changed)}")
        message = f"{counted(replayed, 'lesson')} replayed, {trained} already trained in"
        return Receipt(message, tuple(warnings))

    def _trained_in(self, lesson: Lesson, force: bool) -> tuple[str]:
        """The warning for undoing such a lesson, if it may be undone at all."""
        fact = f"lesson {lesson.number} was trained into export {self.export.id}"
        if isinstance(lesson.change, SheetEdit):
            raise FaultloreError(f"{fact}; roll that back first, or teach the correction")
        if not force:
            raise FaultloreError(
                f"{fact}; roll that back first, or pass --force to keep it out of future training"
            )
        return (f"{fact}, and acts until you pull again, retrain in full and deploy",)

    def _refuse_overwriting(self, edit: SheetEdit, key: str) -> None:
        earlier = [each for each in self.logbook.edits() if each.id not in self._trained_on]
        if clashes := overwritten(self.knowledge.sheet, edit, key, earlier):
            lesson = clashes[0][1]
            entry = self.logbook.entry(lesson.id)
            raise FaultloreError(
                f"conflict: this would overwrite what {entry and entry.who} taught in lesson "
                f"{lesson.number}, at {some_of([place for place, _ in clashes])}; start from the "
                "gateway's sheet (`faultlore pull`), or pass --overrule"
            )

    def _take(
        self,
        stamp: Stamp,
        change: SheetEdit | Confirmation,
        samples: bytes | None,
        learned: Learned,
        summary: str,
    ) -> str:
        number = self.knowledge.version + 1
        knowledge = self.export.knowing(learned.sheet, learned.memory, number)
        lesson = Lesson(id=stamp.id, number=number, key=stamp.key, change=change)
        with self.logbook.transaction():
            self.logbook.add(lesson, samples)
            self.logbook.record(stamp, "confirm" if samples else "teach", summary, number)
        self._learned, self.knowledge = replace(learned, number=number), knowledge
        self._checkpoint()
        return f"lesson {number}: {summary}"

    def _replay(self, without: int) -> tuple[Learned, float]:
        """The standing lessons but one, from the newest checkpoint before it; and how long."""
        learned = Learned.as_trained(self.export)
        if checkpoint := self.logbook.checkpoint(self.export.id, before=without):
            with suppress(FaultloreError, KeyError, ValueError):  # it only ever saves time
                learned = Learned.unpack(checkpoint)
        began = time.perf_counter()
        for lesson in self.logbook.lessons(after=learned.number):
            if lesson.number != without and lesson.id not in self._trained_on:
                learned = self._applied(learned, lesson)
            learned = replace(learned, number=lesson.number)
        return learned, time.perf_counter() - began

    def _applied(self, learned: Learned, lesson: Lesson) -> Learned:
        if isinstance(change := lesson.change, SheetEdit):
            return learned.with_edit(change)
        try:
            samples = Samples.unpack(self.logbook.samples(lesson.number), "its samples are damaged")
            features = episode_features(self.export, change, samples)
            return learned.with_episode(change.fault, features)
        except FaultloreError as error:
            return replace(learned, unapplied=learned.unapplied | {lesson.number: str(error)})

    def _checkpoint(self) -> None:
        if self._replay_seconds < CHECKPOINT_SECONDS or not self._learned.number:
            return
        try:
            with self.logbook.transaction():
                learned = self._learned
                self.logbook.add_checkpoint(self.export.id, learned.number, learned.pack())
            self._replay_seconds = 0.0
        except FaultloreError as error:
            log.warning("no checkpoint was made, so the next start may be slow: %s", error)
