"""How the messages of one topic reach the intakes under one rule."""

from collections.abc import Callable
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Any, Protocol

from faultlore_edge.core.backlog import Samples
from faultlore_edge.core.health import FOREVER, LARGEST
from faultlore_edge.core.intake import Intake
from faultlore_edge.feeds.directory import Feed
from faultlore_edge.feeds.influx import parse_lines
from faultlore_edge.feeds.mapper import Mapper
from faultlore_edge.feeds.payloads import parse_floats, parse_json
from faultlore_schemas.feeds import Shape

if TYPE_CHECKING:
    from faultlore_edge.feeds.sparkplug import Sparkplug

PARSERS: dict[str, Callable[[bytes], Any]] = {
    "influx": parse_lines,
    "float32": partial(parse_floats, dtype="<f4"),
    "float32-be": partial(parse_floats, dtype=">f4"),
}


class Route(Protocol):
    feed: Feed
    mapper: Mapper | None

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        """Raises a ValueError that says what is wrong with the payload."""


def hand_over(mapper: Mapper, document: Any, now: int, *, only_hold: bool) -> None:
    newest: dict[Intake, int | None] = {}
    batches = mapper.read(document)
    for intake, stamp in sorted(batches, key=lambda key: FOREVER if key[1] is None else key[1]):
        samples = batches[intake, stamp]
        # A failed tag often lacks the time that its neighbours in the message have.
        time = newest[intake] = newest.get(intake) if stamp is None else stamp
        if only_hold:
            intake.hold(samples)
        else:
            intake.add(time, samples, now)
    if mapper.flaws:
        raise ValueError(mapper.flaws[0])


class MappedRoute:
    def __init__(self, mapper: Mapper) -> None:
        self.feed = mapper.feed
        self.mapper: Mapper | None = mapper
        self._mapper = mapper
        self._parse = PARSERS.get(self.feed.rule.preset, parse_json)

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        hand_over(self._mapper, self._parse(payload), now, only_hold=retained)


class PlainRoute(MappedRoute):
    """A short cut for the commonest payloads: plain numbers that need no mapping.

    Anything else goes through the mapper, which would read these alike.
    """

    def __init__(self, mapper: Mapper, intake: Intake) -> None:
        super().__init__(mapper)
        self._add, self._read_time = intake.add, mapper.read_time


class RowRoute(PlainRoute):
    """The parser's own dictionary becomes the step."""

    def __init__(self, mapper: Mapper, intake: Intake) -> None:
        super().__init__(mapper, intake)
        self._plain = {name for name in intake.layout.names if mapper.plain_sensor(name) == name}

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        document = parse_json(payload)
        if type(document) is dict and not retained:
            stamp = document.pop("time") if document.get("time") else None
            if document and document.keys() <= self._plain and all_numbers(document):
                self._add(None if stamp is None else self._read_time(stamp), document, now)
                return
            if stamp is not None:
                document["time"] = stamp
        hand_over(self._mapper, document, now, only_hold=retained)


class ValueRoute(PlainRoute):
    def __init__(self, mapper: Mapper, intake: Intake, sensor: str) -> None:
        super().__init__(mapper, intake)
        self._sensor = sensor

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        value = document = parse_json(payload)
        stamp = None
        if type(document) is dict:
            stamp = document.get("time")
            if len(document) == (2 if stamp else 1):
                value = document.get("value")
        if (type(value) is float or type(value) is int) and abs(value) <= LARGEST and not retained:
            self._add(self._read_time(stamp) if stamp else None, {self._sensor: value}, now)
        else:
            hand_over(self._mapper, document, now, only_hold=retained)


def all_numbers(samples: Samples) -> bool:
    """And none of them NaN. A sum finds out quickest."""
    try:
        return not isnan(sum(samples.values(), 0.0))
    except (TypeError, OverflowError):
        return False


def fastest_route(mapper: Mapper) -> Route:
    feed, intake = mapper.feed, mapper.intake
    usual = feed.rule.preset not in PARSERS and feed.shape == Shape() and not feed.record_paths
    if not usual or intake is None or intake.layout.position("time") is not None:
        return MappedRoute(mapper)
    if not feed.names_sensor:
        return RowRoute(mapper, intake)
    sensor = mapper.plain_sensor(mapper.own_tag)
    return ValueRoute(mapper, intake, sensor) if sensor else MappedRoute(mapper)


class SparkplugRoute:
    """`mapper` is None for the topics of a node that is followed only for its devices' sake."""

    def __init__(
        self,
        feed: Feed,
        topic: str,
        host: "Sparkplug",
        mapper_of: Callable[[str], Mapper | None],
        outbox: list[tuple[str, bytes]],
    ) -> None:
        self.feed, self.mapper = feed, mapper_of(topic)
        self._topic, self._host, self._mapper_of, self._outbox = topic, host, mapper_of, outbox

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        reading = self._host.read(self._topic, payload)
        for topic, document in reading.documents:
            if mapper := (self.mapper if topic == self._topic else self._mapper_of(topic)):
                hand_over(mapper, document, now, only_hold=retained or reading.is_death)
        if not (reading.needs_birth and self.mapper):
            return
        if not (seconds := self.feed.rule.rebirth_seconds):
            raise ValueError("its birth was missed; restart the node, or set rebirth_seconds")
        if request := self._host.rebirth_request(self._topic, now, seconds):
            self._outbox.append(request)
        raise ValueError("its birth was missed; the node has been asked to repeat it")
