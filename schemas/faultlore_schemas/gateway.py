"""The gateway's config file."""

from pydantic import Field, PositiveInt

from faultlore_schemas.base import Strict
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.names import AssetName


class AssetEntry(Strict):
    """One [[assets]] table. What it leaves out comes from the command line."""

    name: AssetName | None = None
    """By default the name in the export."""
    export: str | None = None
    """A folder, absolute or relative to the config file."""
    top: PositiveInt | None = None
    history_mb: float | None = Field(default=None, gt=0, le=4096)


class GatewayConfig(Strict):
    assets: tuple[AssetEntry, ...] = ()
    feeds: tuple[FeedRule, ...] = ()
