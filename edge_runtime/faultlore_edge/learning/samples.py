"""Raw steps at rest, and their passage from one export's layout and grid to another's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.layout import Layout
from faultlore_edge.core.model import Model
from faultlore_edge.core.steps import Status, Steps
from faultlore_edge.export import pack_arrays, read_arrays
from faultlore_schemas.base import Strict
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.sensors import Sensor

GRID_TOLERANCE = 0.1


def pack(words: Strict, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """An .npz file whose array `words` holds the bytes of a JSON text."""
    text = np.frombuffer(words.model_dump_json(exclude_defaults=True).encode(), np.uint8)
    return pack_arrays({"words": text, **arrays})


class Grid(Strict):
    """What the columns and rows of some steps stand for."""

    sensors: tuple[Sensor, ...]
    step_seconds: float | None

    @classmethod
    def of(cls, export: Model) -> Self:
        return cls(sensors=export.layout.sensors, step_seconds=export.manifest.intake.step_seconds)


@dataclass(frozen=True)
class Samples:
    """Steps that say what they hold, so that they outlive the export that recorded them."""

    grid: Grid
    steps: Steps

    def pack(self) -> bytes:
        return pack(self.grid, {field: getattr(self.steps, field) for field in Steps.__slots__})

    @classmethod
    def unpack(cls, content: bytes, source: object) -> Self:
        arrays = read_arrays(content, source)
        with blaming(source, KeyError):
            steps = Steps(*(arrays[field] for field in Steps.__slots__))
            return cls(Grid.model_validate_json(arrays["words"].tobytes()), steps)

    def fitted_to(self, layout: Layout, step_seconds: float | None) -> Steps:
        """The steps as an export with this layout and grid would have them."""
        steps = self.steps if self.grid.sensors == layout.sensors else self._rearranged(layout)
        spacing = self.grid.step_seconds
        if layout.cyclic or spacing is None or step_seconds is None or not len(steps):
            return steps
        if math.isclose(spacing, step_seconds, rel_tol=GRID_TOLERANCE):
            return steps
        if step_seconds < spacing:
            raise FaultloreError(f"its steps are {spacing:g} s apart, not {step_seconds:g} s")
        # On a coarser grid the newest sample stands for each step.
        slots = -(-steps.times // round(step_seconds * 1e9))
        return steps[np.append(slots[1:] != slots[:-1], True)]

    def _rearranged(self, new: Layout) -> Steps:
        """Sensors are matched by name and length. Those that were not recorded are missing."""
        old, steps = Layout(self.grid.sensors), self.steps
        if not (pairs := shared_sensors(old, new)):
            raise FaultloreError("it has none of this export's sensors")
        values = np.full((len(steps), new.raw_width), np.nan)
        status = np.full((len(steps), len(new)), Status.MISSING, np.uint8)
        for source, target in pairs:
            values[:, new.raw_spans[target]] = steps.values[:, old.raw_spans[source]]
            status[:, target] = steps.status[:, source]
        return Steps(steps.times, steps.rows, values, status, steps.running)


def shared_sensors(old: Layout, new: Layout) -> list[tuple[int, int]]:
    """Positions in both layouts of the sensors that have the same name and length."""
    pairs = ((old.position(sensor.name), i) for i, sensor in enumerate(new.sensors))
    return [
        (source, target)
        for source, target in pairs
        if source is not None and old.sensors[source].length == new.sensors[target].length
    ]
