"""plant.toml: what to train on, and how."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from faultlore_schemas.base import Strict, Texts
from faultlore_schemas.bdmaff import BdmaffOptions
from faultlore_schemas.detection import AlarmOptions, AutoencoderOptions
from faultlore_schemas.files import FileOptions
from faultlore_schemas.intake import IntakeOptions
from faultlore_schemas.names import AssetName

Recipe = Literal["default", "bdmaff"]


class TrainOptions(Strict):
    recipe: Recipe = "default"
    seed: NonNegativeInt = Field(default=0, lt=2**32)
    device: str = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    """Only on "cpu" does a seed fix the export byte for byte."""
    autoencoder: AutoencoderOptions = AutoencoderOptions()
    bdmaff: BdmaffOptions = BdmaffOptions()


class Plant(Strict):
    """Paths are absolute or relative to the file that holds them."""

    name: AssetName
    healthy: Texts = ()
    labels: str | None = None
    faults: str | None = None
    lessons: Texts = ()
    """Folders that `faultlore pull` wrote."""
    ignore: Texts = ()
    files: FileOptions = FileOptions()
    intake: IntakeOptions = IntakeOptions()
    alarm: AlarmOptions = AlarmOptions()
    train: TrainOptions = TrainOptions()
