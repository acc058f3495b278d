"""The one mapper: it walks any payload's document as its Shape directs."""

from typing import Any

import numpy as np

from faultlore_edge.core.backlog import Samples
from faultlore_edge.core.health import BAD, STALE
from faultlore_edge.core.intake import Intake
from faultlore_edge.core.steps import NO_TIME
from faultlore_edge.feeds.directory import Feed, Target, Unmatched
from faultlore_edge.feeds.paths import ABSENT, Path, find, split, text_at
from faultlore_edge.feeds.payloads import (
    MAX_NESTING,
    MAX_TAGS,
    TimeReader,
    as_number,
    as_waveform,
    shown,
)

GOOD_WORDS = ("good", "ok", "true")
STALE_QUALITIES = ("stale", 500)
CACHE_ENTRY_BYTES = 200

Batches = dict[tuple[Intake, int | None], Samples]
"""Samples by asset and time."""


class Mapper:
    """Reads the documents of one topic under one rule, and remembers where each tag goes."""

    def __init__(self, feed: Feed, topic: str, fields: dict[str, str], times: TimeReader) -> None:
        self.feed, self.topic, self._fields = feed, topic, fields
        self.intake = feed.intake(fields)
        """The asset, where the topic alone settles it."""
        self.flaws: list[str] = []
        """Samples of the newest document that were taken as bad, and why."""
        self.read_time, shape = times.read, feed.shape
        own = self.intake.layout.names if self.intake and not feed.names_sensor else ()
        self._time_keys = [path for path in shape.time if path not in own]
        self._records, self._values = split(shape.records), split(shape.values)
        self._time, self._errors = split(self._time_keys), split(shape.errors)
        self._name, self._value = split(shape.item_name), split(shape.item_value)
        self._item_time, self._quality = split(shape.item_time), split(shape.item_quality)
        self._sensors = frozenset(own)
        self._record_paths = split(feed.record_paths)
        self.own_tag = fields.get("sensor") or topic.rpartition("/")[2]
        """For a payload that names none."""
        self._known: dict[Path, dict[str, Target | Unmatched]] = {}
        self._context: Path = ()
        self._targets = self._known.setdefault((), {})
        self._batches: Batches = {}
        self._tags_left = 0

    def read(self, document: Any) -> Batches:
        batches = self._batches = {}
        self._tags_left = MAX_TAGS
        self.flaws.clear()
        try:
            if (records := find(document, self._records)) is ABSENT:
                records = document
            several = type(records) is list and records and type(records[0]) is dict
            self._count(len(records) if several else 0)
            for record in records if several else [records]:
                self._record(record)
        finally:
            self._batches = {}
        return batches

    def peek(self, tag: str) -> Target | Unmatched:
        """Where a tag would go."""
        if (target := self._targets.get(tag)) is None:
            fields = self._fields | dict(zip(self.feed.record_paths, self._context, strict=False))
            return self.feed.target(tag, fields)
        return target

    def plain_sensor(self, tag: str) -> str | None:
        """The sensor of the topic's asset that takes the tag's number as it is."""
        target = self.peek(tag)
        if isinstance(target, Target) and target.plain and target.intake is self.intake:
            return target.sensor
        return None

    def _target(self, tag: str) -> Target | Unmatched:
        if (target := self._targets.get(tag)) is None:
            target = self._targets[tag] = self.peek(tag)
            self.feed.directory.remembered += CACHE_ENTRY_BYTES + len(tag)
            if isinstance(target, Unmatched):
                self.feed.directory.note_unmatched(self.topic, tag, target)
        return target

    def _count(self, tags: int) -> None:
        self._tags_left -= tags
        if self._tags_left < 0:
            raise ValueError(f"more than {MAX_TAGS:,} tags in one message")

    def _fill_placeholders(self, record: Any) -> None:
        self._context = tuple(text_at(record, path) for path in self._record_paths)
        if self._context not in self._known:
            self.feed.directory.remembered += CACHE_ENTRY_BYTES + sum(map(len, self._context))
        self._targets = self._known.setdefault(self._context, {})

    def _record(self, record: Any) -> None:
        if self._record_paths:
            self._fill_placeholders(record)
        if (values := find(record, self._values)) is ABSENT and not self._errors:
            raise ValueError(f"expected an object with {' or '.join(self.feed.shape.values)}")
        if type(record) is not dict:
            if not self.feed.names_sensor and self.own_tag == self._fields.get("asset"):
                raise ValueError(f"expected an object of sensors, not {shown(record)}")
            self._put(self.own_tag, record, None)
            return
        time = self._time_at(record, self._time, None)
        if time is None and record.get("time", ABSENT) is None:
            time = int(NO_TIME)
        if values is not record:
            self._walk("", values, time, 0)
        elif self.feed.names_sensor or (self._is_item(record) and self._sensors.isdisjoint(record)):
            named = ABSENT if self.feed.names_sensor else find(record, self._name)
            self._item(named if type(named) is str else self.own_tag, record, time)
        else:
            tags = record.copy()
            for key in self._time_keys:
                tags.pop(key, None)
            self._members("", tags, time, 0)
        if self._errors and type(errors := find(record, self._errors)) is dict:
            self._walk("", dict.fromkeys(errors, BAD), time, 0)

    def _time_at(self, node: Any, paths: list[Path], default: int | None) -> int | None:
        stamp = find(node, paths)
        return default if stamp is ABSENT or stamp is None else self.read_time(stamp)

    def _is_item(self, node: dict[str, Any]) -> bool:
        return find(node, self._value) is not ABSENT

    def _walk(self, tag: str, node: Any, time: int | None, depth: int) -> None:
        if depth > MAX_NESTING:
            raise ValueError(f"nested more than {MAX_NESTING} levels deep")
        prefix = f"{tag}." if tag else ""
        if type(node) is dict:
            if tag and (self._is_item(node) or self._is_failure(tag, node)):
                self._item(tag, node, time)
            else:
                self._members(prefix, node, time, depth)
        elif type(node) is list and (not tag or self._has_parts(tag, node)):
            self._count(len(node))
            for index, member in enumerate(node):
                if type(name := find(member, self._name)) is str:
                    self._item(prefix + name, member, time)
                else:
                    self._walk(f"{prefix}{index}", member, time, depth + 1)
        elif tag:
            self._put(tag, node, time)
        elif node is not ABSENT:
            raise ValueError(f"expected an object or a list of tags, not {shown(node)}")

    def _members(self, prefix: str, node: dict[str, Any], time: int | None, depth: int) -> None:
        self._count(len(node))
        targets, intake = self._targets, self.intake
        plain: Samples = {}
        for key, member in node.items():
            # Most members are plain numbers for the topic's asset, and a call for each would show.
            if type(member) is float and member == member and not prefix:
                target = targets.get(key)
                if type(target) is Target and target.plain and target.intake is intake:
                    plain[target.sensor] = member
                    continue
            if type(member) is dict or type(member) is list:
                self._walk(prefix + (key or "_"), member, time, depth + 1)
            else:
                self._put(prefix + key, member, time)
        if intake and plain:
            self._batches.setdefault((intake, time), {}).update(plain)

    def _is_failure(self, tag: str, node: dict[str, Any]) -> bool:
        """A sensor's item may lack its value, but a group of tags may also have a quality."""
        return find(node, self._quality) is not ABSENT and isinstance(self.peek(tag), Target)

    def _has_parts(self, tag: str, node: list[Any]) -> bool:
        """Whether a list is anything but one sensor's waveform."""
        if node and type(node[0]) in (dict, list):
            return not isinstance(self.peek(tag), Target)
        return any(name.startswith(f"{tag}.") for name in self.feed.rule.tags)

    def _item(self, tag: str, item: dict[str, Any], time: int | None) -> None:
        value, quality = find(item, self._value), find(item, self._quality)
        time = self._time_at(item, self._item_time, time)
        if quality is not ABSENT and quality is not None and not self._good(quality):
            self._put(tag, BAD, time, stale=quality in STALE_QUALITIES)
        elif value is ABSENT and self.feed.names_sensor:
            raise ValueError(
                f"expected a number, or an object with {self.feed.shape.item_value[0]!r}"
            )
        else:
            self._put(tag, BAD if value is ABSENT else value, time)

    def _good(self, quality: object) -> bool:
        if isinstance(quality, str):
            if not (quality.isdecimal() and len(quality) < 20):
                return quality.lower().startswith(GOOD_WORDS)
            quality = int(quality)
        low, high = self.feed.shape.good_codes
        return quality is True or (type(quality) is int and low <= quality <= high) or quality == {}

    def _put(self, tag: str, value: Any, time: int | None, *, stale: bool = False) -> None:
        target = self._targets.get(tag) or self._target(tag)
        if isinstance(target, Unmatched):
            if target.intake:
                target.intake.counts["unmatched_tags"] += 1
            return
        if (samples := self._batches.get((target.intake, time))) is None:
            samples = self._batches[target.intake, time] = {}
        if type(value) is not float or not target.plain:
            value = self._converted(value, target)
        # Where no grid counts the steps, a blank must: it says that the row has no more to come.
        if type(value) is not float or value == value or target.length > 1 or time == NO_TIME:
            samples[target.sensor] = STALE if stale else value

    def _converted(self, value: Any, target: Target) -> Any:
        try:
            value = as_number(value) if target.length == 1 else as_waveform(value, target.length)
        except ValueError as error:
            self.flaws.append(f"{target.sensor}: {error}")
            return BAD
        if target.plain or value is BAD:
            return value
        if type(value) is float:
            return value * target.scale + target.offset
        with np.errstate(all="ignore"):
            return value * target.scale + target.offset
