"""The gateway: one loop for the network and every asset's engine."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from faultlore_edge.broker import BrokerOptions, Link, poll_all
from faultlore_edge.core.health import FOREVER
from faultlore_edge.feeds.router import Router
from faultlore_edge.gateway.launch import Launch
from faultlore_edge.gateway.state import StateFolder
from faultlore_edge.gateway.station import Station
from faultlore_edge.gateway.steward import Steward
from faultlore_edge.gateway.watchdog import Watchdog
from faultlore_edge.gateway.worker import Worker
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.names import some_of
from faultlore_schemas.status import Status

TICK_SECONDS = 0.25
ERRAND_SECONDS = 0.002
"""While the worker is busy, the loop looks in this often."""
STOP_SECONDS = 8.0
"""Docker waits ten before it kills."""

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
        self._wanting: dict[Station, int] = {}
        """When each station next needs a turn. The others cost the loop nothing."""
        self._stations = [
            Station(steward, state, worker, router, broker, self._wanting) for steward in stewards
        ]
        self._links = [station.link for station in self._stations]
        self._feeds: Link | None = None
        if router.shared_filters:
            self._feeds = Link(broker, router.shared_filters, self._receive_shared)
            self._links.append(self._feeds)
        self._watchdog = Watchdog()
        self._shared_heard = self._stopping = self._was_online = False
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
        poll_all(self._links, self._wait())
        self._worker.run_errands()
        if self._shared_heard:  # which assets it was for, only the router knows
            self._wanting.update(dict.fromkeys(self._stations, 0))
            self._shared_heard = False
        now, wanting = time.time_ns(), self._wanting
        for station, due in list(wanting.items()):
            if due <= now:
                wanting[station] = station.work(now)
                if wanting[station] >= FOREVER:
                    del wanting[station]
        while self._router.outbox and self._feeds:
            self._feeds.publish(*self._router.outbox.pop(0))
        coming_up = not self._was_online and all(link.ready for link in self._links)
        if coming_up or time.monotonic() >= self._tick_due:
            self._tick(now)

    def _wait(self) -> float:
        due = min(self._wanting.values(), default=FOREVER)
        wait = min(self._tick_due - time.monotonic(), (due - time.time_ns()) / 1e9)
        return min(wait, ERRAND_SECONDS) if self._worker.waiting or self._stopping else wait

    def _receive_shared(self, topic: str, payload: bytes, retained: bool) -> None:
        self._shared_heard = True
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
        stations, deadline = self._stations, time.monotonic() + STOP_SECONDS

        def turn_while(unfinished: Callable[[], object]) -> None:
            while unfinished() and time.monotonic() < deadline:
                self._turn()

        self._tick(time.time_ns())
        turn_while(lambda: any(station.live.intake.pending for station in stations))
        for station in stations:
            station.archive_history()
            turn_while(lambda: self._worker.waiting)
        turn_while(lambda: any(link.ready and link.backlog for link in self._links))
        for station in stations:
            station.close()
        if self._feeds:
            self._feeds.close()
        log.info("stopped")
