"""The gateway: one loop for the network and every asset's engine."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from faultlore_edge.broker import BrokerOptions, Link, poll_all
from faultlore_edge.feeds.router import Router
from faultlore_edge.gateway.launch import Launch
from faultlore_edge.gateway.state import StateFolder
from faultlore_edge.gateway.station import Station
from faultlore_edge.gateway.steward import Steward
from faultlore_edge.gateway.watchdog import Watchdog
from faultlore_edge.gateway.worker import Worker
from faultlore_edge.learning.wording import some_of
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.status import Status

TICK_SECONDS = 0.25
ERRAND_SECONDS = 0.002
"""While the worker is busy, the loop looks in this often."""
BURST_MESSAGES, BURST_WAIT_SECONDS, BURST_SECONDS = 10, 0.002, 0.05
"""A broker sends about 20 messages ahead of their acknowledgements, queues about 1,000 more, and
drops the rest uncounted. So while they come in bursts, reading goes before diagnosing."""
STOP_SECONDS = 5.0

log = logging.getLogger("faultlore")


class Gateway:
    def __init__(
        self,
        launches: Sequence[Launch],
        rules: Sequence[FeedRule],
        broker: BrokerOptions,
        state: StateFolder,
    ) -> None:
        self._launches, self._state, self._broker = launches, state, broker
        self._worker = worker = Worker()
        self._stewards = stewards = [Steward(launch, state, worker) for launch in launches]
        self._router = router = Router(rules, {each.name: each.live.intake for each in stewards})
        self._stations = [Station(each, state, worker, router, broker) for each in stewards]
        self._links = [station.link for station in self._stations]
        self._feeds: Link | None = None
        if router.shared_filters:
            self._feeds = Link(broker, router.shared_filters, self._receive_shared)
            self._links.append(self._feeds)
        self._watchdog = Watchdog()
        self._shared_heard = 0
        self._busy = self._stopping = self._was_online = False
        self._tick_due = 0.0
        self._problem: str | None = None

    def statuses(self) -> list[Status]:
        """Safe on any thread."""
        return [station.reporter.status for station in self._stations]

    def stop(self, *_: object) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        self._watchdog.notify("READY=1")
        for steward in self._stewards:
            for warning in steward.warnings():
                log.warning("%s: %s", steward.name, warning)
        for export_id, folder in {each.sealed.id: each.folder for each in self._launches}.items():
            self._worker.submit(partial(self._state.shelve, export_id, folder))
        while not self._stopping:
            self._turn()
        self._watchdog.notify("STOPPING=1")
        self._finish()

    def _turn(self) -> None:
        self._listen()
        self._worker.run_errands()
        now = time.time_ns()
        self._busy = any([station.work(now) for station in self._stations])  # noqa: C419 - all work
        while self._router.outbox and self._feeds:
            self._feeds.publish(*self._router.outbox.pop(0))
        coming_up = not self._was_online and all(link.ready for link in self._links)
        if coming_up or time.monotonic() >= self._tick_due:
            self._tick(now)

    def _listen(self) -> None:
        began = time.monotonic()
        due = min(station.live.intake.due for station in self._stations)
        wait = min(self._tick_due - began, (due - time.time_ns()) / 1e9)
        if self._worker.waiting:
            wait = min(wait, ERRAND_SECONDS)
        poll_all(self._links, 0 if self._busy else wait)
        began = time.monotonic()
        while self._in_burst() and time.monotonic() - began < BURST_SECONDS:
            poll_all(self._links, BURST_WAIT_SECONDS)

    def _in_burst(self) -> bool:
        most, self._shared_heard = self._shared_heard, 0
        for station in self._stations:
            if station.heard:
                most, station.heard = max(most, station.heard), 0
        return most >= BURST_MESSAGES

    def _receive_shared(self, topic: str, payload: bytes, retained: bool) -> None:
        self._shared_heard += 1
        self._router.route(topic, payload, retained)

    def _tick(self, now: int) -> None:
        self._tick_due = time.monotonic() + TICK_SECONDS
        self._watchdog.feed(time.monotonic())
        feeds_ready = not self._stopping and (self._feeds is None or self._feeds.ready)
        for station in self._stations:
            station.tick(now, feeds_ready)
        self._mind_links()

    def _mind_links(self) -> None:
        down = next((link for link in self._links if not link.ready), None)
        if down is None:
            if self._problem or not self._was_online:
                names = some_of([station.name for station in self._stations])
                log.info("serving %s on %s", names, self._broker.url)
            self._problem, self._was_online = None, True
        elif down.refused and not self._was_online:
            raise FaultloreError(down.problem)
        elif down.problem and down.problem != self._problem:
            self._problem = down.problem
            log.warning("%s; trying again", down.problem)

    def _finish(self) -> None:
        """Say that the assets are offline, finish what has arrived, and keep what is not sent."""
        stations = self._stations
        self._tick(time.time_ns())
        self._turn_until(lambda: not self._busy and not self._worker.waiting)
        for station in stations:
            station.archive_history()
            self._turn_until(lambda: not self._worker.waiting)
        self._turn_until(lambda: not any(link.ready and link.backlog for link in self._links))
        for station in stations:
            station.close()
        if self._feeds:
            self._feeds.close()
        log.info("stopped")

    def _turn_until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while not done() and time.monotonic() < deadline:
            self._turn()
