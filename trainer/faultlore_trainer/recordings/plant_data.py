"""Everything that a plant.toml points to, read and checked against each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from faultlore_edge.core.windows import equal_runs
from faultlore_edge.learning.teaching import taught
from faultlore_edge.sheets import read_sheet
from faultlore_edge.tables import listed
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import HEALTHY, name_key
from faultlore_schemas.plant import Plant
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.recordings.labels import Label, label_spans, read_labels
from faultlore_trainer.recordings.paths import find_files
from faultlore_trainer.recordings.reader import read_recording
from faultlore_trainer.recordings.recording import Recording, log

UNLABELLED, HEALTHY_FILE = -1, -2


@dataclass(frozen=True)
class Stretch:
    """The rows from `start` up to `stop`, which is left out."""

    fault: str
    start: int
    stop: int


@dataclass(frozen=True)
class Source:
    recording: Recording
    stretches: list[Stretch]
    """In time order, never overlapping."""


@dataclass(frozen=True)
class PlantData:
    plant: Plant
    sheet: FaultSheet
    """Has a row, perhaps all blank, for the fault of every stretch, under the same spelling."""
    sources: list[Source]
    """In time order, so the order in which files are listed never changes an export."""

    @property
    def seen(self) -> set[str]:
        return {part.fault for source in self.sources for part in source.stretches} - {HEALTHY}


def load_plant(path: Path, known: FaultSheet | None = None) -> PlantData:
    """The plant's sheet is laid over `known`, the sheet of an export that is being built on."""
    plant = Plant.from_toml(path)
    labels_path = _one_file(path, "labels", plant.labels)
    sheet_path = _one_file(path, "faults", plant.faults)
    sheet = read_sheet(sheet_path, plant.files) if sheet_path else FaultSheet()
    sheet = taught(known, sheet) if known else _without_blank_columns(sheet)
    labels = read_labels(labels_path, plant.files) if labels_path else []
    healthy = {file for name in plant.healthy for file in _files(path, "healthy", name)}
    healthy -= {path.resolve(), labels_path, sheet_path}
    files = sorted(healthy | {label.file for label in labels})
    sheet = _with_rows_for(sorted({label.fault for label in labels} - {HEALTHY}), sheet, sheet_path)
    recordings = {file: read_recording(file, plant.files, plant.ignore) for file in files}
    spans = list(zip(labels, label_spans(labels, recordings, plant.files), strict=True))
    sources = [
        _source(recording, [pair for pair in spans if pair[0].file == file], file in healthy, sheet)
        for file, recording in recordings.items()
    ]
    sources.sort(key=lambda s: 0 if s.recording.times is None else s.recording.times[0])
    return PlantData(plant, sheet, sources)


def _files(plant_toml: Path, key: str, name: str) -> list[Path]:
    if name.strip() and (found := find_files(plant_toml.parent, name)):
        return found
    raise FaultloreError(f"{plant_toml}: {key}: no file {name!r} in {plant_toml.parent.resolve()}")


def _one_file(plant_toml: Path, key: str, name: str | None) -> Path | None:
    if not name:
        return None
    found = _files(plant_toml, key, name)
    if len(found) > 1:
        raise FaultloreError(f"{plant_toml}: {key}: {name!r} matches {len(found)} files, not one")
    return found[0]


def _without_blank_columns(sheet: FaultSheet) -> FaultSheet:
    """Such as those of a draft."""
    return sheet.model_copy(update={"attributes": tuple(filter(sheet.values, sheet.attributes))})


def _with_rows_for(faults: Iterable[str], sheet: FaultSheet, path: Path | None) -> FaultSheet:
    """A labelled fault without a row is still learned from its data."""
    described = [name_key(row.name) for row in sheet.faults]
    added: dict[str, Description] = {}
    for fault in faults:
        if sheet.find(fault) is None and name_key(fault) not in added:
            added[name_key(fault)] = Description(name=fault)
            if path:
                close = get_close_matches(name_key(fault), described, n=1, cutoff=0.8)
                hint = f"; is it {listed(close)}?" if close else ""
                log.warning("%s: has no row for the labelled fault %r%s", path, fault, hint)
    return FaultSheet(attributes=sheet.attributes, faults=(*sheet.faults, *added.values()))


def _source(
    recording: Recording, labels: Sequence[tuple[Label, slice]], healthy: bool, sheet: FaultSheet
) -> Source:
    """A fault's label outranks health, so a faulty row is never learned as normal."""
    names = [row.name if (row := sheet.find(label.fault)) else HEALTHY for label, _ in labels]
    owner = np.full(len(recording), HEALTHY_FILE if healthy else UNLABELLED)
    for (_, span), name in zip(labels, names, strict=True):
        if name == HEALTHY:
            owner[span] = HEALTHY_FILE
    for i in sorted(range(len(labels)), key=lambda i: (labels[i][1].start, labels[i][1].stop)):
        label, span = labels[i]
        if names[i] == HEALTHY:
            continue
        earlier = int(owner[span.start])
        # One label may end on the row on which the next begins.
        touching = earlier >= 0 and labels[earlier][1].start < span.start == _last(owner, earlier)
        if earlier >= 0 and names[earlier] != names[i] and not touching:
            other = labels[earlier][0]
            raise label.problem(
                f"overlaps {other.fault!r} on line {other.line}; give two faults at once "
                "a name of their own"
            )
        owner[span] = earlier if earlier >= 0 and names[earlier] == names[i] else i
    if healthy and (owner >= 0).any():
        log.info("%s: healthy, but for the rows labelled with a fault", recording.path)
    runs = [(int(owner[run.start]), run) for run in equal_runs(owner)]
    stretches = [
        Stretch(HEALTHY if i == HEALTHY_FILE else names[i], run.start, run.stop)
        for i, run in runs
        if i != UNLABELLED
    ]
    return Source(recording, stretches)


def _last(owner: np.ndarray, label: int) -> int:
    return int(np.flatnonzero(owner == label)[-1])
