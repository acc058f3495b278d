"""How the names of assets, sensors, faults and attributes are compared and shown."""

import unicodedata
from collections.abc import Collection
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator

HEALTHY = "healthy"
UNKNOWN = "unknown"


def name_key(name: str) -> str:
    """The form in which names are compared: letter case and stray spaces do not count.

    >>> name_key("  Pump  Flow ") == name_key("pump flow")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def printable(text: str) -> str:
    r"""`text` with control characters spelt out, so that a name cannot steer a terminal.

    >>> printable("flow\x1b[2J")
    'flow\\x1b[2J'
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def some_of(items: Collection[object], most: int = 5) -> str:
    """The first few, for a message.

    >>> some_of(range(7))
    '0, 1, 2, 3, 4 and 2 more'
    """
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, islice(items, most))) + more


def check_asset_name(name: str) -> str:
    """An asset's name is one level of an MQTT topic."""
    if not name.strip() or not name.isprintable() or any(c in "/+#" for c in name):
        raise ValueError(f"{name!r} cannot name an asset: use printable text without /, + or #")
    return name


AssetName = Annotated[str, AfterValidator(check_asset_name)]
