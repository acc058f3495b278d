"""Events that the broker has not yet acknowledged."""

from collections import deque
from pathlib import Path

from paho.mqtt.client import MQTTMessageInfo

from faultlore_edge.broker import Link
from faultlore_edge.storage import write_durably
from faultlore_schemas.errors import blaming

MAX_EVENTS = 1000
IN_FLIGHT = 20
OVERDUE_SECONDS = 0.5
"""Only an event that waits this long, or finds the broker away, costs a write to the disk."""


class Outbox:
    """Delivers in order and at least once. When it is full, the oldest event gives way."""

    def __init__(self, link: Link, topic: str, path: Path) -> None:
        self._link, self._topic, self._path = link, topic, path
        with blaming(path):
            kept = path.read_bytes().splitlines() if path.exists() else []
        self._events = deque(kept)
        self._receipts: deque[MQTTMessageInfo] = deque()
        """For the oldest events: paho sends those again by itself after reconnecting."""
        self._on_disk = bool(kept)
        self._changed_at: float | None = None
        """Since when the file has differed from `_events`."""
        self.lost = 0

    def add(self, event: bytes, now: float) -> None:
        if len(self._events) >= MAX_EVENTS:
            del self._events[len(self._receipts)]
            self.lost += 1
        self._events.append(event)
        self._changed_at = self._changed_at or now

    def send(self, now: float) -> None:
        events, receipts = self._events, self._receipts
        while receipts and receipts[0].is_published():
            receipts.popleft()
            events.popleft()
            self._changed_at = self._changed_at or now
        while len(receipts) < min(len(events), IN_FLIGHT):
            if (receipt := self._link.publish(self._topic, events[len(receipts)], qos=1)) is None:
                break
            receipts.append(receipt)
        if self._changed_at is not None and (
            not (events and self._link.ready) or now - self._changed_at > OVERDUE_SECONDS
        ):
            self._save()

    def _save(self) -> None:
        self._changed_at = None
        if self._events:
            write_durably(self._path, b"\n".join(self._events))
        elif self._on_disk:
            with blaming(self._path):
                self._path.unlink(missing_ok=True)
        self._on_disk = bool(self._events)
