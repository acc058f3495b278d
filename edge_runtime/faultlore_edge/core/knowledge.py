"""What an asset's engine knows about faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.matching import Matches
from faultlore_edge.core.memory import Memory
from faultlore_schemas.sheet import FaultSheet


class Matching(Protocol):
    """What the engine needs from a recipe's matcher."""

    @property
    def faults(self) -> Sequence[str]: ...
    @property
    def seen(self) -> Bools: ...
    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def W(self) -> Floats: ...
    @property
    def A(self) -> Floats: ...
    def match(self, features: Floats, /) -> Matches: ...
    def agreeing(self, predicted: Floats, fault: int, /) -> list[str]: ...


@dataclass(frozen=True)
class Knowledge:
    sheet: FaultSheet
    memory: Memory
    version: int
    """0 as trained; it rises with each change to a gateway's lessons."""
    matcher: Matching
