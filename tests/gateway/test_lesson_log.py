"""Whatever the order of lessons, undos, restarts and deploys, the log equals a fresh fit."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from benchmarks import lesson_log
from benchmarks.gateway_rig import variant
from benchmarks.lesson_log import LEAD_IN, confirm, episode, open_learner, stamp, teach
from faultlore_edge.export import Export
from faultlore_edge.learning import learner as learner_module
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import RowEdit, SheetEdit

FAULTS = st.sampled_from(["worn bearing", "pipe leak", "new one", "other"])
ATTRIBUTES = st.sampled_from(["shakes", "runs hot", "colour"])


def expected(export, lessons):
    """The sheet, the labelled features and the trained faults' names, in plain dictionaries."""
    rows = {row.name: dict(row.cells) for row in export.manifest.sheet.faults}
    names, labelled = list(export.knowledge.memory.names), []
    for kind, fault, *rest in lessons:
        if kind == "cell":
            attribute, value = rest
            cells = rows.setdefault(fault, {})
            cells.update({attribute: value}) if value else cells.pop(attribute, None)
        elif kind == "rename":
            rows[rest[0]] = rows.pop(fault)
            names = [rest[0] if name == fault else name for name in names]
            labelled = [(rest[0] if name == fault else name, x) for name, x in labelled]
        else:
            labelled.append((fault, export.features(episode(export, rest[0], None), LEAD_IN)))
            if fault != "healthy":
                rows.setdefault(fault, {})
    return rows, labelled, names


class LessonLog(RuleBasedStateMachine):
    def __init__(self, exports):
        super().__init__()
        self.exports, self.folder = exports, tempfile.TemporaryDirectory()
        self.learner = open_learner(Path(self.folder.name), exports[0])
        self.lessons = {}

    def teardown(self):
        self.folder.cleanup()

    def note(self, lesson, act):
        before = self.learner.knowledge.version
        act()
        if self.learner.knowledge.version > before:
            self.lessons[self.learner.knowledge.version] = lesson

    @rule(fault=FAULTS, attribute=ATTRIBUTES, value=st.sampled_from(["0", "1", "red", None]))
    def set_cell(self, fault, attribute, value):
        edit = SheetEdit(rows=(RowEdit(name=fault, cells={attribute: value}),))
        self.note(("cell", fault, attribute, value), lambda: teach(self.learner, edit))

    @rule(old=FAULTS, new=FAULTS)
    def rename(self, old, new):
        rows = expected(self.exports[0], self.lessons.values())[0]
        edit = SheetEdit(renamed_faults={old: new})
        if old in rows and (new not in rows or new == old):
            self.note(("rename", old, new), lambda: teach(self.learner, edit))
        else:
            with pytest.raises(FaultloreError, match="rename"):
                teach(self.learner, edit)

    @rule(fault=FAULTS | st.just("healthy"), slot=st.integers(0, 5))
    def confirm_stretch(self, fault, slot):
        steps, version = episode(self.exports[0], slot, None), self.learner.knowledge.version
        taken = any(lesson[::2] == ("episode", slot) for lesson in self.lessons.values())
        try:
            self.note(("episode", fault, slot), lambda: confirm(self.learner, fault, steps))
        except FaultloreError as error:
            assert taken and "undo" in str(error)
        assert self.learner.knowledge.version == version + (not taken)

    @precondition(lambda self: self.lessons)
    @rule(data=st.data())
    def undo(self, data):
        number = data.draw(st.sampled_from([None, *self.lessons]))
        try:
            self.learner.undo(stamp(), number)
            del self.lessons[number or max(self.lessons)]
        except FaultloreError as error:
            assert number not in (None, max(self.lessons)) and "uses a name" in str(error)

    @rule(which=st.integers(0, 1))
    def restart_or_deploy(self, which):
        self.learner = open_learner(Path(self.folder.name), self.exports[which])

    @invariant()
    def equals_a_fresh_fit(self):
        export, knowledge = self.learner.export, self.learner.knowledge
        rows, labelled, names = expected(export, self.lessons.values())
        assert {row.name: row.cells for row in knowledge.sheet.faults} == rows
        assert lesson_log.distance_from_batch(export, knowledge, labelled, names) < 1e-8


@pytest.mark.parametrize("checkpoint_seconds", [0.0, 1e9], ids=["checkpoints", "none"])
def test_any_history_equals_refitting(rig_export, tmp_path, checkpoint_seconds):
    exports = [Export.open(rig_export), Export.open(variant(rig_export, tmp_path / "other"))]
    with patch.object(learner_module, "CHECKPOINT_SECONDS", checkpoint_seconds):
        run_state_machine_as_test(
            lambda: LessonLog(exports), settings=settings(max_examples=12, stateful_step_count=20)
        )


def test_many_lessons_still_equal_the_batch_solution(rig_export, tmp_path):
    figures = lesson_log.measure(Export.open(rig_export), tmp_path, 200)
    assert figures["lessons"] == 200
    assert figures["relative error in P and W"] < 1e-6


def test_start_up_replays_only_what_follows_the_last_checkpoint(rig_export, tmp_path):
    export = Export.open(rig_export)
    with patch.object(learner_module, "CHECKPOINT_SECONDS", 0.0):
        confirm(open_learner(tmp_path, export), "pipe leak", episode(export, 0, "pipe leak"))
    with patch.object(learner_module, "episode_features", side_effect=AssertionError):
        assert "pipe leak" in open_learner(tmp_path, export).knowledge.memory.seen
