"""How samples become steps."""

from faultlore_schemas.base import Strict


class IntakeOptions(Strict):
    """The [intake] table of plant.toml."""


class IntakeSettings(Strict):
    """What training found about the grid and the sensors' health."""
