"""Commands to a gateway, and its replies."""

from typing import Annotated, Literal

from pydantic import Field

from faultlore_schemas.base import Strict
from faultlore_schemas.files import FileOptions
from faultlore_schemas.lessons import Lesson, SheetEdit
from faultlore_schemas.sheet import FaultSheet

KEY_PREFIX = "ed25519:"
KEY_PATTERN = f"^{KEY_PREFIX}[0-9a-f]{{64}}$"
CHUNK_BYTES = 32_000
"""With base64 and its envelope a chunk stays under 64 kB, the tightest common broker limit."""
PART_CHARACTERS = 16_000
"""Of one reply's data: under 64 kB too, at up to four bytes each."""

PublicKey = Annotated[str, Field(pattern=KEY_PATTERN)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
"""SHA-256, in hexadecimal."""
Nanoseconds = Annotated[int, Field(gt=-(2**63), lt=2**63)]
LessonNumber = Annotated[int, Field(gt=0, lt=2**63)]
Permission = Literal["teach", "deploy", "keys"]


class Grant(Strict):
    """A key that a gateway obeys. Any such key may also read."""

    key: PublicKey
    name: str = Field(max_length=100)
    may: tuple[Permission, ...]


class Hello(Strict):
    """Asks for a ticket and nothing else."""

    do: Literal["hello"] = "hello"


class Look(Strict):
    """Answered with a View."""

    do: Literal["look"] = "look"


class ReadHistory(Strict):
    """Answered with a Journal."""

    do: Literal["history"] = "history"
    last: int = Field(gt=0, lt=2**63)


class ReadLessons(Strict):
    """Answered with Lessons."""

    do: Literal["lessons"] = "lessons"


class ReadSamples(Strict):
    """Answered with a confirmation's samples: an .npz file in base64."""

    do: Literal["samples"] = "samples"
    lesson: LessonNumber


class ReadMore(Strict):
    """Answered with a further part of the data of an earlier reply."""

    do: Literal["more"] = "more"
    of: str = Field(max_length=32)
    """That reply's id."""
    part: int = Field(gt=0)


class Teach(Strict):
    do: Literal["teach"] = "teach"
    edit: SheetEdit
    sheet_digest: Digest
    """Of the sheet that the expert compared with. If it has changed since, that is a conflict."""
    overrule: bool = False
    """Whether the edit may change what was taught under another key."""


class Confirm(Strict):
    do: Literal["confirm"] = "confirm"
    fault: str = Field(max_length=500)
    start: Nanoseconds
    end: Nanoseconds


class Undo(Strict):
    do: Literal["undo"] = "undo"
    lesson: LessonNumber | None = None
    """None for the newest."""
    force: bool = False
    """Whether to take back a confirmation that the serving export was trained on."""


class Put(Strict):
    """One of the chunks that an `incomplete` reply asked for."""

    do: Literal["put"] = "put"
    chunk: str
    """In base64."""


class Uploaded(Strict):
    """Stands for an action too large for one message: these chunks hold its JSON."""

    do: Literal["uploaded"] = "uploaded"
    chunks: tuple[Digest, ...]


class Deploy(Strict):
    """Serve the export whose zip file these chunks hold."""

    do: Literal["deploy"] = "deploy"
    export: str = Field(pattern="^[0-9a-f]+$", max_length=64)
    """Its id. A gateway that already holds it needs no chunk."""
    chunks: tuple[Digest, ...]
    force: bool = False
    """Whether to take an export that shares no sensor with the one being served."""


class Rollback(Strict):
    do: Literal["rollback"] = "rollback"


class AddKey(Strict):
    do: Literal["add_key"] = "add_key"
    grant: Grant


class RevokeKey(Strict):
    do: Literal["revoke_key"] = "revoke_key"
    key: str
    """The key, or its name."""


Reading = Hello | Look | ReadHistory | ReadLessons | ReadSamples | ReadMore
Changing = Teach | Confirm | Undo | Deploy | Rollback | AddKey | RevokeKey
Action = Annotated[Reading | Changing | Put | Uploaded, Field(discriminator="do")]


class Command(Strict):
    id: str = Field(pattern="^[0-9a-f]{32}$")
    """Random, and the same when the command is sent again: a gateway applies an id once."""
    asset: str
    ticket: str = Field(max_length=100)
    """From a recent reply. It proves that the command is fresh, whatever the clocks say."""
    user: str = Field(max_length=200)
    action: Action


class Signed(Strict):
    """What is published on an asset's command topic."""

    command: str
    """A Command as JSON text: the exact bytes that were signed."""
    key: PublicKey
    signature: str


Outcome = Literal["done", "repeat", "working", "incomplete", "stale", "refused"]


class Reply(Strict):
    id: str | None
    """None when the command could not be read, and for `working`, which is a sign of life."""
    outcome: Outcome
    """`repeat`: it was applied before, and not again. `incomplete`: put the chunks in `data`
    (a Wanted), then send it again. `stale`: its ticket is out of date."""
    message: str = ""
    warnings: tuple[str, ...] = ()
    ticket: str = ""
    data: str = ""
    """What was asked for. Of long data this is the first of `parts`; ask for `more`."""
    parts: int = 1


class View(Strict):
    """What a gateway knows of one asset."""

    export: str
    knowledge: int
    sheet: FaultSheet
    sheet_digest: Digest
    seen: tuple[str, ...]
    sensors: tuple[str, ...]
    keys: tuple[Grant, ...]
    reading: FileOptions
    """How the export's own files were read, so that `teach` reads a sheet alike."""


class Entry(Strict):
    """One line of an asset's history."""

    time: str
    """By the gateway's clock."""
    who: str
    action: str
    summary: str
    lesson: int | None = None
    undone: bool = False


class Journal(Strict):
    entries: tuple[Entry, ...]


class Lessons(Strict):
    """The lessons that stand, oldest first, and the sheet that they have led to."""

    asset: str
    export: str
    sheet: FaultSheet
    lessons: tuple[Lesson, ...]
    undone: tuple[str, ...] = ()
    """The ids of those that were taken back."""


class Wanted(Strict):
    """The chunks that the gateway lacks."""

    chunks: tuple[Digest, ...]
