"""How trouble is detected."""

from faultlore_schemas.base import Strict


class AlarmOptions(Strict):
    """The [alarm] table of plant.toml."""


class AutoencoderOptions(Strict):
    """The [train.autoencoder] table of plant.toml."""


class DetectionSettings(Strict):
    """The detector's calibration."""
