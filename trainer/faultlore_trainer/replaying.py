"""Publishing a recording as a live feed, no faster than its gateway takes it.

A stock broker queues about 1,000 messages for a slow client and silently drops the rest. Only the
gateway's results show how far it has got.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pydantic_core import from_json

from faultlore_edge.broker import BrokerOptions, Link
from faultlore_edge.core.backlog import MAX_BACKLOG_VALUES
from faultlore_edge.core.layout import spans
from faultlore_edge.core.results import to_json
from faultlore_edge.core.steps import NO_TIME, iso_times
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.topics import Topics
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.recording import Recording

MAX_UNANSWERED, MIN_UNANSWERED = 400, 4
"""Rows. Fewer where they would fill half of the gateway's backlog."""
UNPACED_ROWS_A_SECOND = 2000
"""With no gateway to pace on, slow enough for any other listener."""
STALL_SECONDS, LAST_ANSWER_SECONDS = 15.0, 3.0
MAX_MESSAGE_BYTES = 2**20
"""A larger row goes as one message for each sensor, since brokers cap packets."""


def row_messages(recording: Recording) -> Iterator[tuple[str | None, list[bytes]]]:
    """Each row's time and its payloads."""
    times = np.full(len(recording), NO_TIME) if recording.times is None else recording.times
    names, parts = recording.sensors, spans(recording.lengths)
    scalar = len(names) == recording.values.shape[1]
    for row, values in enumerate(recording.values):
        stamp, cells = iso_times(times[row : row + 1])[0], values.tolist()
        if not scalar:
            cells = [
                cells[part] if part.stop - part.start > 1 else cells[part][0] for part in parts
            ]
        samples = dict(zip(names, cells, strict=True))
        samples |= {names[sensor]: "bad" for sensor in np.flatnonzero(recording.bad[row])}
        if scalar and stamp:
            samples = {name: cell for name, cell in samples.items() if cell == cell} or samples
        payloads = [to_json({"time": stamp, **samples})]
        if len(payloads[0]) > MAX_MESSAGE_BYTES:
            payloads = [to_json({"time": stamp, name: cell}) for name, cell in samples.items()]
        yield stamp, payloads


class Replay:
    def __init__(
        self, broker: BrokerOptions, asset: str, on_answer: Callable[[bytes], None] | None = None
    ) -> None:
        """`on_answer` is given each result that the gateway publishes meanwhile."""
        self._on_answer = on_answer
        self._topics = topics = Topics(asset)
        self._link = Link(broker, [topics.status, topics.result], self._receive)
        self._unanswered: deque[str | None] = deque()
        self._pacing = self._answered = False
        self._heard_at = 0.0

    def play(self, recording: Recording, speed: float | None) -> bool:
        """Returns once the broker has every row: True if a gateway answered."""
        fitting = MAX_BACKLOG_VALUES // 2 // recording.values.shape[1]
        window = min(max(fitting, MIN_UNANSWERED), MAX_UNANSWERED)
        seconds = np.arange(len(recording), dtype=np.float64)
        if recording.times is not None:
            seconds = (recording.times - recording.times[:1]) / 1e9
        with self._link as link:
            link.wait_ready()
            began = earliest = time.monotonic()
            for offset, (stamp, payloads) in zip(seconds, row_messages(recording), strict=True):
                self._pause_until(max(earliest, began + offset / speed if speed else 0))
                self._make_room(window)
                if not all(link.publish(self._topics.rows, p, qos=1) for p in payloads):
                    raise FaultloreError(link.problem or "the broker takes no more messages")
                self._unanswered.append(stamp)
                if not self._pacing:
                    earliest = max(earliest, time.monotonic() - 0.05) + 1 / UNPACED_ROWS_A_SECOND
            link.drain()
            self._await(lambda: not self._pacing or not self._unanswered, LAST_ANSWER_SECONDS)
        return self._answered

    def _pause_until(self, moment: float) -> None:
        while (wait := moment - time.monotonic()) > 0:
            self._link.poll(min(wait, 1.0))

    def _make_room(self, window: int) -> None:
        if not self._pacing or len(self._unanswered) % 16 == 0:
            self._link.poll(0)
        if self._link.backlog >= window:
            self._link.drain()
        if len(self._unanswered) < window:
            return
        # Half a window at a time, so that the gateway can work in batches.
        if self._pacing and not self._await(
            lambda: len(self._unanswered) <= window // 2, STALL_SECONDS
        ):
            self._pacing = False
            log.warning(
                "the gateway has stopped answering, so rows from %s on may be lost; "
                "`faultlore check EXPORT --broker URL` shows whether they fit its export",
                self._unanswered[0] or "here",
            )
        if not self._pacing:
            self._unanswered.popleft()

    def _await(self, done: Callable[[], bool], patience: float) -> bool:
        """False if `patience` seconds pass without a result."""
        self._heard_at = time.monotonic()
        while not done():
            if time.monotonic() - self._heard_at > patience:
                return False
            if not self._link.ready:
                raise FaultloreError(self._link.problem)
            self._link.poll(0.05)
        return True

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        try:
            message: Any = from_json(payload)
            if topic == self._topics.status:
                self._pacing |= retained and message["online"] is True
                return
            stamp = message["time"]
        except (ValueError, KeyError, TypeError):
            return
        self._heard_at = time.monotonic()
        if self._on_answer:
            self._on_answer(payload)
        if stamp in self._unanswered:
            self._pacing = self._answered = True
            while self._unanswered.popleft() != stamp:
                pass
