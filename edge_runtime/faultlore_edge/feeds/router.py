"""From MQTT messages to the intakes of the assets that they feed."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import time_ns

import numpy as np

from faultlore_edge.core.intake import Intake
from faultlore_edge.core.steps import iso_times
from faultlore_edge.feeds.directory import MAX_NAME_KEPT, Directory, Feed
from faultlore_edge.feeds.filters import Pattern, as_filter, without_overlap
from faultlore_edge.feeds.mapper import Mapper
from faultlore_edge.feeds.payloads import MAX_PAYLOAD_BYTES, TimeReader
from faultlore_edge.feeds.routes import Route, SparkplugRoute, fastest_route
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.status import Problem
from faultlore_schemas.topics import GATEWAY_ROOT, SENSORS_ROOT, Topics

MAX_CACHE_BYTES = 32 * 2**20
ROUTE_BYTES = 3000
REPORT_EVERY = 60 * 10**9
MAX_REPORTS = 20
"""Bad payloads are logged once for each topic, and this many in all, in each such period."""

log = logging.getLogger("faultlore")


def node_filter(topic: str) -> str:
    """A Sparkplug device also dies with its node, whose topics are a level shorter."""
    return "/".join(as_filter(topic).split("/")[:4])


class Router:
    """Rules come first, and all that match a topic apply. Other topics are read as the defaults."""

    def __init__(self, rules: Sequence[FeedRule], intakes: Mapping[str, Intake]) -> None:
        self.outbox: list[tuple[str, bytes]] = []
        """Sparkplug rebirth requests, for the caller to publish."""
        self.directory = directory = Directory(intakes)
        self._rows = Feed(FeedRule(topic=Topics("{asset}").rows), directory)
        self._values = Feed(FeedRule(topic=Topics("{asset}").sensor("{sensor}")), directory)
        self._utc = TimeReader("UTC", None)
        self._makers = [self._maker(Feed(rule, directory)) for rule in rules]
        self._routes: dict[str, list[Route]] = {}
        self._reported: set[str] = set()
        self._reported_since = 0
        nodes = [node_filter(rule.topic) for rule in rules if rule.preset == "sparkplug"]
        ruled = [*(as_filter(rule.topic) for rule in rules), *nodes]
        self._own = {asset: f"{Topics(asset).rows}/#" for asset in intakes}
        merged = without_overlap([*self._own.values(), *ruled])
        self._own = {asset: own for asset, own in self._own.items() if own in merged}
        self.shared_filters = [each for each in merged if each not in self._own.values()]
        """To be subscribed to once, whatever the number of assets."""

    def filters(self, asset: str) -> list[str]:
        """The asset's default topics, unless `shared_filters` cover them."""
        return [self._own[asset]] if asset in self._own else []

    def attach(self, asset: str, intake: Intake) -> None:
        self.directory.intakes[asset] = intake
        self._forget()

    def route(self, topic: str, payload: bytes, retained: bool = False, now: int = 0) -> None:
        """`now` is the arrival in nanoseconds; by default the wall clock's."""
        now = now or time_ns()
        if self.directory.remembered > MAX_CACHE_BYTES:
            self._forget()
        if (routes := self._routes.get(topic)) is None:
            routes = self._routes[topic] = self._routes_of(topic)
        for route in routes:
            try:
                if retained and not route.feed.rule.retained:
                    self._count(route, "retained")
                elif len(payload) > MAX_PAYLOAD_BYTES:
                    limit = MAX_PAYLOAD_BYTES >> 20
                    raise ValueError(f"{len(payload):,} bytes are over the limit of {limit} MiB")
                elif payload:
                    route.deliver(payload, retained, now)
            except ValueError as error:
                self._report(route, topic, error, now)

    def _forget(self) -> None:
        self._routes.clear()
        self.directory.remembered = 0

    def _routes_of(self, topic: str) -> list[Route]:
        self.directory.remembered += ROUTE_BYTES + len(topic)
        root, _, rest = topic.partition("/")
        if root == GATEWAY_ROOT:
            return []
        routes = [route for make in self._makers if (route := make(topic))]
        asset, _, sensor = rest.partition("/")
        if routes or root != SENSORS_ROOT or asset not in self.directory.intakes:
            return routes
        feed = self._values if sensor else self._rows
        fields = {"asset": asset, "sensor": sensor} if sensor else {"asset": asset}
        return [fastest_route(Mapper(feed, topic, fields, self._utc))]

    def _maker(self, feed: Feed) -> Callable[[str], Route | None]:
        times = TimeReader(feed.rule.timezone, feed.rule.time_unit)
        mapper_of = partial(mapper_for, feed, times)
        if feed.rule.preset != "sparkplug":
            return lambda topic: fastest_route(mapper) if (mapper := mapper_of(topic)) else None
        from faultlore_edge.feeds.sparkplug import Sparkplug

        host, nodes = Sparkplug(), Pattern.of_topic(node_filter(feed.rule.topic))

        def make(topic: str) -> Route | None:
            if feed.topic.match(topic) is None and nodes.match(topic) is None:
                return None
            return SparkplugRoute(feed, topic, host, mapper_of, self.outbox)

        return make

    def _concerned(self, route: Route) -> list[Intake]:
        """An unread payload may have been meant for any asset, unless its topic tells."""
        intake = route.mapper.intake if route.mapper else None
        return [intake] if intake else list(self.directory.intakes.values())

    def _count(self, route: Route, what: str) -> None:
        for intake in self._concerned(route):
            intake.counts[what] += 1

    def _report(self, route: Route, topic: str, error: ValueError, now: int) -> None:
        self._count(route, "bad_payloads")
        if abs(now - self._reported_since) > REPORT_EVERY:
            self._reported, self._reported_since = set(), now
        if topic in self._reported or len(self._reported) >= MAX_REPORTS:
            return
        self._reported.add(topic)
        message = f"{topic[:MAX_NAME_KEPT]}: {error}"
        log.warning("%s", message)
        problem = Problem(time=iso_times(np.array([now]))[0] or "", message=message)
        for intake in self._concerned(route):
            intake.problem = problem


def mapper_for(feed: Feed, times: TimeReader, topic: str) -> Mapper | None:
    fields = feed.topic.match(topic)
    return None if fields is None else Mapper(feed, topic, fields, times)
