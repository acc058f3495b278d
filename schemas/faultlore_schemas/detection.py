"""How trouble is detected."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from faultlore_schemas.base import Strict
from faultlore_schemas.coalitional import ConvolutionalOptions

FUSED_FILE = "autoencoders.onnx"
RELATIONS_FILE = "relations.npz"


class AlarmOptions(Strict):
    """The [alarm] table of plant.toml."""

    false_alarm_rate: float = Field(default=0.001, ge=1e-9, le=0.2)
    """The share of healthy time that may be spent in alarm. Every limit follows from it."""
    on_delay: PositiveInt = 1
    """Steps in a row beyond the limit before the alarm comes on."""
    off_delay: PositiveInt | None = None
    """Quiet steps in a row before it goes off. Unless given, 10 rows or 2 cycles."""
    waveform_tolerance_db: float = Field(default=4.0, ge=0, le=40)
    """A waveform's bands may change by this much, in RMS, whatever the healthy record shows.

    The shape of a flat spectrum is held closer, down to a quarter of it.
    """


class AutoencoderOptions(Strict):
    """The [train.autoencoder] table of plant.toml."""

    kind: Literal["dense", "convolutional"] = "dense"
    """What watches a waveform. Every other sensor's autoencoder is dense."""
    convolutional: ConvolutionalOptions = ConvolutionalOptions()


class SensorCalibration(Strict):
    """One sensor's autoencoder, and what it gave on healthy data that it had not learned from."""

    file: str
    nll: PositiveFloat
    """Healthy E(NLL): the score is relative to this."""
    variance: PositiveFloat
    """Healthy Var(NLL): the uncertainty is relative to this."""
    limit: float = Field(gt=1)
    """How far a change of shape, such as noise or a frozen value, may lift the score."""
    level_limit: PositiveFloat
    """How much a change of level may add to it. Large for a sensor that wanders when healthy."""


class DetectionSettings(Strict):
    """The detector's calibration."""

    window: PositiveInt
    """Steps that an autoencoder reads: a scalar's recent rows, or one cycle."""
    sensors: tuple[SensorCalibration, ...]
    false_alarm_rate: float
    on_delay: PositiveInt
    off_delay: PositiveInt
