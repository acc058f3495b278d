"""How samples become steps."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from faultlore_schemas.base import Strict

MIN_STEP_SECONDS, MAX_STEP_SECONDS = 1e-6, 1e8


class SensorOptions(Strict):
    """One [intake.sensors.NAME] table: what the engineer knows better than the data."""

    range: tuple[float, float] | None = None
    """The lowest and highest value that the instrument can truly read."""
    stale_after_steps: NonNegativeInt | None = Field(default=None, le=10**9)
    stuck_after_samples: NonNegativeInt | None = Field(default=None, le=10**9)
    """0 for never."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range is [lowest, highest]")
        return self


class IntakeOptions(Strict):
    """The [intake] table of plant.toml."""

    step_seconds: float | None = Field(default=None, ge=MIN_STEP_SECONDS, le=MAX_STEP_SECONDS)
    """By default the usual interval of the fastest sensor."""
    running: str | None = Field(default=None, max_length=1000)
    """When the machine runs, such as "speed > 100"."""
    settle_seconds: float | None = Field(default=None, ge=0, le=MAX_STEP_SECONDS)
    settle_steps: NonNegativeInt | None = Field(default=None, le=10**9)
    """How long a start-up lasts, in one unit or the other."""
    sensors: dict[str, SensorOptions] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _settling_fits(self) -> Self:
        given = (self.settle_seconds is not None) + (self.settle_steps is not None)
        if given > 1:
            raise ValueError("give settle_seconds or settle_steps, not both")
        if given and not self.running:
            raise ValueError('a settling time needs a rule, such as running = "speed > 100"')
        return self


class SensorLimits(Strict):
    hold: NonNegativeInt
    """Steps for which a value stands in for a sample that did not come. After them it is stale."""
    valid: tuple[float, float] | None = None
    """Beyond these the sensor is out of range."""
    stuck_after: PositiveInt | None = None
    """This many repeats of one value make the sensor stuck, unless it rests far from `band`."""
    band: tuple[float, float]
    """Holds 99% of the healthy values; for a cycle or waveform, of its means."""
    reads_zero: bool = True
    """Some recording, healthy or not, has it at exactly zero."""
    spread: float | None = None
    """The usual standard deviation within a cycle or waveform."""
    every: float = 1.0
    """The usual number of steps from one sample to the next."""


class IntakeSettings(Strict):
    """What training found about the grid and the sensors' health."""

    step_seconds: float | None = Field(ge=MIN_STEP_SECONDS)
    """None when the recordings have no times."""
    quiet_steps: NonNegativeInt = 0
    """So many steps without any sample are usual for this asset, and no gap."""
    staggered: bool = False
    """The samples of one step do not share one time."""
    running: str | None = None
    settle_steps: NonNegativeInt = 0
    limits: tuple[SensorLimits, ...]
    """One for each sensor, in the export's order."""

    @property
    def step_ns(self) -> int | None:
        return round(self.step_seconds * 1e9) if self.step_seconds else None
