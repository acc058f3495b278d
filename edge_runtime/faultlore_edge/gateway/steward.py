"""What each command does to an asset. It runs on the worker's thread."""

import base64
import gc
import time
from collections.abc import Iterator
from contextlib import suppress

from faultlore_edge.core.steps import Steps
from faultlore_edge.export import MAX_EXPORT_BYTES, Export
from faultlore_edge.gateway.history import find_stretch
from faultlore_edge.gateway.launch import Launch, resume
from faultlore_edge.gateway.live import LiveAsset, rehearse
from faultlore_edge.gateway.state import StateFolder
from faultlore_edge.gateway.worker import Worker
from faultlore_edge.learning.archive import Archive
from faultlore_edge.learning.confirming import span_text
from faultlore_edge.learning.keyring import Keyring
from faultlore_edge.learning.learner import Learner
from faultlore_edge.learning.logbook import Exports, Logbook, Receipt, Stamp
from faultlore_edge.learning.samples import shared_sensors
from faultlore_edge.learning.teaching import sheet_digest
from faultlore_edge.packing import unzip
from faultlore_schemas import commands
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import some_of

ARCHIVE_HISTORIES = 8
"""The archive on disk may be this many times the size of the history in memory."""


class Steward:
    """A change is worked out, then stored, then made live, and only then answered."""

    def __init__(self, launch: Launch, state: StateFolder, worker: Worker) -> None:
        self.name = name = launch.name
        self._state, self._on_main = state, worker.on_main
        export = resume(launch, state)
        self.logbook, self.keyring = Logbook(state.database, name), Keyring(state.database, name)
        self.archive = Archive(state.database, name, ARCHIVE_HISTORIES * launch.history_bytes)
        self._learner = Learner(self.logbook, export)
        self.live = LiveAsset(launch, export, self._learner.knowledge)
        self.live.unapplied = list(self._learner.unapplied)

    def warnings(self) -> Iterator[str]:
        """For whoever starts the gateway."""
        if not self.keyring.grants():
            yield (
                "it obeys no key, so it cannot be taught; run `faultlore keys add KEY "
                f"--may teach deploy keys --state DIR --asset {self.name}`"
            )
        if self.live.unapplied:
            yield f"this export cannot use lesson {some_of(self.live.unapplied)}"

    def obey(self, stamp: Stamp, action: commands.Action) -> Receipt:
        match action:
            case commands.Teach():
                receipt = self._learner.teach(stamp, action)
            case commands.Confirm():
                receipt = self._confirm(stamp, action)
            case commands.Undo():
                receipt = self._learner.undo(stamp, action.lesson, force=action.force)
            case commands.Deploy() | commands.Rollback():
                try:
                    receipt = self._change_export(stamp, action)
                finally:
                    self._state.prune()
            case commands.AddKey() | commands.RevokeKey():
                return self.keyring.obey(stamp, action)
            case _:
                return Receipt(data=self._read(action))
        learner = self._learner
        unapplied = list(learner.unapplied)
        self._on_main(lambda: self.live.serve(learner.export, learner.knowledge, unapplied))
        if isinstance(action, commands.Deploy | commands.Rollback):
            gc.collect()  # a quiet gateway would otherwise hold old exports for days
        return receipt

    def _read(self, action: commands.Action) -> str:
        export, knowledge = self._learner.export, self._learner.knowledge
        match action:
            case commands.ReadHistory():
                entries = tuple(self.logbook.entries(action.last))
                return commands.Journal(entries=entries).model_dump_json()
            case commands.ReadSamples():
                return base64.b64encode(self.logbook.samples(action.lesson)).decode()
            case commands.ReadLessons():
                return commands.Lessons(
                    asset=self.name,
                    export=export.id,
                    sheet=knowledge.sheet,
                    lessons=tuple(self.logbook.lessons()),
                    undone=tuple(lesson.id for lesson in self.logbook.undone()),
                ).model_dump_json()
        return commands.View(
            export=export.id,
            knowledge=knowledge.version,
            sheet=knowledge.sheet,
            sheet_digest=sheet_digest(knowledge.sheet),
            seen=knowledge.memory.seen,
            sensors=export.layout.names,
            keys=tuple(self.keyring.grants()),
            reading=export.manifest.reading,
        ).model_dump_json()

    def _wait_for_engine(self) -> None:
        """Until it has diagnosed what has arrived so far."""
        live = self.live
        arrived = self._on_main(lambda: live.history.total + live.intake.pending)
        while self._on_main(lambda: live.intake.pending and live.history.total < arrived):
            time.sleep(0.01)

    def _confirm(self, stamp: Stamp, request: commands.Confirm) -> Receipt:
        live, export = self.live, self._learner.export
        self._wait_for_engine()
        start, end, lead_in = request.start, request.end, export.window
        best, span = self._on_main(
            lambda: (live.history.stretch(start, end, lead_in), live.history.span())
        )

        def size(steps: Steps | None) -> int:
            return 0 if steps is None else int((steps.times >= start).sum())

        for samples in self.archive.overlapping(start, end):
            with suppress(FaultloreError):  # recorded for an export too unlike this one
                steps = samples.fitted_to(export.layout, export.manifest.intake.step_seconds)
                if found := find_stretch(steps.times, start, end, lead_in):
                    best = max(best, steps[found], key=size)
        held = f"past alarms, and {span_text(*span) if span else 'no step since it started'}"
        return self._learner.confirm(stamp, request, best, f"the gateway remembers {held}")

    def _change_export(self, stamp: Stamp, action: commands.Deploy | commands.Rollback) -> Receipt:
        exports, old = self.logbook.exports(), self._learner.export
        assert exports
        if isinstance(action, commands.Deploy) and action.export == old.id:
            return Receipt(f"export {old.id} is being served already")
        with blaming(f"still serving export {old.id}", FaultloreError):
            if isinstance(action, commands.Deploy):
                export, exports = self._received(action), exports.serving(action.export)
            else:
                export, exports = self._previous(exports)
            learner = Learner(self.logbook, export)
            message, warnings, _ = learner.account()
            self._wait_for_engine()  # the swap would clear a backlog in one turn, as others wait
            rehearse(export, learner.knowledge, self._on_main(self.live.recent))
            summary = f"serving export {export.id} in place of {old.id}; {message}"
            with self.logbook.transaction():
                self.logbook.set_exports(exports)
                self.logbook.record(stamp, action.do, summary)
        self._learner = learner
        return Receipt(summary, warnings)

    def _received(self, request: commands.Deploy) -> Export:
        shelf = self._state.shelf
        if not shelf.holds(request.export):
            with self._state.uploads.joined(request.chunks, MAX_EXPORT_BYTES) as path:
                shelf.add(request.export, lambda draft: unzip(path, draft))
        export = shelf.open(request.export)
        if not request.force and not shared_sensors(self._learner.export.layout, export.layout):
            raise FaultloreError(
                f"export {export.id} ({export.manifest.name}) has none of its sensors; "
                "if that is intended, pass --force"
            )
        return export

    def _previous(self, exports: Exports) -> tuple[Export, Exports]:
        if not (earlier := exports.kept[1:]):
            raise FaultloreError("there is no earlier one to return to")
        return self._state.shelf.open(earlier[0]), exports.model_copy(update={"kept": earlier})
