"""Chunks on their way in. They lie on disk, so an upload outlasts a restart."""

import base64
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from faultlore_edge.export import MAX_EXPORT_BYTES, digest
from faultlore_schemas.commands import CHUNK_BYTES
from faultlore_schemas.errors import FaultloreError, blaming

MAX_CHUNKS = MAX_EXPORT_BYTES // CHUNK_BYTES + 1000
"""Room for the largest export, and for the list of its chunks."""
KEPT_SECONDS = 24 * 3600


class Incomplete(Exception):
    """A command must wait for these chunks."""

    def __init__(self, chunks: Sequence[str]) -> None:
        self.chunks = tuple(chunks)


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        stored = sorted((path.stat().st_mtime, path.name) for path in folder.glob("*"))
        self._held = dict.fromkeys(name for _, name in stored)
        self._discard(name for when, name in stored if when < time.time() - KEPT_SECONDS)

    def put(self, text: str) -> None:
        with blaming("the chunk", ValueError):
            chunk = base64.b64decode(text, validate=True)
        if len(chunk) > CHUNK_BYTES:
            raise FaultloreError(f"a chunk may hold {CHUNK_BYTES} bytes at most")
        if len(self._held) >= MAX_CHUNKS:
            self._discard([next(iter(self._held))])
        self._held[name := digest(chunk)] = None
        try:
            with blaming(self._folder):
                self._folder.mkdir(exist_ok=True)
                (self._folder / name).write_bytes(chunk)
        except FaultloreError:
            self._discard(list(self._held))  # on a full disk, lessons need the room more
            raise

    @contextmanager
    def joined(self, chunks: Sequence[str], limit: int) -> Iterator[Path]:
        """A file of the chunks in order. They are used up, unless more turn out to be wanted."""
        if (len(chunks) - 1) * CHUNK_BYTES > limit:
            raise FaultloreError(f"the upload is over the limit of {limit >> 20} MiB")
        if wanted := [name for name in dict.fromkeys(chunks) if not self._intact(name)]:
            raise Incomplete(wanted)
        whole = self._folder / f"whole-{digest(''.join(chunks).encode())}"
        spent = {*chunks, whole.name}
        try:
            with blaming(self._folder), whole.open("wb") as file:
                file.writelines((self._folder / name).read_bytes() for name in chunks)
            yield whole
        except Incomplete:
            spent = {whole.name}
            raise
        finally:
            self._discard(spent)

    def _intact(self, name: str) -> bool:
        with suppress(OSError):
            return digest((self._folder / name).read_bytes()) == name
        return False

    def _discard(self, names: Iterable[str]) -> None:
        for name in names:
            self._held.pop(name, None)
            with suppress(OSError):
                (self._folder / name).unlink()
