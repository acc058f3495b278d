"""Dotted paths into a parsed payload."""

from collections.abc import Iterable
from typing import Any

from faultlore_edge.feeds.payloads import shown

ABSENT: Any = object()

Path = tuple[str, ...]


def split(paths: Iterable[str]) -> list[Path]:
    return [tuple(path.split(".")) if path else () for path in paths]


def find(node: Any, paths: list[Path]) -> Any:
    """What the first of the paths that exists leads to.

    >>> find({"a": [{"b": 1}]}, split(["c", "a.0.b"]))
    1
    """
    for path in paths:
        if len(path) == 1 and type(node) is dict:
            if path[0] in node:
                return node[path[0]]
            continue
        found = node
        for key in path:
            if type(found) is dict:
                found = found.get(key, ABSENT)
            else:
                listed = type(found) is list and key.isdecimal() and int(key) < len(found)
                found = found[int(key)] if listed else ABSENT
        if found is not ABSENT:
            return found
    return ABSENT


def text_at(node: Any, path: Path) -> str:
    value = find(node, [path])
    return "" if value is ABSENT else value if isinstance(value, str) else shown(value)
