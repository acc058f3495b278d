"""An MQTT broker inside this process, for machines without mosquitto."""

import asyncio
import logging
import socket
import threading
from concurrent.futures import Future
from functools import partial
from typing import Self

from amqtt.broker import Broker

HOST = "127.0.0.1"
CONFIG = {
    # An external listener lets us bind the socket, and so learn which port was free.
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


class EmbeddedBroker:
    """Serves anonymous clients on loopback from a thread. A restart keeps the port."""

    def __init__(self, port: int = 0) -> None:
        self.port = port
        self._stopping: Future[None] = Future()
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        return f"mqtt://{HOST}:{self.port}"

    def start(self) -> None:
        # amqtt warns of every client that leaves without a goodbye.
        for name in ("amqtt", "transitions"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        # Clients that come before the thread is serving wait in the socket's backlog.
        listener = socket.create_server((HOST, self.port))
        self.port = listener.getsockname()[1]
        self._stopping = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stopping.set_result(None)
            self._thread.join()
            self._thread = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _serve(self, listener: socket.socket) -> None:
        broker = Broker(CONFIG)
        await broker.start()
        serve_client = partial(broker.stream_connected, listener_name="default")
        server = await asyncio.start_server(serve_client, sock=listener)
        await asyncio.wrap_future(self._stopping)
        server.close()
        await broker.shutdown()
