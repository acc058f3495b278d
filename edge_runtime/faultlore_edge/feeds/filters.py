"""MQTT topic filters, and patterns with {placeholders}."""

import re
from collections.abc import Callable, Iterable
from itertools import zip_longest

from faultlore_schemas.feeds import PLACEHOLDER


class Pattern:
    """Text in which each {placeholder} stands for whatever `wildcard` matches.

    >>> Pattern("L1.{asset}.{sensor}").match("L1.P3.Motor.Temp")
    {'asset': 'P3', 'sensor': 'Motor.Temp'}
    >>> Pattern.of_topic("plant/{asset}/+/#").match("plant/p3/data")
    {'asset': 'p3'}
    """

    def __init__(
        self, text: str, wildcard: str = ".+?", literal: Callable[[str], str] = re.escape
    ) -> None:
        parts = PLACEHOLDER.split(text)
        self.names = parts[1::2]
        self._regex = re.compile(f"({wildcard})".join(map(literal, parts[::2])), re.DOTALL)

    @classmethod
    def of_topic(cls, topic: str) -> "Pattern":
        def literal(text: str) -> str:
            levels = re.escape(text).replace(r"\+", "[^/]*")
            return levels.replace(r"/\#", "(?:/.*)?").replace(r"\#", ".*")

        return cls(topic, "[^/]*", literal)

    def match(self, text: str) -> dict[str, str] | None:
        found = self._regex.fullmatch(text)
        return dict(zip(self.names, found.groups(), strict=True)) if found else None


def as_filter(topic: str) -> str:
    return PLACEHOLDER.sub("+", topic)


def covering(one: str, other: str) -> str | None:
    """The narrowest filter that covers two, or None if no topic matches both.

    >>> covering("a/+/c", "a/b/+"), covering("a/#", "a"), covering("a/+", "b/c")
    ('a/+/+', 'a/#', None)
    """
    levels: list[str] = []
    for pair in zip_longest(one.split("/"), other.split("/")):
        if "#" in pair:
            return "/".join([*levels, "#"])
        if None in pair or ("+" not in pair and pair[0] != pair[1]):
            return None
        levels.append("+" if "+" in pair else pair[0])
    return "/".join(levels)


def without_overlap(filters: Iterable[str]) -> list[str]:
    """A broker may deliver a message once for each subscription that matches it."""
    kept: list[str] = []
    for new in filters:
        while clash := next((old for old in kept if covering(old, new)), None):
            kept.remove(clash)
            new = covering(clash, new) or new
        kept.append(new)
    return kept
