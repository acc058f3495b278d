"""What the engine says, offline and live.

These are typed dictionaries, not models: the engine builds one for every step, and validating
its own output would cost more than the diagnosis.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

State = Literal["warming_up", "healthy", "fault", "off", "no_data"]
StatusName = Literal["ok", "missing", "bad", "stale", "stuck", "out_of_range"]
Cause = Literal["sensor", "process"]


class RankedFault(TypedDict):
    fault: str
    probability: float
    seen: bool


class SensorScore(TypedDict):
    name: str
    score: float | None
    uncertainty: float | None
    status: StatusName


class Evidence(TypedDict):
    predicted: dict[str, float]
    """x W, by column: a flag's name, or `attribute=value` for each value of a choice."""
    agree: list[str]
    """The attributes whose predicted value is the one in the diagnosed fault's row."""


class Result(TypedDict):
    """One step of one asset."""

    time: str | None
    row: NotRequired[int]
    state: State
    alarm: bool
    fault: str | None
    cause: Cause | None
    suspect: str | None
    """The sensor at fault, when `cause` is "sensor"."""
    showing: list[str]
    """During an alarm: sensors beyond their limit, alone or against the others, strongest first."""
    ranking: list[RankedFault]
    attributes: Evidence
    sensors: list[SensorScore]
    unusable: dict[str, StatusName]
    """Every sensor whose status is not "ok", however `sensors` is capped."""
    export: str
    knowledge: int


class Event(TypedDict):
    """An alarm began, changed its diagnosis or ended."""

    asset: NotRequired[str]
    """Live only: an event is often passed on without its topic."""
    kind: Literal["began", "changed", "ended"]
    time: str | None
    since: str | None
    """When this episode began."""
    fault: str
    cause: Cause | None
    suspect: str | None
    showing: list[str]
    ranking: list[RankedFault]
    sensors: list[SensorScore]
    message: str
    """One sentence for the technician."""
    export: str
    knowledge: int
