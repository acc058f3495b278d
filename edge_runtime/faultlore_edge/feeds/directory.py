"""Which sensor of which asset a tag feeds."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from faultlore_edge.core.intake import Intake
from faultlore_edge.feeds.filters import Pattern
from faultlore_edge.feeds.presets import shape_of
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.feeds import PLACEHOLDER, FeedRule, Tag
from faultlore_schemas.names import name_key
from faultlore_schemas.sensors import Sensor

MAX_UNMATCHED_KEPT, MAX_UNMATCHED_LOGGED = 1000, 10
MAX_NAME_KEPT = 200
PLAIN = Tag()

log = logging.getLogger("faultlore")


class Target(NamedTuple):
    intake: Intake
    sensor: str
    length: int
    scale: float
    offset: float
    plain: bool
    """A scalar that needs no scaling."""


class Unmatched(NamedTuple):
    """A tag that feeds no sensor. `intake` is its asset's, if that is served here."""

    intake: Intake | None


class Directory:
    """The assets that are served here."""

    def __init__(self, intakes: Mapping[str, Intake]) -> None:
        self.intakes = dict(intakes)
        self.unmatched: set[tuple[str, str]] = set()
        """The first topics and tags that fed no sensor."""
        self.remembered = 0
        """Roughly the bytes that the router's caches hold."""

    def find(self, asset: str | None) -> Intake | None:
        if asset is None:
            return next(iter(self.intakes.values())) if len(self.intakes) == 1 else None
        alike = (
            intake for name, intake in self.intakes.items() if name_key(name) == name_key(asset)
        )
        return self.intakes.get(asset) or next(alike, None)

    def note_unmatched(self, topic: str, tag: str, found: Unmatched) -> None:
        key = topic[:MAX_NAME_KEPT], tag[:MAX_NAME_KEPT]
        if key in self.unmatched or len(self.unmatched) >= MAX_UNMATCHED_KEPT:
            return
        self.unmatched.add(key)
        if found.intake and len(self.unmatched) <= MAX_UNMATCHED_LOGGED:
            log.info("%s: %r is no sensor of the export, and is ignored", *key)


class Feed:
    """One [[feeds]] rule, ready for use."""

    def __init__(self, rule: FeedRule, directory: Directory) -> None:
        self.rule, self.directory = rule, directory
        self.shape = shape_of(rule)
        self.topic = Pattern.of_topic(rule.topic)
        self._tag = Pattern(rule.tag) if rule.tag else None
        self._tags = {name_key(tag): entry for tag, entry in rule.tags.items()}
        by_default = rule.preset == "sparkplug"
        self._changes_only = by_default if rule.changes_only is None else rule.changes_only
        captured = {"tag", *self.topic.names, *(self._tag.names if self._tag else ())}
        used = PLACEHOLDER.findall(f"{rule.asset or ''} {rule.sensor or ''}")
        self.record_paths = [path for path in used if path not in captured]
        """The placeholders that each record fills."""
        named = rule.sensor or ("{sensor}" if "sensor" in self.topic.names else "{tag}")
        self.names_sensor = not self._tag and set(PLACEHOLDER.findall(named)) <= {*self.topic.names}
        """Each topic carries one sensor, so its payload need not name one."""
        self._check_assets("asset" in captured)
        # Only a warning, since an export that is deployed later may have it.
        for name in {entry.sensor for entry in rule.tags.values()}:
            if name and not any(sensor_named(each, name) for each in directory.intakes.values()):
                log.warning("feed %s: `tags` names %r, which is no sensor here", rule.topic, name)

    def _check_assets(self, captured: bool) -> None:
        rule, served = self.rule, ", ".join(self.directory.intakes)
        by_tag = [entry.asset for entry in rule.tags.values() if entry.asset]
        for name in filter(None, [rule.asset, *by_tag]):
            if not PLACEHOLDER.search(name) and not self.directory.find(name):
                raise FaultloreError(f"feed {rule.topic}: no asset {name!r} here, only {served}")
        if not (captured or rule.asset or by_tag or self.directory.find(None)):
            raise FaultloreError(
                f"feed {rule.topic}: say which of {served} it feeds, "
                "with `asset` or an {asset} level in `topic`"
            )

    def intake(self, fields: Mapping[str, str]) -> Intake | None:
        template = self.rule.asset
        return self.directory.find(filled(template, fields) if template else fields.get("asset"))

    def target(self, tag: str, fields: Mapping[str, str]) -> Target | Unmatched:
        """`fields` fill the placeholders that the topic and the record give."""
        captured = self._tag.match(tag) if self._tag else {}
        fields = {"tag": tag, **fields, **(captured or {})}
        template = self.rule.sensor
        sensor = filled(template, fields) if template else fields.get("sensor", tag)
        entry = self._tags.get(name_key(tag)) or self._tags.get(name_key(sensor))
        if captured is None and entry is None:
            return Unmatched(None)
        entry = entry or PLAIN
        intake = self.directory.find(entry.asset) if entry.asset else self.intake(fields)
        if intake is None or (found := sensor_named(intake, entry.sensor or sensor)) is None:
            return Unmatched(intake)
        if self._changes_only:
            intake.hold_forever([found.name])
        plain = (found.length, entry.scale, entry.offset) == (1, 1, 0)
        return Target(intake, found.name, found.length, entry.scale, entry.offset, plain)


def sensor_named(intake: Intake, name: str) -> Sensor | None:
    """A space and an underscore stand for each other."""
    for spelling in (name, "_".join(name.split()), name.replace("_", " ")):
        if (position := intake.layout.position(spelling)) is not None:
            return intake.layout.sensors[position]
    return None


def filled(template: str, fields: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: fields.get(found[1], found[0]), template)
