"""The state folder's own copies of exports, so that a restart or a rollback finds them."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from weakref import WeakValueDictionary

from faultlore_edge.export import Export, Sealed, read_files
from faultlore_edge.packing import write_folder
from faultlore_edge.storage import move_durably
from faultlore_schemas.errors import FaultloreError, blaming


class Shelf:
    """An export is loaded once, however many assets it serves."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: WeakValueDictionary[str, Export] = WeakValueDictionary()

    def open(self, export_id: str, folder: Path | None = None) -> Export:
        """From `folder`, or else from the shelf."""
        export = self._loaded.get(export_id) or Export.open(folder or self._folder / export_id)
        return self._loaded.setdefault(export.id, export)

    def holds(self, export_id: str) -> bool:
        """Whether there is a whole, undamaged copy."""
        folder = self._folder / export_id
        try:
            sealed = Sealed.read(folder)
            read_files(folder, sealed.manifest)
        except FaultloreError:
            return False
        return sealed.id == export_id

    def copy_in(self, export_id: str, folder: Path) -> None:
        def copy(draft: Path) -> None:
            write_folder(draft, Sealed.read(folder), lambda name: (folder / name).read_bytes())

        if not self.holds(export_id):
            self.add(export_id, copy)

    def add(self, export_id: str, write: Callable[[Path], None]) -> None:
        """`write` fills a draft folder, which takes its place only when it is complete."""
        draft, folder = self._folder / "draft", self._folder / export_id
        shutil.rmtree(draft, ignore_errors=True)
        with blaming(self._folder):
            try:
                write(draft)
                if Sealed.read(draft).id != export_id:
                    raise FaultloreError(f"it is not export {export_id}, as it claims")
                shutil.rmtree(folder, ignore_errors=True)
                move_durably(draft, folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def prune(self, in_use: Collection[str]) -> None:
        for folder in self._folder.glob("*"):
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)
