"""The retained status of one asset."""

from pydantic import Field

from faultlore_schemas.base import Strict
from faultlore_schemas.results import SensorScore, State


class Problem(Strict):
    time: str
    message: str


class Status(Strict):
    """Sent when the state, diagnosis, export or knowledge changes, and every few seconds.

    The last will, which the broker sends if the gateway dies, has only `asset` and `online`.
    """

    asset: str
    online: bool
    """True only while the gateway is subscribed and ready."""
    time: str | None = None
    """When this was sent, by the gateway's clock."""
    state: State | None = None
    alarm: bool | None = None
    fault: str | None = None
    sensors: list[SensorScore] = Field(default_factory=list)
    """Worst first."""
    last_step: str | None = None
    """The time of the newest step, by the samples' clock."""
    export: str | None = None
    knowledge: int | None = None
    unapplied_lessons: list[int] = Field(default_factory=list)
    """Lessons that are kept, but that this export cannot use."""
    backlog: int = 0
    """Steps that wait for the engine."""
    counters: dict[str, int] = Field(default_factory=dict)
    """Totals since the gateway started: results, events, shed steps, bad payloads and so on."""
    last_error: Problem | None = None
