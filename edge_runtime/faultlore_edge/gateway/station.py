"""One asset's connection, and what it publishes there. It belongs to the main thread.

Each asset has a connection of its own because MQTT gives a connection one last will, and because
a broker queues, and drops, by connection.
"""

import time
from functools import partial

from faultlore_edge.broker import BrokerOptions, Link
from faultlore_edge.core.results import to_json
from faultlore_edge.feeds.router import Router
from faultlore_edge.gateway.desk import MAX_COMMAND_BYTES, Desk
from faultlore_edge.gateway.outbox import Outbox
from faultlore_edge.gateway.reporter import Reporter, last_will
from faultlore_edge.gateway.state import StateFolder
from faultlore_edge.gateway.steward import Steward
from faultlore_edge.gateway.worker import Worker
from faultlore_schemas.commands import Reply
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.results import Event, Result
from faultlore_schemas.topics import Topics

WORKING_SECONDS = 1.0
MAX_UNSENT, PAUSE_NS = 2000, 5_000_000
"""With this many results waiting for a slow broker the engine waits too, and intake sheds."""
MAX_WAITING_COMMANDS = 16
MAX_WAITING_ALARMS = 8
"""To be archived. If the disk cannot keep up, later ones are in the history alone."""


class Station:
    def __init__(
        self,
        steward: Steward,
        state: StateFolder,
        worker: Worker,
        router: Router,
        broker: BrokerOptions,
        wanting: dict["Station", int],
    ) -> None:
        self.name, self.live = steward.name, steward.live
        self._archive, self._worker, self._route = steward.archive, worker, router.route
        self._desk = Desk(steward, state.uploads)
        topics = Topics(self.name)
        self._command_topic, self._result_topic = topics.command, topics.result
        self._reply_topic = topics.reply
        filters = [*router.filters(self.name), topics.command]
        self.link = Link(broker, filters, self._receive, will=last_will(self.name))
        self.reporter = Reporter(self.name, self.live, self.link)
        self._outbox = Outbox(self.link, topics.event, state.events_file(self.name))
        self._wanting = wanting
        self._commands = 0
        self._working_due = 0.0
        self.live.before_swap = self._catch_up
        self.live.after_swap = partial(router.attach, self.name)

    def work(self, now: int) -> int:
        """Diagnose one batch, and say when the next turn is wanted."""
        if self.link.ready and self.link.backlog > MAX_UNSENT:
            return now + PAUSE_NS
        self._advance(now)
        intake = self.live.intake
        return now if intake.pending else intake.due

    def tick(self, now: int, feeds_ready: bool) -> None:
        """What is due by the clock."""
        reporter = self.reporter
        if not reporter.silent and self.live.intake.silent(now) and not self.live.intake.pending:
            reporter.silent = True
            if reporter.newest:
                self._publish([self.live.engine.silence(now)])
        self._send_events()
        reporter.online = self.link.ready and feeds_ready
        reporter.report()
        if self._commands and time.monotonic() >= self._working_due:
            self._send_reply(Reply(id=None, outcome="working"))

    def close(self) -> None:
        self.link.close()
        self._send_events()  # with the link down, those not acknowledged go to the disk

    def archive_history(self) -> None:
        samples = self.live.remembered(self.live.history.total)
        self._worker.submit(partial(self._archive.keep, samples))

    def _send_events(self) -> None:
        try:
            self._outbox.send(time.monotonic())
        except FaultloreError as error:
            self.reporter.complain(f"events wait in memory only: {error}")
        self.reporter.counts["events_lost"] = self._outbox.lost

    def _advance(self, now: int) -> None:
        try:
            results, events = self.live.advance(now)
        except Exception as error:  # noqa: BLE001 - one asset's failure must not stop the others
            self.reporter.counts["engine_errors"] += 1
            self.reporter.complain(f"the engine failed, and starts afresh: {error!r}")
            self.live.recover()
            return
        if results:
            self.reporter.newest, self.reporter.silent = results[-1], False
            self._publish(results)
        if events:
            self._announce(events)

    def _catch_up(self) -> None:
        self._wanting[self] = 0  # the next intake may have a row to close
        self._advance(time.time_ns())
        while self.live.intake.pending:
            self._advance(time.time_ns())

    def _publish(self, results: list[Result]) -> None:
        publish, topic, counts = self.link.publish, self._result_topic, self.reporter.counts
        counts["results"] += len(results)
        for result in results:
            if publish(topic, to_json(result)) is None:
                counts["results_unsent"] += 1

    def _announce(self, events: list[Event]) -> None:
        self.reporter.counts["events"] += len(events)
        for event in events:
            self._outbox.add(to_json({"asset": self.name, **event}), time.monotonic())
        self._send_events()
        ended = any(event["kind"] == "ended" for event in events)
        if ended and self._worker.waiting < MAX_WAITING_ALARMS:
            self._worker.submit(partial(self._archive.keep, self.live.last_alarm()))

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        self._wanting[self] = 0
        if topic != self._command_topic:
            self._route(topic, payload, retained)
        elif self._commands >= MAX_WAITING_COMMANDS:
            self.reporter.counts["refused_commands"] += 1  # a real sender tries again
        elif payload:  # an empty one only clears a retained message
            if not self._commands:
                self._working_due = time.monotonic() + WORKING_SECONDS
            self._commands += 1
            self._worker.submit(partial(self._obey, payload[: MAX_COMMAND_BYTES + 1], retained))

    def _obey(self, payload: bytes, retained: bool) -> None:
        """On the worker's thread."""
        reply = Reply(id=None, outcome="refused", message="the gateway failed on that command")
        try:
            reply = self._desk.reply_to(payload, retained)
        finally:
            self._worker.on_main(partial(self._answer, reply))

    def _answer(self, reply: Reply) -> None:
        self._commands -= 1
        if reply.outcome in ("refused", "stale"):
            self.reporter.counts["refused_commands"] += 1
        if reply.outcome == "refused":
            self.reporter.complain(f"{self._command_topic}: refused: {reply.message}")
        elif reply.outcome == "done":
            self.reporter.report()  # so that whoever has the reply finds the status up to date
        self._send_reply(reply)

    def _send_reply(self, reply: Reply) -> None:
        self._working_due = time.monotonic() + WORKING_SECONDS
        self.link.publish(self._reply_topic, reply.model_dump_json())
