"""The [[feeds]] tables of a gateway's config: which topics carry which sensors, in what form."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from faultlore_schemas.base import Strict, Texts
from faultlore_schemas.files import Zone

Preset = Literal[
    "json",
    "kepware",
    "neuron",
    "telegraf",
    "influx",
    "thin-edge",
    "thingsboard",
    "opcua",
    "tasmota",
    "sparkplug",
    "float32",
    "float32-be",
]
EpochUnit = Literal["s", "ms", "us", "ns"]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class Shape(Strict):
    """Where a payload keeps things. The defaults are those of the default topics.

    Each is a list of dotted paths, of which the first that exists counts. "" is the object itself.
    """

    records: Texts = ()
    """A list of records. Otherwise the payload is one record, or a bare list of them."""
    time: Texts = ("time", "timestamp", "ts", "Time", "Timestamp")
    values: Texts = ("",)
    """In a record: an object keyed by tag, perhaps nested, or a list of items."""
    errors: Texts = ()
    """In a record: an object whose keys are the tags that failed."""
    item_name: Texts = ("name",)
    item_value: Texts = ("value",)
    item_time: Texts = ("time", "timestamp", "ts")
    item_quality: Texts = ("quality",)
    good_codes: tuple[int, int] = (192, 219)
    """The lowest and highest quality number that means good."""


class Tag(Strict):
    """The sensor's value is the tag's times `scale`, plus `offset`."""

    sensor: str | None = None
    asset: str | None = None
    scale: float = 1.0
    offset: float = 0.0


class FeedRule(Strict):
    topic: str
    """An MQTT filter in which a level may be a {placeholder}, such as {asset} or {sensor}."""
    preset: Annotated[Preset, BeforeValidator(lambda name: str(name).lower())] = "json"
    paths: Shape = Shape()
    """Changes to the preset."""
    asset: str | None = None
    """A name, which may hold {placeholders} from `topic` or `tag`, or paths into the record."""
    sensor: str | None = None
    """Likewise, with {tag} for the tag's own name, which is the default."""
    tag: str | None = None
    """Take only the tags that fit this pattern, such as "L1.{asset}.{sensor}"."""
    tags: dict[
        str, Annotated[Tag, BeforeValidator(lambda t: {"sensor": t} if isinstance(t, str) else t)]
    ] = Field(default_factory=dict)
    timezone: Zone = "UTC"
    time_unit: EpochUnit | None = None
    """By default told from the number's size."""
    changes_only: bool | None = None
    """Silence means no change, so values never go stale. By default true for Sparkplug alone."""
    retained: bool = False
    """Start from the broker's retained values, though their source may be long dead."""
    rebirth_seconds: float | None = Field(default=None, ge=5)
    """Sparkplug: ask a node for its birth when that was missed, at most this often."""

    @field_validator("topic")
    @classmethod
    def _is_filter(cls, topic: str) -> str:
        levels = PLACEHOLDER.sub("+", topic).removesuffix("/#").split("/")
        broken = any(level != "+" and re.search(r"[+#{}\0]", level) for level in levels)
        if not topic or (broken and topic != "#"):
            raise ValueError("+ and a {placeholder} must fill a level, and # must be the last one")
        return topic

    @model_validator(mode="after")
    def _suits_sparkplug(self) -> Self:
        kind = PLACEHOLDER.sub("+", self.topic).split("/")[2:3]
        if self.preset == "sparkplug" and kind not in ([], ["+"], ["#"]):
            raise ValueError("births and deaths count too: use + for the topic's third level")
        if self.rebirth_seconds and self.preset != "sparkplug":
            raise ValueError('rebirth_seconds needs preset = "sparkplug"')
        return self
