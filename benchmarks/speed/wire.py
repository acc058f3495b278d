"""A load generator that speaks just enough MQTT 3.1.1, so that it costs the machine little."""

import select
import socket
import time
from collections.abc import Iterable

CONNECT, PUBLISH, SUBSCRIBE, PING, PONG = 0x10, 0x30, 0x82, b"\xc0\x00", b"\xd0\x00"
PATIENCE_SECONDS = 120


def packet(kind: int, body: bytes) -> bytes:
    header, length = bytearray([kind]), len(body)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + body


def text(value: str) -> bytes:
    return len(encoded := value.encode()).to_bytes(2) + encoded


def message(topic: str, payload: bytes, qos: int = 0) -> bytes:
    return packet(PUBLISH | qos << 1, text(topic) + (b"\0\1" if qos else b"") + payload)


class Wire:
    """Publishes packets made beforehand, and counts the messages that come on one topic."""

    def __init__(self, port: int, topic: str) -> None:
        self.heard = 0
        self._mark, self._tail = topic.encode(), b""
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)
        connect = packet(CONNECT, text("MQTT") + b"\4\2\0\0" + text(""))
        self.send([connect, packet(SUBSCRIBE, b"\0\1" + text(topic) + b"\0")])
        self.settle()

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def send(self, packets: Iterable[bytes]) -> None:
        unsent = memoryview(b"".join(packets))
        while unsent:
            readable, writable, _ = select.select([self._socket], [self._socket], [])
            if readable:
                self._read()
            if writable:
                unsent = unsent[self._socket.send(unsent) :]

    def settle(self) -> None:
        """Wait until the broker has taken all that was sent. No result may be on its way."""
        self.send([PING])
        while not self._read().endswith(PONG):
            pass

    def wait_for(self, count: int, nap: float = 0.0) -> None:
        """With a `nap` between reads, each read takes many results."""
        while self.heard < count:
            self._read()
            if nap and self.heard < count:
                time.sleep(nap)

    def _read(self) -> bytes:
        if not select.select([self._socket], [], [], PATIENCE_SECONDS)[0]:
            raise TimeoutError(f"nothing came after {self.heard} results")
        data = self._tail + self._socket.recv(2**22)
        self.heard += data.count(self._mark)
        self._tail = data[1 - len(self._mark) :]
        return data
