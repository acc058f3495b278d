"""What an export knows of a sensor's shape."""

from typing import Literal

from pydantic import PositiveInt

from faultlore_schemas.base import Strict

Transform = Literal["raw", "bands", "spectrum"]


class Sensor(Strict):
    name: str
    length: PositiveInt = 1
    """Raw samples in one step: 1 for a scalar, more for a cycle or a waveform."""
    transform: Transform = "raw"
    """The fixed signal processing that turns those samples into the sensor's part of a frame."""
