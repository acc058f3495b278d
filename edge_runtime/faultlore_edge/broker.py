"""A connection to the broker, driven from the caller's own loop.

paho's network thread would fight the engine for the interpreter lock, which cuts intake about a
hundredfold. Only dialling, which can block for seconds, happens on another thread.
"""

import secrets
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from threading import Thread
from typing import Any, Self

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from faultlore_edge.broker_options import BrokerOptions, add_broker_arguments
from faultlore_schemas.errors import FaultloreError

__all__ = ["BrokerOptions", "Link", "add_broker_arguments", "poll_all"]

KEEPALIVE_SECONDS = 30
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 8.0
DIAL_POLL_SECONDS = 0.002
MESSAGES_PER_POLL = 512
"""A flooded link yields after this many, so other links and the engine get their turn."""

OnMessage = Callable[[str, bytes, bool], object]
"""Called with the topic, the payload, and whether the message is a retained one."""


class Link:
    """Reconnects with backoff and subscribes again. `will` is a topic and its retained payload."""

    def __init__(
        self,
        options: BrokerOptions,
        subscriptions: Iterable[str] = (),
        on_message: OnMessage = lambda topic, payload, retained: None,
        *,
        will: tuple[str, bytes] | None = None,
        on_ready: Callable[[], object] | None = None,
    ) -> None:
        self.ready = False
        """Connected and subscribed."""
        self.problem: str | None = None
        """Why the link is down."""
        self.refused = False
        """The problem lies in credentials or certificates, so waiting will not mend it."""
        self._options = options
        self._subscriptions = list(subscriptions)
        self._on_message, self._on_ready = on_message, on_ready
        self._received = 0
        self._unfinished: deque[mqtt.MQTTMessageInfo] = deque()
        self._dialling: Thread | None = None
        self._retry_at, self._retry_after = 0.0, FIRST_RETRY_SECONDS
        self._client = self._new_client()
        if will:
            self._client.will_set(*will, qos=1, retain=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(
        self, topic: str, payload: bytes | str, qos: int = 0, retain: bool = False
    ) -> mqtt.MQTTMessageInfo | None:
        """None while the link is down: what must survive an outage is the caller's to keep."""
        if not self.ready:
            return None
        info = self._client.publish(topic, payload, qos, retain)
        if info.rc:
            return None
        if qos or self._client.want_write():
            self._unfinished.append(info)
        return info

    @property
    def backlog(self) -> int:
        """Messages not yet written or, at QoS 1, not yet acknowledged."""
        unfinished = self._unfinished
        while unfinished and (unfinished[0].rc or unfinished[0].is_published()):
            unfinished.popleft()
        return len(unfinished)

    def poll(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for traffic, and handle it."""
        poll_all([self], timeout)

    def wait_ready(self, timeout: float = 10.0) -> None:
        """For commands that someone is waiting on: the first failure is final."""
        deadline = time.monotonic() + timeout
        while not self.ready:
            if self.problem or time.monotonic() > deadline:
                raise FaultloreError(self.problem or f"{self._options.url} does not answer")
            self.poll(0.05)

    def drain(self, timeout: float = 10.0) -> None:
        """Wait until the broker has everything that was published."""
        deadline = time.monotonic() + timeout
        while self.backlog:
            if time.monotonic() > deadline:
                raise FaultloreError(self.problem or f"{self._options.url} stopped taking messages")
            self.poll(0.05)

    def close(self) -> None:
        """Leave cleanly, so the broker does not publish the will."""
        self.ready = False
        if not self._dialling:
            self._client.on_disconnect = None
            self._client.disconnect()

    def _new_client(self) -> mqtt.Client:
        client = mqtt.Client(CallbackAPIVersion.VERSION2, f"faultlore{secrets.token_hex(7)}")
        client.max_inflight_messages_set(0)
        client.username_pw_set(self._options.username, self._options.password)
        if self._options.encrypted:
            client.tls_set_context(self._options.tls_context())
        client.connect_async(*self._options.address, KEEPALIVE_SECONDS)
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._disconnected
        client.on_message = self._deliver
        return client

    def _dial(self) -> None:
        self._client.on_log = self._notice_tls_alert
        try:
            self._client.reconnect()
            if isinstance(stream := self._client.socket(), socket.socket):
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except ssl.SSLCertVerificationError as error:
            self._fail(self._options.why_untrusted(error), refused=True)
        except (ssl.SSLError, ConnectionResetError) as error:
            self._fail(self._options.why_no_handshake(error))
        except (OSError, UnicodeError) as error:
            self._fail(f"cannot connect: {error}")

    def _notice_tls_alert(self, _client: object, _data: object, _level: int, text: str) -> None:
        # Under TLS 1.3 a client certificate is refused after the handshake, and paho only logs it.
        if "ALERT" in text:
            self._fail(self._options.why_hung_up(), refused=True)

    def _connected(
        self, _c: object, _d: object, _f: object, reason: ReasonCode, _p: object
    ) -> None:
        self._client.on_log = None
        if reason == "Server unavailable":
            self._fail("it is not taking connections")
        elif reason.is_failure:
            self._fail(self._options.why_no_login(), refused=True)
        elif self._subscriptions:
            # A clean session gets no redelivery, so QoS 1 would only make the broker wait for
            # acknowledgements, and drop a burst that the socket's buffers could have held.
            self._client.subscribe([(topic, 0) for topic in self._subscriptions])
        else:
            self._become_ready()

    def _subscribed(
        self, _c: object, _d: object, _mid: int, reasons: Sequence[ReasonCode], _p: object
    ) -> None:
        answers = zip(self._subscriptions, reasons, strict=False)
        if denied := [topic for topic, reason in answers if reason.is_failure]:
            self._fail(f"it refused a subscription to {', '.join(denied)}", refused=True)
            self._client.disconnect()
        else:
            self._become_ready()

    def _become_ready(self) -> None:
        self.ready, self.problem, self.refused = True, None, False
        self._retry_after = FIRST_RETRY_SECONDS
        if self._on_ready:
            self._on_ready()

    def _disconnected(self, *_: Any) -> None:
        if self.ready:
            self._fail("the connection was lost")
        elif not self.problem:
            self._fail(self._options.why_hung_up())

    def _fail(self, cause: str, *, refused: bool = False) -> None:
        self.ready, self.refused = False, refused
        self.problem = f"broker {self._options.url}: {cause}"

    def _deliver(self, _client: object, _data: object, message: mqtt.MQTTMessage) -> None:
        self._received += 1
        self._on_message(message.topic, bytes(message.payload), message.retain)

    def _open_socket(self) -> Any:
        """The socket to wait on; while there is none, see to dialling."""
        if self._dialling:
            if self._dialling.is_alive():
                return None
            self._dialling = None
            self._retry_at = time.monotonic() + self._retry_after
            self._retry_after = min(2 * self._retry_after, LAST_RETRY_SECONDS)
        stream = self._client.socket()
        if stream is None and time.monotonic() >= self._retry_at:
            self._dialling = Thread(target=self._dial, daemon=True)
            self._dialling.start()
        return stream

    def _read(self) -> None:
        # By messages, not calls: each call reads one for every publish that is unacknowledged.
        limit = self._received + MESSAGES_PER_POLL
        while (before := self._received) < limit:
            if self._client.loop_read() or self._received == before:
                return


def poll_all(links: Iterable[Link], timeout: float) -> None:
    """Wait up to `timeout` seconds for traffic on any link, then serve each that has some."""
    streams: dict[Any, Link] = {}
    decrypted = []
    for link in links:
        if (stream := link._open_socket()) is not None:
            streams[stream] = link
            # Bytes that TLS has already decrypted do not wake select.
            if isinstance(stream, ssl.SSLSocket) and stream.pending():
                decrypted.append(stream)
                timeout = 0
        else:
            wait = DIAL_POLL_SECONDS if link._dialling else link._retry_at - time.monotonic()
            timeout = min(timeout, wait)
    writing = [stream for stream, link in streams.items() if link._client.want_write()]
    readable, writable, _ = select.select(streams, writing, [], max(timeout, 0))
    for stream in {*readable, *decrypted}:
        streams[stream]._read()
    for stream in writable:
        streams[stream]._client.loop_write()
    for link in streams.values():
        link._client.loop_misc()
