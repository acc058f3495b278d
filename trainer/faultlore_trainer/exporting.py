"""Writing an export: whole, checked, and never over somebody's other files."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.model import Model
from faultlore_edge.export import Export, digest, pack_arrays, parse_manifest
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.manifest import MANIFEST_FILE, MEMORY_FILE, SELF_TEST_FILE, Manifest

VALIDATION_PAGE = "validation.html"


def check_destination(out: Path) -> None:
    """An earlier export may be replaced; anything else in the folder is the user's."""
    if out.is_file():
        raise FaultloreError(f"{out}: is a file; --out takes a folder")
    ours: set[str] = set()
    if (path := out / MANIFEST_FILE).is_file():
        ours = {MANIFEST_FILE, VALIDATION_PAGE, *parse_manifest(path.read_bytes(), path).files}
    for path in out.rglob("*"):
        if not path.is_dir() and (name := path.relative_to(out).as_posix()) not in ours:
            raise FaultloreError(
                f"{out}: holds {name}, which is no part of an export; choose another --out"
            )


def write_export(
    out: Path, manifest: Manifest, files: Mapping[str, bytes], memory: Memory, example: Floats
) -> Export:
    """`files` are the fitted models; `example` holds a few raw steps for the self-test."""
    model = Model("", manifest, files, memory)
    matcher = model.knowledge.matcher
    names = {"columns": np.array(matcher.columns, dtype=str)}
    files = {
        **files,
        MEMORY_FILE: pack_arrays({**memory.to_arrays(), "W": matcher.W, "A": matcher.A, **names}),
        SELF_TEST_FILE: pack_arrays({"values": example, **model.probe(example)}),
    }
    hashes = {name: digest(files[name]) for name in sorted(files)}
    manifest = manifest.model_copy(update={"files": hashes})
    files[MANIFEST_FILE] = manifest.model_dump_json(indent=1).encode()
    with blaming(out):
        return install(files, out.resolve())


def install(files: Mapping[str, bytes], out: Path) -> Export:
    """The files reach `out` only after they have opened as a gateway would open them."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        staged = Path(scratch, "new")
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        export = Export.open(staged)
        check_destination(out)
        if out.exists():
            shutil.move(out, Path(scratch, "old"))
        export.folder = staged.rename(out)
    return export
