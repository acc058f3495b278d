"""An asset's retained status, and its complaints in the log."""

import logging
import time
from collections import Counter

from faultlore_edge.broker import Link
from faultlore_edge.gateway.live import LiveAsset
from faultlore_edge.learning.logbook import now_text
from faultlore_schemas.names import printable
from faultlore_schemas.results import Result
from faultlore_schemas.status import Problem, Status
from faultlore_schemas.topics import Topics

STATUS_SECONDS = 5.0
MAX_MESSAGE = 500
COMPLAINT_SECONDS, COMPLAINTS = 60.0, 20
"""A problem is logged once in this time, and at most this many different ones."""
COUNTERS = (
    *("bad_payloads", "shed", "results", "results_unsent"),
    *("events", "events_lost", "refused_commands", "engine_errors"),
)
"""Shown from the start, even at zero."""

log = logging.getLogger("faultlore")


def last_will(asset: str) -> tuple[str, bytes]:
    offline = Status(asset=asset, online=False).model_dump_json(exclude_unset=True)
    return Topics(asset).status, offline.encode()


class Reporter:
    def __init__(self, asset: str, live: LiveAsset, link: Link) -> None:
        self._asset, self._live, self._link = asset, live, link
        self.counts = Counter(dict.fromkeys(COUNTERS, 0))
        self.newest: Result | None = None
        """The last result of a step."""
        self.silent = False
        self.online = False
        self.status = Status(asset=asset, online=False)
        self._problem: Problem | None = None
        self._news: object = None
        self._due = 0.0
        self._logged: set[str] = set()
        self._logged_until = 0.0

    def complain(self, message: str) -> None:
        message = printable(message[:MAX_MESSAGE])  # it may quote what a stranger sent
        self._problem = Problem(time=now_text(), message=message)
        if (now := time.monotonic()) > self._logged_until:
            self._logged, self._logged_until = set(), now + COMPLAINT_SECONDS
        if message not in self._logged and len(self._logged) < COMPLAINTS:
            self._logged.add(message)
            log.warning("%s: %s", self._asset, message)

    def report(self) -> None:
        """Publish the status if there is news, or if it has been a while."""
        live, newest, now = self._live, self.newest, time.monotonic()
        engine, intake = live.engine, live.intake
        verdict = newest and (newest["state"], newest["alarm"], newest["fault"])
        trouble = (self._problem, intake.problem, intake.counts["shed"], intake.pending > 0)
        news = (
            self.online,
            self.silent,
            verdict,
            engine.model.id,
            engine.knowledge.version,
            trouble,
        )
        if news != self._news or now >= self._due:
            self._news, self._due = news, now + STATUS_SECONDS
            self.status = self._status()
            self._link.publish(Topics(self._asset).status, self.status.model_dump_json(), 1, True)

    def _status(self) -> Status:
        live, newest = self._live, self.newest
        problems = filter(None, (self._problem, live.intake.problem))
        return Status(
            asset=self._asset,
            online=self.online,
            time=now_text(),
            state="no_data" if self.silent else newest["state"] if newest else "warming_up",
            alarm=bool(newest and newest["alarm"]),
            fault=newest["fault"] if newest else None,
            sensors=newest["sensors"] if newest and not self.silent else [],
            last_step=newest["time"] if newest else None,
            export=live.engine.model.id,
            knowledge=live.engine.knowledge.version,
            unapplied_lessons=live.unapplied[:100],
            backlog=live.intake.pending,
            counters={**self.counts, **live.intake.counts},
            last_error=max(problems, key=lambda problem: problem.time, default=None),
        )
