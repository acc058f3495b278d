"""Which assets `run` was asked to serve, and on which export each resumes."""

import logging
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile
from pathlib import Path
from typing import get_args

from faultlore_edge.core.engine import DEFAULT_TOP
from faultlore_edge.export import Export, Sealed
from faultlore_edge.gateway.state import StateFolder
from faultlore_edge.learning.keyring import Keyring
from faultlore_edge.learning.logbook import Exports, Logbook, Stamp
from faultlore_schemas.commands import Grant, Permission
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.gateway import AssetEntry, GatewayConfig

MAX_ASSETS = 500
"""Each has a connection of its own, and `select` waits on 1,024 files at most."""
ROW_HISTORY_MB, CYCLE_HISTORY_MB, ALL_HISTORIES_MB = 8.0, 32.0, 64.0
BACKLOGS = 2
"""However many assets there are, by default they share this many times what one would have."""

log = logging.getLogger("faultlore")


@dataclass(frozen=True)
class Launch:
    name: str
    folder: Path
    sealed: Sealed
    top: int
    history_bytes: int
    backlog_share: float


def launches(given: AssetEntry, config: GatewayConfig, path: Path | None) -> list[Launch]:
    """`given` holds what the command line says, and `path` is the config's."""
    entries = config.assets or (AssetEntry(),)
    if len(entries) > MAX_ASSETS:
        raise FaultloreError(f"{path}: one gateway serves {MAX_ASSETS} assets at most")
    read, found = cache(Sealed.read), {}
    for entry in entries:
        if not (export := entry.export or given.export):
            raise FaultloreError("give an EXPORT, or one for each of the [[assets]] in --config")
        folder = (path.parent if entry.export and path else Path()) / export
        sealed = read(folder)
        name = entry.name or given.name or sealed.manifest.name
        if name in found:
            raise FaultloreError(f"{path}: two assets are named {name!r}")
        cyclic = any(sensor.length > 1 for sensor in sealed.manifest.sensors)
        usual = min(CYCLE_HISTORY_MB if cyclic else ROW_HISTORY_MB, ALL_HISTORIES_MB / len(entries))
        history = round((entry.history_mb or given.history_mb or usual) * 2**20)
        top = entry.top or given.top or DEFAULT_TOP
        found[name] = Launch(name, folder, sealed, top, history, min(1, BACKLOGS / len(entries)))
    if given.name and given.name not in found:
        raise FaultloreError(f"{path}: has no asset {given.name!r}")
    return [found[given.name]] if given.name else list(found.values())


def resume(launch: Launch, state: StateFolder) -> Export:
    """What was last deployed, unless the launch folder holds an export that is new to the asset."""
    logbook = Logbook(state.database, launch.name)
    before, own = logbook.exports(), launch.sealed.id
    folder = str(launch.folder.resolve())
    if before and before.knows(folder, own):
        since = before.since_launch[before.since_launch.index(own) :]
        export = _first_that_opens(launch, state, before.kept)
        kept = tuple(dropwhile(export.id.__ne__, before.kept)) or (export.id,)
        exports = Exports(kept=kept, launch_folder=folder, since_launch=since)
    else:
        export = state.shelf.open(own, launch.folder)
        kept = before.serving(export.id).kept if before else (export.id,)
        exports = Exports(kept=kept, launch_folder=folder, since_launch=(export.id,))
    if exports != before:
        with logbook.transaction():
            logbook.set_exports(exports)
            if before is None:
                _trust(Keyring(state.database, launch.name), export.manifest.keys)
            elif before.kept[0] != export.id:
                summary = f"started on export {export.id} in place of {before.kept[0]}"
                logbook.record(Stamp.local("the gateway"), "run", summary)
    return export


def _first_that_opens(launch: Launch, state: StateFolder, kept: tuple[str, ...]) -> Export:
    for export_id in kept:
        if export_id == launch.sealed.id:
            break
        try:
            return state.shelf.open(export_id)
        except FaultloreError as error:
            log.warning("%s: falling back on an earlier export, as %s", launch.name, error)
    return state.shelf.open(launch.sealed.id, launch.folder)


def _trust(keyring: Keyring, keys: tuple[str, ...]) -> None:
    for number, key in enumerate(keys, 1):
        name = "trainer" if number == 1 else f"trainer {number}"
        with blaming("the export's keys"):
            keyring.store(Grant(key=key, name=name, may=get_args(Permission)))
