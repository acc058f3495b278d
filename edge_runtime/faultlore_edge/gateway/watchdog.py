"""Telling systemd that the gateway is ready, alive and stopping (see sd_notify(3))."""

import os
import socket
from contextlib import suppress


class Watchdog:
    """Does nothing unless systemd has asked, through the environment."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / 4
        self._due = 0.0

    def notify(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self._address)

    def feed(self, now: float) -> None:
        if self._interval and now >= self._due:
            self._due = now + self._interval
            self.notify("WATCHDOG=1")
