"""How recordings are read."""

from datetime import UTC, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, field_validator

from faultlore_schemas.base import Strict

DateOrder = Literal["day-first", "month-first", "year-first"]
TimeUnit = Literal["h", "min", "s", "ms", "us", "ns", "excel"]


def _known_zone(name: str) -> str:
    if name.upper() == "UTC":
        return "UTC"
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None
    return name


def zone_named(name: str) -> tzinfo:
    """UTC needs no zone database, which small gateways may lack."""
    return UTC if name == "UTC" else ZoneInfo(name)


Zone = Annotated[str, AfterValidator(_known_zone)]


class FileOptions(Strict):
    """The [files] table of plant.toml. A setting is needed only where a file cannot tell."""

    timezone: Zone = Field("UTC", description="zone of times that name none, e.g. Europe/Berlin")
    date_order: DateOrder | None = Field(None, description="day-first, month-first or year-first")
    time_unit: TimeUnit | None = Field(None, description="h, min, s, ms, us, ns or excel (days)")
    time_column: str | None = Field(None, description="the column that holds the times")
    tag_column: str | None = Field(None, description="a long table's column of sensor names")
    value_column: str | None = Field(None, description="a long table's column of values")
    decimal: Literal[".", ","] | None = Field(None, description="the decimal mark")
    separator: str | None = Field(None, pattern="^[\t -!#-~]$", description="between cells")
    encoding: str = Field("cp1252", description="of text that is not Unicode, e.g. cp1251")
    worksheet: str | None = Field(None, description="the worksheet that holds a recording")
    good_quality: tuple[int | str, ...] = Field((), description="the quality codes that mean good")
    rename: dict[str, str] = Field(default_factory=dict)
    """A column or tag, to the name of its sensor."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding such as utf-8 or cp1251") from None
        return name


def setting(key: str, example: str) -> str:
    """How a message tells the user to settle a question.

    >>> setting("decimal", '","')
    'set decimal = "," under [files] in plant.toml'
    """
    return f"set {key} = {example} under [files] in plant.toml"
