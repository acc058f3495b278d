"""The state folder: everything that a gateway keeps."""

import sqlite3
from pathlib import Path

from faultlore_edge.export import digest
from faultlore_edge.gateway.shelf import Shelf
from faultlore_edge.gateway.uploads import Uploads
from faultlore_edge.learning.database import Database
from faultlore_edge.learning.logbook import exports_in_use
from faultlore_schemas.errors import FaultloreError, blaming


class StateFolder:
    """Held by one gateway at a time. The lock goes with the process, however that ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if folder.is_file():
            raise FaultloreError(f"{folder}: is a file; --state takes a folder")
        with blaming(f"state folder {folder}", sqlite3.Error):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = sqlite3.connect(folder / "lock", timeout=0.5)
            try:
                self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise FaultloreError(f"{folder}: in use by another running gateway") from error
            self.database = Database(folder)
            self.shelf = Shelf(folder / "exports")
            self.uploads = Uploads(folder / "uploads")

    def events_file(self, asset: str) -> Path:
        return self._folder / "events" / f"{digest(asset.encode())[:16]}.jsonl"

    def shelve(self, export_id: str, folder: Path) -> None:
        """Copy a launch folder that is in use, which `train` may well overwrite."""
        if export_id in exports_in_use(self.database):
            self.shelf.copy_in(export_id, folder)
        self.prune()

    def prune(self) -> None:
        self.shelf.prune(exports_in_use(self.database))
