"""The gateway's engine, run on recordings."""

from collections.abc import Iterator
from pathlib import Path

from faultlore_edge.core.engine import DEFAULT_TOP, Engine
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.model import BLOCK
from faultlore_edge.export import Export
from faultlore_edge.learning.teaching import taught
from faultlore_edge.sheets import read_sheet, sheet_warnings
from faultlore_schemas.results import Event, Result
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.reader import read_recording
from faultlore_trainer.recordings.recording import Recording


def read_for(export: Export, path: Path) -> Recording:
    """A file's columns that the export knows, read as its training files were."""
    return read_recording(path, export.manifest.reading, only=export.layout.names)


def knowing_sheet(export: Export, known: Knowledge, path: Path | None) -> Knowledge:
    """What a gateway on this export would know once taught the sheet, if there is one."""
    if path is None:
        return known
    sheet = taught(known.sheet, read_sheet(path, export.manifest.reading))
    for warning in sheet_warnings(sheet, known.memory.seen, export.layout.names):
        log.warning("%s: %s", path, warning)
    return export.knowing(sheet, known.memory, known.version + (sheet != known.sheet))


def score_recording(
    export: Export, recording: Recording, knowledge: Knowledge | None = None, top: int = DEFAULT_TOP
) -> Iterator[tuple[list[Result], list[Event]]]:
    """Results and events in batches, so that a long recording needs little memory."""
    engine = Engine(export, knowledge or export.knowledge, top)
    arranged = recording.arranged(export.layout)
    for steps in recording_steps(export.layout, export.manifest.intake, arranged):
        for start in range(0, len(steps), BLOCK):
            yield engine.process(steps[start : start + BLOCK])
