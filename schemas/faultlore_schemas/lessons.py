"""Lessons. They speak in names and raw samples, so that they outlive any one export."""

from typing import Annotated, Literal

from pydantic import Field

from faultlore_schemas.base import Strict
from faultlore_schemas.sheet import Sign


class RowEdit(Strict):
    """A change to one fault's row, which is made if need be. What is left out stays as it is."""

    name: str
    cells: dict[str, str | None] = Field(default_factory=dict)
    """None blanks a cell."""
    signs: tuple[Sign, ...] | None = None
    retired: bool | None = None


class SheetEdit(Strict):
    """A change to the fault sheet, applied in the order of these fields."""

    kind: Literal["edit"] = "edit"
    renamed_faults: dict[str, str] = Field(default_factory=dict)
    renamed_attributes: dict[str, str] = Field(default_factory=dict)
    retired_attributes: tuple[str, ...] = ()
    added_attributes: tuple[str, ...] = ()
    rows: tuple[RowEdit, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))


class Confirmation(Strict):
    """What a stretch really was. Its raw samples are kept beside it."""

    kind: Literal["confirmation"] = "confirmation"
    fault: str
    spans: tuple[tuple[int, int], ...] = Field(min_length=1)
    """The times (ns since 1970) of the first and last step of each labelled run. There are
    several when the stretch surrounds one that was confirmed before."""


class Lesson(Strict):
    id: str = Field(pattern="^[0-9a-f]{32}$")
    """That of the command which brought it."""
    number: int
    """The knowledge version that this lesson brought about."""
    key: str
    """The public key that signed it."""
    change: Annotated[SheetEdit | Confirmation, Field(discriminator="kind")]
