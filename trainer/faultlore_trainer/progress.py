"""Progress on stderr."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

log = logging.getLogger("faultlore")


def progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    """Announce a slow loop, with a bar where stderr is a terminal."""
    log.info("%s", label)
    quiet = not log.isEnabledFor(logging.INFO)
    return tqdm(items, leave=False, disable=quiet or None)
