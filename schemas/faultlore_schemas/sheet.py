"""The expert's fault sheet."""

from typing import Literal

from pydantic import Field

from faultlore_schemas.base import Strict
from faultlore_schemas.names import name_key

YES, NO = "1", "0"
FLAGS = dict.fromkeys(("1", "yes", "y", "true"), YES) | dict.fromkeys(("0", "no", "n", "false"), NO)

Behaviour = Literal["rises", "falls", "noisy", "sticks"]


class Sign(Strict):
    """How a fault shows in one sensor."""

    sensor: str
    behaviour: Behaviour


class Description(Strict):
    """One row of the sheet."""

    name: str
    cells: dict[str, str] = Field(default_factory=dict)
    """Attribute to value; flags hold YES or NO. A blank cell ("don't know") is absent."""
    signs: tuple[Sign, ...] = ()
    retired: bool = False
    """A retired fault keeps its place in the memory but is never ranked."""


class FaultSheet(Strict):
    attributes: tuple[str, ...] = ()
    faults: tuple[Description, ...] = ()

    def find(self, name: str) -> Description | None:
        key = name_key(name)
        return next((fault for fault in self.faults if name_key(fault.name) == key), None)

    def values(self, attribute: str) -> list[str]:
        """The distinct values in a column, sorted so that row order does not count."""
        return sorted({fault.cells[attribute] for fault in self.faults if attribute in fault.cells})

    def is_flag(self, attribute: str) -> bool:
        return set(self.values(attribute)) <= {YES, NO}
