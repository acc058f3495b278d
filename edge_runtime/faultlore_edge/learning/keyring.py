"""The keys that one asset obeys."""

from faultlore_edge.learning.database import Database
from faultlore_edge.learning.logbook import Logbook, Receipt, Stamp
from faultlore_schemas.commands import AddKey, Grant, RevokeKey
from faultlore_schemas.errors import FaultloreError


def permissions(grant: Grant) -> str:
    return ", ".join(grant.may) or "only read"


class Keyring:
    """Read afresh for each command, because `keys --state` may change it under a gateway."""

    def __init__(self, database: Database, asset: str) -> None:
        self._query = database.query
        self._asset = asset
        self._logbook = Logbook(database, asset)

    def grants(self) -> list[Grant]:
        rows = self._query("SELECT grant_ FROM keys WHERE asset = ? ORDER BY rowid", self._asset)
        return [Grant.model_validate_json(text) for (text,) in rows]

    def store(self, grant: Grant) -> None:
        row = (self._asset, grant.key, grant.model_dump_json())
        self._query("REPLACE INTO keys VALUES (?, ?, ?)", *row)

    def obey(self, stamp: Stamp, request: AddKey | RevokeKey) -> Receipt:
        if isinstance(request, AddKey):
            return self._add(stamp, request.grant)
        return self._revoke(stamp, request.key)

    def _add(self, stamp: Stamp, grant: Grant) -> Receipt:
        """Adding a key again changes its name and permissions."""
        summary = f"{grant.name} ({grant.key}) may {permissions(grant)}"
        if "keys" not in grant.may:
            self._keep_a_keeper(grant.key)
        if grant not in self.grants():
            with self._logbook.transaction():
                self.store(grant)
                self._logbook.record(stamp, "keys", summary)
        return Receipt(summary)

    def _revoke(self, stamp: Stamp, key_or_name: str) -> Receipt:
        found = [grant for grant in self.grants() if key_or_name in (grant.key, grant.name)]
        if len(found) != 1:
            which = f"{len(found)} keys are" if found else "no key is"
            raise FaultloreError(f"{which} called {key_or_name!r}; see `faultlore keys list`")
        [grant] = found
        self._keep_a_keeper(grant.key)
        summary = f"revoked {grant.name} ({grant.key})"
        with self._logbook.transaction():
            self._query("DELETE FROM keys WHERE asset = ? AND key = ?", self._asset, grant.key)
            self._logbook.record(stamp, "keys", summary)
        return Receipt(summary)

    def _keep_a_keeper(self, losing: str) -> None:
        if [grant.key for grant in self.grants() if "keys" in grant.may] == [losing]:
            raise FaultloreError("that is the last key that may change keys; add another first")
