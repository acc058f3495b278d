"""The BDMAFF recipe."""

from faultlore_schemas.base import Strict


class BdmaffOptions(Strict):
    """The [train.bdmaff] table of plant.toml."""


class BdmaffSettings(Strict):
    """What the gateway needs to imagine features."""
