"""A gateway as the commands see it: signed requests over the broker, each waiting for its reply."""

import argparse
import base64
import getpass
import hashlib
import logging
import secrets
import time
from contextlib import suppress
from typing import Self

from pydantic import ValidationError

from faultlore_edge.broker import BrokerOptions, Link, add_broker_arguments
from faultlore_edge.keys import Signer
from faultlore_schemas.commands import (
    CHUNK_BYTES,
    Action,
    Command,
    Hello,
    Look,
    Put,
    ReadMore,
    Reply,
    Signed,
    Uploaded,
    View,
    Wanted,
)
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import check_asset_name, printable
from faultlore_schemas.status import Status
from faultlore_schemas.topics import Topics

FIRST_RESEND_SECONDS, LAST_RESEND_SECONDS = 2.0, 15.0
"""The wait doubles and stays so, or on a slow link the copies would crowd out the new chunks."""
ABSENT_SECONDS = 5.0
"""How long to wait for a gateway that is not known to be online."""
PATIENCE_SECONDS = 30.0
"""How long a gateway that is there may be silent: enough for it, or the broker, to restart."""
ATTEMPTS = 10
PROGRESS_SECONDS = 5.0

log = logging.getLogger("faultlore")


def add_gateway_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--asset", metavar="NAME", required=True, help="the gateway's asset")
    add_broker_arguments(parser)


def show(reply: Reply) -> None:
    for warning in reply.warnings:
        log.warning("%s", warning)
    print(printable(reply.message))


def user_name() -> str:
    try:
        return getpass.getuser()[:200]
    except (KeyError, OSError):  # a container may run as a number without a name
        return ""


def in_chunks(content: bytes) -> tuple[tuple[str, ...], dict[str, bytes]]:
    """The digests of `content`'s chunks in order, and the chunk of each digest."""
    chunks = [content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES)]
    digests = tuple(hashlib.sha256(chunk).hexdigest() for chunk in chunks)
    return digests, dict(zip(digests, chunks, strict=True))


class Remote:
    """One asset of a gateway. A command is sent again until answered; the gateway obeys it once."""

    def __init__(self, broker: BrokerOptions, asset: str, signer: Signer | None = None) -> None:
        with blaming("--asset", ValueError):
            self.asset = check_asset_name(asset)
        self.status: Status | None = None
        """The newest that the gateway, or its last will, has published."""
        self._url, self._topics = broker.url, Topics(asset)
        self._signer = signer or Signer()
        self._ticket, self._awaited = "", ""
        self._reply: Reply | None = None
        self._heard_at, self._resend_after = 0.0, FIRST_RESEND_SECONDS
        self._sent_at: float | None = None
        """None while the awaited command has yet to be sent, or sent again."""
        self._link = Link(broker, [self._topics.reply, self._topics.status], self._receive)

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        return cls(BrokerOptions.from_args(args), args.asset)

    def __enter__(self) -> Self:
        self._link.wait_ready()
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def look(self) -> View:
        with blaming(f"{self.asset}: its reply"):
            return View.model_validate_json(self.ask(Look()).data)

    def ask(self, action: Action, chunks: dict[str, bytes] | None = None) -> Reply:
        """The gateway's whole answer, once it has obeyed. It may call for any of `chunks`."""
        if not self._ticket:
            self._exchange(Hello())
        chunks = dict(chunks or {})
        if not isinstance(action, Put) and len(text := action.model_dump_json()) > CHUNK_BYTES // 4:
            digests, own = in_chunks(text.encode())
            action, chunks = Uploaded(chunks=digests), chunks | own
        identity = secrets.token_hex(16)
        for _ in range(ATTEMPTS):
            reply = self._exchange(action, identity)
            more = (ReadMore(of=identity, part=part) for part in range(1, reply.parts))
            data = "".join([reply.data, *(self._exchange(each).data for each in more)])
            if reply.outcome != "incomplete":
                return reply.model_copy(update={"data": data})
            with blaming(f"{self.asset}: its reply", KeyError):
                wanted = [chunks[digest] for digest in Wanted.model_validate_json(data).chunks]
            self._upload(wanted)
        raise FaultloreError(f"{self.asset}: the gateway keeps losing the chunks sent to it")

    def listen(self, seconds: float) -> None:
        """Keep `status` up to date for a while."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._link.poll(min(left, 1.0))

    def _upload(self, chunks: list[bytes]) -> None:
        due = time.monotonic() + PROGRESS_SECONDS
        for sent, chunk in enumerate(chunks, 1):
            self._exchange(Put(chunk=base64.b64encode(chunk).decode()))
            if time.monotonic() > due:
                due = time.monotonic() + PROGRESS_SECONDS
                log.info("%s: %d%% sent", self.asset, 100 * sent / len(chunks))

    def _exchange(self, action: Action, identity: str | None = None) -> Reply:
        self._awaited = identity or secrets.token_hex(16)
        for _ in range(ATTEMPTS):
            reply = self._send(action)
            self._ticket = reply.ticket
            if reply.outcome != "stale":
                break
        if reply.outcome in ("refused", "stale"):
            raise FaultloreError(f"{self.asset}: {reply.message}")
        return reply

    def _send(self, action: Action) -> Reply:
        command = Command(
            id=self._awaited, asset=self.asset, ticket=self._ticket, user=user_name(), action=action
        ).model_dump_json()
        key, signature = self._signer.public_key, self._signer.sign(command)
        payload = Signed(command=command, key=key, signature=signature).model_dump_json()
        self._reply, self._heard_at, self._sent_at = None, time.monotonic(), None
        while self._reply is None:
            now = time.monotonic()
            if now - self._heard_at > self._patience():
                raise FaultloreError(self._why_silent(action))
            if self._sent_at and now - max(self._sent_at, self._heard_at) > self._resend_after:
                self._sent_at = None
                self._resend_after = min(2 * self._resend_after, LAST_RESEND_SECONDS)
            # At QoS 0, since paho would send an oversized QoS 1 message again for ever.
            if not self._sent_at and self._link.publish(self._topics.command, payload):
                self._sent_at = now
            self._link.poll(0.1)
            if not self._link.ready:
                self.status = None
        return self._reply

    def _patience(self) -> float:
        if self._ticket:
            return PATIENCE_SECONDS
        return 2 * ABSENT_SECONDS if self.status and self.status.online else ABSENT_SECONDS

    def _why_silent(self, action: Action) -> str:
        lead = f"no gateway answers for asset {self.asset!r} on {self._url}"
        if isinstance(action, Put):
            return f"{lead} any more; the broker must allow packets of 64 kB. Run this again"
        if self._ticket:
            return f"{lead} any more; `faultlore history` will show whether it obeyed"
        if self.status is None:
            return f"{lead}: {self._link.problem or 'check the name, and that it is running'}"
        if not self.status.online:
            return f"{lead}: it is offline"
        return f"{lead}, though one is online: may you publish to {self._topics.command}?"

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        with suppress(ValidationError):  # not the gateway's, so not ours to report
            if topic == self._topics.status:
                was_online = self.status and self.status.online
                self.status = Status.model_validate_json(payload)
                if self.status.online and not was_online and (self._ticket or not retained):
                    self._sent_at = None  # it is back, and has missed what was sent meanwhile
            elif topic == self._topics.reply and not retained:
                reply = Reply.model_validate_json(payload)
                if reply.outcome == "working":
                    self._heard_at = time.monotonic()
                elif reply.id == self._awaited:
                    self._reply = reply
