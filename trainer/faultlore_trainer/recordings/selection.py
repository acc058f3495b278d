"""Which of a file's columns or tags become sensors, and under what name."""

from collections.abc import Collection, Sequence
from pathlib import Path

from faultlore_edge.tables import listed
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.recording import none_of
from faultlore_trainer.recordings.roles import squeezed


class Selection:
    def __init__(
        self, options: FileOptions, ignore: Collection[str], only: Collection[str] | None
    ) -> None:
        self._renamed = {name_key(old): new for old, new in options.rename.items()}
        self._only = only
        self._ignored = {name_key(name) for name in ignore}
        self.known = {name_key(name) for name in only or ()} | set(self._renamed)
        """The keys of names that are sure to be sensors."""

    def sensors(self, found: Sequence[str]) -> list[str | None]:
        """Each name's sensor, or None if it is not wanted."""
        names = [self._renamed.get(name_key(name), " ".join(name.split())) for name in found]
        keys = [name_key(name) for name in names]
        if self._only is None:
            unwanted = [self._ignored & {name_key(a), b} for a, b in zip(found, keys, strict=True)]
            return [
                None if no or not name else name for name, no in zip(names, unwanted, strict=True)
            ]
        exact = {name_key(name): name for name in self._only}
        # "Suction Pressure" stands for suction_pressure, if nothing else could.
        absent = [name for key, name in exact.items() if key not in set(keys)]
        loose = [squeezed(name) for name in (*absent, *names)]
        near = {squeezed(name): name for name in absent if loose.count(squeezed(name)) == 2}
        return [exact.get(key) or near.get(squeezed(key)) for key in keys]

    def require_some(self, path: Path, wanted: Collection[str], found: Collection[str]) -> None:
        if not wanted and self._only is not None:
            raise none_of(path, self._only, found)
        if not wanted:
            raise FaultloreError(f"{path}: has no sensor values; it has {listed(found)}")

    def with_values(self, path: Path, names: Sequence[str], counts: Sequence[int]) -> list[int]:
        """The positions to keep, in the order of their names. A known sensor stays even if dead."""
        kept = [i for i in range(len(names)) if counts[i] or self._only is not None]
        self.require_some(path, [names[i] for i in kept], names)
        return sorted(kept, key=lambda i: name_key(names[i]))
