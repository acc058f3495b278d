"""What the fitting code learns from."""

from dataclasses import dataclass

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_schemas.sheet import FaultSheet


@dataclass(frozen=True)
class Episode:
    """One unbroken occurrence of a fault."""

    fault: str
    frames: Floats
    """(steps, frame_width), NaN where a sensor was unusable."""
    onset: int = 0
    """Frames before this one led up to the labelled stretch: they only fill its first windows."""


@dataclass(frozen=True)
class TrainingSet:
    layout: Layout
    healthy: list[Floats]
    """Unbroken stretches of healthy frames in time order, NaN where a sensor was unusable."""
    episodes: list[Episode]
    sheet: FaultSheet
    """Has a row, perhaps all blank, for the fault of every episode, under the same spelling."""
    step_seconds: float | None
    """The usual time between steps; None when the recordings have no times."""
