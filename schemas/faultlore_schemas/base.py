"""What every schema has in common."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from faultlore_schemas.errors import blaming

Texts = Annotated[tuple[str, ...], BeforeValidator(lambda x: (x,) if isinstance(x, str) else x)]
"""A list, or one text without its brackets."""


class Strict(BaseModel):
    """An immutable model that refuses unknown keys, so a misspelt setting never passes unseen."""

    # Validators are built on first use: most commands need few of them, and start-up counts.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        with blaming(path, tomllib.TOMLDecodeError, UnicodeDecodeError):
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
