"""Opening an export folder. Nothing runs until its size, version and hashes are right."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from faultlore_edge.core.memory import Memory
from faultlore_edge.core.model import Model
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions
from faultlore_schemas.manifest import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    MEMORY_FILE,
    SELF_TEST_FILE,
    Manifest,
)

MAX_EXPORT_BYTES = 256 * 2**20
SELF_TEST_TOLERANCE = 1e-3
"""Loose enough for another processor's float32 rounding."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def export_id(manifest: bytes) -> str:
    """The manifest holds every other file's hash, so its own hash names the whole export."""
    return digest(manifest)[:12]


def check_size(size: int, source: object) -> None:
    if size > MAX_EXPORT_BYTES:
        raise FaultloreError(f"{source}: over the {MAX_EXPORT_BYTES >> 20} MiB limit for an export")


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def read_arrays(content: bytes, source: object) -> dict[str, NDArray[Any]]:
    with blaming(source, ValueError, EOFError, zipfile.BadZipFile):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), source)
        return dict(np.load(io.BytesIO(content), allow_pickle=False))


def parse_manifest(content: bytes, source: object) -> Manifest:
    with blaming(source, ValueError):
        fields = from_json(content)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if version != FORMAT_VERSION:
            raise ValueError(f"format version {version}, but this release reads {FORMAT_VERSION}")
        return Manifest.model_validate(fields)


class Sealed(NamedTuple):
    """An export's manifest, which vouches for its other files."""

    id: str
    manifest: Manifest
    content: bytes

    @classmethod
    def parse(cls, content: bytes, source: object) -> Self:
        return cls(export_id(content), parse_manifest(content, source), content)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise FaultloreError(f"{folder}: not an export; there is no {MANIFEST_FILE} in it")
        with blaming(path):
            check_size(path.stat().st_size, path)
            return cls.parse(path.read_bytes(), path)


def read_files(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """Every file that the manifest lists, each checked against its hash."""
    files, size = {}, 0
    for name, expected in manifest.files.items():
        path = folder / name
        with blaming(path):
            size += path.stat().st_size
            check_size(size, folder)
            files[name] = path.read_bytes()
        if digest(files[name]) != expected:
            raise FaultloreError(f"{path}: damaged; it does not match its hash in {MANIFEST_FILE}")
    return files


class Export(Model):
    folder: Path

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        identity, manifest, _ = Sealed.read(folder)
        files = read_files(folder, manifest)
        try:
            memory = Memory.from_arrays(read_arrays(files[MEMORY_FILE], MEMORY_FILE))
            export = cls(identity, manifest, files, memory)
            export._self_test(read_arrays(files[SELF_TEST_FILE], SELF_TEST_FILE))
        except KeyError as error:
            raise FaultloreError(f"{folder}: the export lacks {error}") from error
        except Exception as error:  # parts that do not fit together can fail in any way
            raise FaultloreError(f"{folder}: {error}") from error
        export.folder = folder
        return export

    def read_files_with(self, options: FileOptions) -> None:
        """In place of the settings that the training files were read with."""
        self.manifest = self.manifest.model_copy(update={"reading": options})

    def _self_test(self, expected: Mapping[str, NDArray[Any]]) -> None:
        for name, got in self.probe(expected["values"]).items():
            tolerance = SELF_TEST_TOLERANCE
            if not np.allclose(got, expected[name], tolerance, tolerance, equal_nan=True):
                raise FaultloreError(f"self-test failed: the {name} differ from the trainer's")
