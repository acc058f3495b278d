"""How the messages of one topic reach the intakes under one rule."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from pydantic_core import from_json

from faultlore_edge.core.health import FOREVER
from faultlore_edge.core.intake import Intake
from faultlore_edge.feeds.directory import Feed, Target
from faultlore_edge.feeds.influx import parse_lines
from faultlore_edge.feeds.mapper import Mapper
from faultlore_edge.feeds.payloads import TimeReader, parse_floats, parse_json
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
    """A short cut for the commonest payloads: plain numbers under the sensors' own names.

    The parser's own dictionary becomes the step. Anything else goes through the mapper.
    """

    def __init__(self, mapper: Mapper, times: TimeReader) -> None:
        super().__init__(mapper)
        assert mapper.intake
        self._intake, self._read_time = mapper.intake, times.read
        self._sensor: str | None = None
        self._plain: set[str] = set()
        if self.feed.names_sensor:
            self._sensor = self._plain_sensor(mapper.own_tag)
        else:
            self._plain = {n for n in self._intake.layout.names if self._plain_sensor(n) == n}

    @staticmethod
    def suits(mapper: Mapper) -> bool:
        feed = mapper.feed
        usual = feed.rule.preset not in PARSERS and feed.shape == Shape() and not feed.record_paths
        return usual and mapper.intake is not None and mapper.intake.layout.position("time") is None

    def _plain_sensor(self, tag: str) -> str | None:
        target = self._mapper.peek(tag)
        if isinstance(target, Target) and target.plain and target.intake is self._intake:
            return target.sensor
        return None

    def deliver(self, payload: bytes, retained: bool, now: int) -> None:
        try:
            document = from_json(payload)
        except ValueError:
            document = parse_json(payload)
        if retained or not self._taken(document, now):
            hand_over(self._mapper, document, now, only_hold=retained)

    def _taken(self, document: Any, now: int) -> bool:
        is_object = type(document) is dict
        stamp = document.pop("time") if is_object and document.get("time") else None
        if self._sensor:
            value = document.get("value") if is_object and len(document) == 1 else document
            samples = {self._sensor: value}
        else:
            samples = document if is_object and document.keys() <= self._plain else {}
        try:
            # The sum fails on anything but numbers, and is NaN if one of them is.
            total = sum(samples.values(), 0.0)
        except (TypeError, OverflowError):
            samples = {}
        if samples and total == total:
            self._intake.add(None if stamp is None else self._read_time(stamp), samples, now)
            return True
        if stamp is not None:
            document["time"] = stamp
        return False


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
