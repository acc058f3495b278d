"""The folder that `pull` writes and `train` reads."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Steps
from faultlore_edge.learning.checks import current_name, edits_in
from faultlore_edge.learning.replay import labelled_runs
from faultlore_edge.learning.samples import Samples
from faultlore_edge.learning.teaching import difference, edited
from faultlore_edge.sheets import read_sheet, write_sheet
from faultlore_edge.storage import write_durably
from faultlore_schemas.commands import Lessons
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.lessons import Confirmation, Lesson, RowEdit, SheetEdit
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sheet import FaultSheet

LESSONS_FILE = "lessons.json"
SHEET_FILE = "faults.csv"
PLANT_FILE = "plant.toml"
EPISODES_FOLDER = "episodes"


@dataclass(frozen=True)
class PulledEpisode:
    """A confirmed stretch as raw gridded samples, so that any extractor can learn from it."""

    id: str
    fault: str
    """HEALTHY, or the fault's name after every later rename."""
    confirmation: Confirmation
    path: Path

    def samples(self) -> Samples:
        with blaming(self.path):
            return Samples.unpack(self.path.read_bytes(), self.path)

    def load(self, layout: Layout, step_seconds: float | None) -> tuple[Steps, list[slice]]:
        """The steps on that layout and grid, and the labelled runs; the rest only lead up."""
        samples = self.samples()
        with blaming(self.path, FaultloreError):
            steps = samples.fitted_to(layout, step_seconds)
        return steps, labelled_runs(self.confirmation, steps.times)


@dataclass(frozen=True)
class Pulled:
    folder: Path
    asset: str
    sheet: FaultSheet
    """The gateway's whole sheet."""
    lessons: tuple[Lesson, ...]
    retouched: SheetEdit
    """What has been changed by hand in the folder's copy of the sheet."""

    @property
    def ids(self) -> tuple[str, ...]:
        """For Manifest.lessons, so that a gateway does not replay what was trained in."""
        return tuple(lesson.id for lesson in self.lessons)

    def sheet_over(self, sheet: FaultSheet) -> FaultSheet:
        """A plant's own sheet after these lessons, with a row for each confirmed fault."""
        if not sheet.faults:
            sheet = self.sheet
        elif difference(sheet, self.sheet) or difference(self.sheet, sheet):
            for _, edit in edits_in(self.lessons):
                sheet = edited(sheet, edit)
        faults = dict.fromkeys(episode.fault for episode in self.episodes())
        rows = tuple(RowEdit(name=fault) for fault in faults if fault != HEALTHY)
        return edited(edited(sheet, SheetEdit(rows=rows)), self.retouched)

    def renamed(self, fault: str) -> str:
        """What a fault in the plant's labels, or in an older export, is called now."""
        return current_name(fault, self.lessons)

    def episodes(self) -> Iterator[PulledEpisode]:
        renames = [lesson for lesson, edit in edits_in(self.lessons) if edit.renamed_faults]
        for lesson in self.lessons:
            if isinstance(change := lesson.change, Confirmation):
                later = (each for each in renames if each.number > lesson.number)
                fault = current_name(change.fault, later)
                yield PulledEpisode(lesson.id, fault, change, _episode_path(self.folder, lesson))


def read_pulled(folder: Path, known: Collection[str] = ()) -> Pulled:
    """The lessons in `folder`, but for those whose ids are `known` already."""
    pulled = _read_lessons(folder)
    retouched = difference(pulled.sheet, read_sheet(folder / SHEET_FILE))
    trained = set(known)
    lessons = tuple(lesson for lesson in pulled.lessons if lesson.id not in trained)
    return Pulled(folder, pulled.asset, pulled.sheet, lessons, retouched)


def write_pulled(folder: Path, pulled: Lessons, samples: Callable[[int], bytes]) -> None:
    """Write or refresh `folder`. Only the episodes that it lacks are fetched."""
    _check_destination(folder, pulled)
    wanted = {
        _episode_path(folder, lesson): lesson.number
        for lesson in pulled.lessons
        if isinstance(lesson.change, Confirmation)
    }
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path, number in wanted.items():
            if not path.exists():
                write_durably(path, samples(number))
        write_sheet(pulled.sheet, folder / SHEET_FILE)
        write_durably(folder / LESSONS_FILE, pulled.model_dump_json(indent=1).encode())
        if not (plant := folder / PLANT_FILE).exists():
            name = json.dumps(pulled.asset, ensure_ascii=False)
            write_durably(plant, f'name = {name}\nlessons = ["."]\n'.encode())


def _check_destination(folder: Path, pulled: Lessons) -> None:
    if not (folder / LESSONS_FILE).exists():
        if (folder / SHEET_FILE).exists():
            raise FaultloreError(f"{folder}: holds a {SHEET_FILE} of yours; choose another --out")
        return
    before = read_pulled(folder)
    accounted = {*pulled.undone, *(lesson.id for lesson in pulled.lessons)}
    if before.asset != pulled.asset or not accounted.issuperset(before.ids):
        raise FaultloreError(
            f"{folder}: holds lessons of {before.asset} that this gateway never had; "
            "choose another --out, and list both folders in plant.toml"
        )
    if before.retouched and edited(pulled.sheet, before.retouched) != pulled.sheet:
        raise FaultloreError(
            f"{folder / SHEET_FILE}: has changes that the gateway lacks; "
            "teach them first, or choose another --out"
        )


def _read_lessons(folder: Path) -> Lessons:
    path = folder / LESSONS_FILE
    if not path.is_file():
        raise FaultloreError(f"{folder}: not written by `faultlore pull`; it has no {LESSONS_FILE}")
    with blaming(path):
        return Lessons.model_validate_json(path.read_bytes())


def _episode_path(folder: Path, lesson: Lesson) -> Path:
    return folder / EPISODES_FOLDER / f"{lesson.number}-{lesson.id[:8]}.npz"
