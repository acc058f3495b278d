"""Where commands come in: who sent one, whether it is fresh and allowed, and whether it is new."""

import hmac
import secrets
import time
from typing import NamedTuple

from pydantic import TypeAdapter

from faultlore_edge.gateway.steward import Steward
from faultlore_edge.gateway.uploads import Incomplete, Uploads
from faultlore_edge.keys import is_signed_by
from faultlore_edge.learning.logbook import Receipt, Stamp
from faultlore_schemas.commands import (
    PART_CHARACTERS,
    Action,
    Changing,
    Command,
    Grant,
    Hello,
    Outcome,
    Permission,
    Put,
    ReadMore,
    Reply,
    Signed,
    Uploaded,
    Wanted,
)
from faultlore_schemas.errors import FaultloreError, blaming

TICKET_SECONDS = 60
MAX_COMMAND_BYTES = 2**16
MAX_ACTION_BYTES = 2**24
"""Of an action that comes in chunks, such as the lesson of a very large sheet."""
LONG_ANSWERS_KEPT = 4
NEEDS: dict[str, Permission] = {
    **dict.fromkeys(("teach", "confirm", "undo"), "teach"),
    **dict.fromkeys(("deploy", "rollback"), "deploy"),
    **dict.fromkeys(("add_key", "revoke_key"), "keys"),
}


class Tickets:
    """Proof that a command was signed lately, and for this run of this gateway. No clocks agree."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)

    def issue(self) -> str:
        return self._ticket(str(int(time.monotonic())))

    def valid(self, ticket: str) -> bool:
        issued = ticket.partition(".")[0]
        genuine = hmac.compare_digest(ticket.encode(), self._ticket(issued).encode())
        return genuine and time.monotonic() - int(issued) <= TICKET_SECONDS

    def _ticket(self, issued: str) -> str:
        return f"{issued}.{hmac.digest(self._secret, issued.encode(), 'sha256').hex()[:32]}"


class Answer(NamedTuple):
    outcome: Outcome
    receipt: Receipt


class Desk:
    """One asset's, on the worker's thread."""

    def __init__(self, steward: Steward, uploads: Uploads) -> None:
        self._steward, self._uploads = steward, uploads
        self._tickets = Tickets()
        self._settled: dict[str, tuple[float, Answer]] = {}
        """Changes decided within a ticket's life, oldest first. The journal has only those that
        took effect, yet one that was refused must not succeed when somebody sends it again."""
        self._long_answers: dict[str, dict[int, str]] = {}
        """By command, the parts that have yet to arrive."""

    def reply_to(self, payload: bytes, retained: bool) -> Reply:
        identity = None
        try:
            signed, command = read_command(payload)
            identity = command.id
            outcome, receipt = self._answer(command, self._sender(signed, command, retained))
        except FaultloreError as error:
            outcome, receipt = Answer("refused", Receipt(str(error)))
        starts = range(0, len(receipt.data) or 1, PART_CHARACTERS)
        parts = [receipt.data[start : start + PART_CHARACTERS] for start in starts]
        if identity and len(parts) > 1:
            newest = list(self._long_answers.items())[1 - LONG_ANSWERS_KEPT :]
            self._long_answers = dict([*newest, (identity, dict(enumerate(parts)))])
        return Reply(
            id=identity,
            outcome=outcome,
            message=receipt.message[:PART_CHARACTERS],
            warnings=receipt.warnings,
            ticket=self._tickets.issue(),
            data=parts[0],
            parts=len(parts),
        )

    def _sender(self, signed: Signed, command: Command, retained: bool) -> Grant:
        if retained:
            raise FaultloreError("a retained command is never obeyed; clear it from the broker")
        if not is_signed_by(signed.key, signed.command, signed.signature):
            raise FaultloreError("the command's signature is wrong")
        if command.asset != self._steward.name:
            raise FaultloreError(f"the command was signed for another asset, {command.asset!r}")
        for grant in self._steward.keyring.grants():
            if grant.key == signed.key:
                return grant
        raise FaultloreError(
            f"this gateway does not obey your key; ask its operator to run "
            f"`faultlore keys add {signed.key}`"
        )

    def _answer(self, command: Command, grant: Grant) -> Answer:
        if isinstance(command.action, Hello):
            return Answer("done", Receipt())
        if earlier := self._earlier(command.id):
            return earlier
        if not self._tickets.valid(command.ticket):
            return Answer("stale", Receipt("the command is out of date: its ticket has expired"))
        stamp = Stamp(command.id, grant.key, f"{grant.name} ({command.user})".removesuffix(" ()"))
        try:
            answer = Answer("done", self._obey(stamp, grant, command.action))
        except Incomplete as lack:
            return Answer("incomplete", Receipt(data=Wanted(chunks=lack.chunks).model_dump_json()))
        except FaultloreError as error:
            answer = Answer("refused", Receipt(str(error)))
        except Exception as error:  # noqa: BLE001 - nothing takes effect before it is stored
            answer = Answer("refused", Receipt(f"the gateway could not do that: {error!r}"))
        if isinstance(command.action, Changing | Uploaded):
            self._settled[command.id] = time.monotonic(), answer
        return answer

    def _earlier(self, identity: str) -> Answer | None:
        expired = time.monotonic() - 2 * TICKET_SECONDS
        while self._settled and next(iter(self._settled.values()))[0] < expired:
            del self._settled[next(iter(self._settled))]
        if identity in self._settled:
            outcome, receipt = self._settled[identity][1]
        elif entry := self._steward.logbook.entry(identity):
            lesson = f"lesson {entry.lesson}: " if entry.lesson else ""
            outcome, receipt = "done", Receipt(lesson + entry.summary)
        else:
            return None
        message = f"{receipt.message} (the command came again, and was not obeyed again)"
        return Answer("repeat" if outcome == "done" else outcome, receipt._replace(message=message))

    def _obey(self, stamp: Stamp, grant: Grant, action: Action) -> Receipt:
        if isinstance(action, Put | Uploaded) and not grant.may:
            raise FaultloreError(f"the key of {grant.name} may only read")
        if (needed := NEEDS.get(action.do)) and needed not in grant.may:
            raise FaultloreError(f"the key of {grant.name} lacks the permission {needed!r}")
        match action:
            case Put():
                self._uploads.put(action.chunk)
                return Receipt()
            case Uploaded():
                with self._uploads.joined(action.chunks, MAX_ACTION_BYTES) as path:
                    with blaming("the uploaded action"):
                        whole: Changing = TypeAdapter(Changing).validate_json(path.read_bytes())
                    return self._obey(stamp, grant, whole)
            case ReadMore():
                parts = self._long_answers.get(action.of, {})
                if action.part not in parts:
                    raise FaultloreError("the gateway no longer has that answer; ask again")
                parts.pop(action.part - 1, None)
                return Receipt(data=parts[action.part])
            case _:
                return self._steward.obey(stamp, action)


def read_command(payload: bytes) -> tuple[Signed, Command]:
    if len(payload) > MAX_COMMAND_BYTES:
        raise FaultloreError(f"a command may hold {MAX_COMMAND_BYTES} bytes at most")
    with blaming("not a signed command"):
        signed = Signed.model_validate_json(payload)
    with blaming("not a command that this release knows"):
        return signed, Command.model_validate_json(signed.command)
