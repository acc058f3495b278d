"""Bringing what gateways were taught into a training."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.layout import Layout
from faultlore_edge.learning.pulled import Pulled, read_pulled
from faultlore_edge.learning.wording import counted
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.dataset import labelled_runs
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import PlantData, Stretch
from faultlore_trainer.training_set import Episode


class Confirmed(NamedTuple):
    episodes: list[Episode]
    """False alarms too, under the name HEALTHY."""
    lessons: tuple[str, ...]
    """The ids of the lessons that an export with these episodes has learned."""


def pulled_folders(
    plant_toml: Path, folders: Iterable[str], known: Collection[str] = ()
) -> list[Pulled]:
    """The lessons that are not `known`. One that lies in two folders counts once."""
    pulled, seen = [], set(known)
    for folder in folders:
        pulled.append(read_pulled(plant_toml.parent / folder, seen))
        seen.update(pulled[-1].ids)
    return pulled


def current_name(fault: str, pulled: Sequence[Pulled], sheet: FaultSheet) -> str:
    """What `sheet` calls a fault that the lessons may have renamed."""
    if fault == HEALTHY:
        return fault
    row = sheet.find(reduce(lambda name, folder: folder.renamed(name), pulled, fault))
    return row.name if row else fault


def with_lessons(loaded: PlantData, pulled: Sequence[Pulled]) -> PlantData:
    """The plant with the lessons' edits in its sheet and their new names in its labels."""
    sheet = reduce(lambda sheet, folder: folder.sheet_over(sheet), pulled, loaded.sheet)

    def renamed(stretch: Stretch) -> Stretch:
        return replace(stretch, fault=current_name(stretch.fault, pulled, sheet))

    sources = [replace(s, stretches=list(map(renamed, s.stretches))) for s in loaded.sources]
    return replace(loaded, sheet=sheet, sources=sources)


def confirmed(
    pulled: Sequence[Pulled], sheet: FaultSheet, layout: Layout, step_seconds: float | None
) -> Confirmed:
    episodes: list[Episode] = []
    unusable = set()
    for position, folder in enumerate(pulled):
        for episode in folder.episodes():
            try:
                steps, runs = episode.load(layout, step_seconds)
            except FaultloreError as error:
                log.warning("left out, and still kept by the gateway: %s", error)
                unusable.add(episode.id)
                continue
            fault = current_name(episode.fault, pulled[position + 1 :], sheet)
            stretches = [Stretch(fault, run.start, run.stop) for run in runs]
            numbered = replace(steps, rows=np.arange(len(steps)))
            episodes += labelled_runs(layout, [numbered], stretches, len(steps))
        log.info("%s from %s", counted(len(folder.ids), "lesson"), folder.asset)
    ids = (lesson for folder in pulled for lesson in folder.ids)
    return Confirmed(episodes, tuple(lesson for lesson in ids if lesson not in unusable))
