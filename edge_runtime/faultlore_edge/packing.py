"""An export on its travels: as one zip file, and back to a folder."""

import io
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from faultlore_edge.export import Sealed, check_size, read_files
from faultlore_edge.storage import write_durably
from faultlore_schemas.errors import blaming
from faultlore_schemas.manifest import MANIFEST_FILE

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError)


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
