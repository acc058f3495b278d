"""Raw steps at rest, and their passage from one export's layout to another's."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Status, Steps
from faultlore_edge.export import read_arrays
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation

GRID_TOLERANCE = 0.1


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def pack_steps(steps: Steps) -> bytes:
    return pack_arrays({field: getattr(steps, field) for field in Steps.__slots__})


def unpack_steps(content: bytes, source: object) -> Steps:
    arrays = read_arrays(content, source)
    return Steps(*(arrays[field] for field in Steps.__slots__))


def fitted_to(steps: Steps, origin: Confirmation, layout: Layout, grid: float | None) -> Steps:
    """Steps that one export recorded, as an export with this layout and grid would have them."""
    old = Layout(origin.sensors)
    if old.sensors != layout.sensors:
        steps = _rearranged(steps, old, layout)
    spacing = origin.step_seconds
    if layout.cyclic or spacing is None or grid is None:
        return steps
    if math.isclose(spacing, grid, rel_tol=GRID_TOLERANCE):
        return steps
    if grid < spacing:
        raise FaultloreError(f"its steps are {spacing:g} s apart, too few for a grid of {grid:g} s")
    # On a coarser grid the newest sample stands for each step.
    slots = -(-steps.times // round(grid * 1e9))
    return steps[np.append(slots[1:] != slots[:-1], True)]


def _rearranged(steps: Steps, old: Layout, new: Layout) -> Steps:
    """Sensors are matched by name and length. Those that `old` lacks are missing."""
    values = np.full((len(steps), new.raw_width), np.nan)
    status = np.full((len(steps), len(new)), Status.MISSING, np.uint8)
    for target, sensor in enumerate(new.sensors):
        source = old.position(sensor.name)
        if source is not None and old.sensors[source].length == sensor.length:
            values[:, new.raw_spans[target]] = steps.values[:, old.raw_spans[source]]
            status[:, target] = steps.status[:, source]
    if (status == Status.MISSING).all():
        raise FaultloreError("it has none of this export's sensors")
    return Steps(steps.times, steps.rows, values, status, steps.running)
