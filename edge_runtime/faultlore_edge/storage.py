"""Files that are whole or absent, even after a power cut."""

import os
from pathlib import Path

from faultlore_schemas.errors import blaming


def write_durably(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.part")
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            move_durably(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def move_durably(source: Path, target: Path) -> None:
    source.replace(target)
    if os.name == "posix":  # elsewhere a folder cannot be opened
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
