"""An export on its travels: as one zip file, and back to a folder."""

import io
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from faultlore_edge.export import check_size, export_id, parse_manifest, read_files
from faultlore_edge.storage import write_durably
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.manifest import MANIFEST_FILE, Manifest

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError)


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


def zipped(folder: Path, sealed: Sealed) -> bytes:
    """The same bytes every time, so that an interrupted deploy keeps the chunks it has sent."""
    content = io.BytesIO()
    files = {MANIFEST_FILE: sealed.content, **read_files(folder, sealed.manifest)}
    with zipfile.ZipFile(content, "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name), file, zipfile.ZIP_DEFLATED, 1)
    return content.getvalue()


def unzip(source: Path, folder: Path) -> None:
    with blaming("its zip file", *ZIP_ERRORS), zipfile.ZipFile(source) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "the export")
        sealed = Sealed.parse(archive.read(MANIFEST_FILE), MANIFEST_FILE)
        write_folder(folder, sealed, archive.read)


def write_folder(folder: Path, sealed: Sealed, read: Callable[[str], bytes]) -> None:
    """Only what the manifest lists is written, and its names cannot leave the folder."""
    for name in sealed.manifest.files:
        write_durably(folder / name, read(name))
    write_durably(folder / MANIFEST_FILE, sealed.content)
