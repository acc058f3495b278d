"""How recordings are read."""

from faultlore_schemas.base import Strict


class FileOptions(Strict):
    """The [files] table of plant.toml."""
