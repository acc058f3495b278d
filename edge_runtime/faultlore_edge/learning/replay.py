"""What a gateway knows is its export plus its lessons. Restart, undo and deploy all replay them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.model import Model
from faultlore_edge.export import read_arrays
from faultlore_edge.learning.samples import Samples, pack
from faultlore_edge.learning.teaching import edited
from faultlore_schemas.base import Strict
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation, RowEdit, SheetEdit
from faultlore_schemas.names import HEALTHY, name_key
from faultlore_schemas.sheet import FaultSheet


class Words(Strict):
    """The part of a checkpoint that is not numbers."""

    number: int
    sheet: FaultSheet
    unapplied: dict[int, str]


@dataclass(frozen=True)
class Learned:
    """An export's sheet and memory after the lessons up to `number`."""

    number: int
    sheet: FaultSheet
    memory: Memory
    unapplied: dict[int, str]
    """The lessons that this export cannot use, each with the reason."""

    @classmethod
    def as_trained(cls, export: Model) -> Self:
        return cls(0, export.knowledge.sheet, export.knowledge.memory, {})

    def with_edit(self, edit: SheetEdit) -> Self:
        memory = self.memory
        for old, new in edit.renamed_faults.items():
            for name in memory.seen:
                if name_key(name) in (name_key(old), name_key(new)) and self.sheet.find(old):
                    memory = memory.renamed(name, new)
        return replace(self, sheet=edited(self.sheet, edit), memory=memory)

    def with_episode(self, fault: str, features: Floats) -> Self:
        if fault == HEALTHY:
            return replace(self, memory=self.memory.learn(HEALTHY, features))
        if row := self.sheet.find(fault):
            return replace(self, memory=self.memory.learn(row.name, features))
        return self.with_edit(SheetEdit(rows=(RowEdit(name=fault),))).with_episode(fault, features)

    def pack(self) -> bytes:
        words = Words(number=self.number, sheet=self.sheet, unapplied=self.unapplied)
        return pack(words, self.memory.to_arrays())

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        arrays = read_arrays(content, "checkpoint")
        words = Words.model_validate_json(arrays.pop("words").tobytes())
        return cls(words.number, words.sheet, Memory.from_arrays(arrays), words.unapplied)


def labelled_runs(confirmation: Confirmation, times: Ints) -> list[slice]:
    return [
        slice(int(times.searchsorted(first)), int(times.searchsorted(last, "right")))
        for first, last in confirmation.spans
    ]


def episode_features(export: Model, confirmation: Confirmation, samples: Samples) -> Floats:
    """What `export` sees in a confirmed stretch, which another export may have recorded."""
    steps = samples.fitted_to(export.layout, export.manifest.intake.step_seconds)
    runs = labelled_runs(confirmation, steps.times)
    parts = [export.features(steps[: run.stop], run.start) for run in runs]
    if not (parts := [part for part in parts if len(part)]):
        raise FaultloreError(
            "none of its steps can be diagnosed: the machine was off, there was no data, "
            "or the windows were still filling"
        )
    return np.concatenate(parts)
