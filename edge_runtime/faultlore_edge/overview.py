"""Every asset's newest status, as text for a terminal or a log."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from unicodedata import east_asian_width

from pydantic import ConfigDict

from faultlore_edge.durations import duration
from faultlore_schemas.names import printable
from faultlore_schemas.status import Status
from faultlore_schemas.topics import Topics

SENSORS_SHOWN = 3
OVERDUE_SECONDS = 120
"""A live gateway reports every few seconds, but a broker can lose the last will of a dead one."""
STATES = ("ALARM", "offline", "overdue", "unreadable", "no data", "fault", "warming up", "off")
"""Most urgent first; healthy comes last."""
COLOURS = {"ALARM": "1;31", "healthy": "32"} | dict.fromkeys(STATES[1:5], "33")
BLANK = "-"


class Row(NamedTuple):
    asset: str
    state: str
    diagnosis: str
    worst_sensors: str
    export: str
    knowledge: str
    last_seen: str

    @property
    def news(self) -> tuple[str, ...]:
        """What is worth a line in a log when it changes. Scores change all the time."""
        return self.asset, self.state, self.diagnosis, self.export, self.knowledge

    def line(self, now: float) -> str:
        stamp = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return "\t".join([stamp, *self])


HEADINGS = Row(*(name.replace("_", " ").upper() for name in Row._fields))


class AnyStatus(Status):
    """A fleet may hold newer gateways, which say more."""

    model_config = ConfigDict(extra="ignore")


@dataclass
class Sighting:
    status: Status | None = None
    """The newest readable status that held more than a last will."""
    trouble: str | None = None
    """Why that status no longer holds."""
    seen: float | None = None

    def update(self, payload: bytes, retained: bool, now: float) -> None:
        try:
            status = AnyStatus.model_validate_json(payload)
            sent = datetime.fromisoformat(status.time).timestamp() if status.time else None
        except ValueError:
            self.trouble = "unreadable"
            return
        self.trouble = None if status.online else "offline"
        if status.online or sent is not None:
            self.status = status
            # Our own clock where we can, since a gateway's may be wrong.
            self.seen = sent if retained else now


class Overview:
    def __init__(self) -> None:
        self._assets: dict[str, Sighting] = {}

    def hear(self, topic: str, payload: bytes, retained: bool, now: float) -> Row | None:
        """The asset's new row; None if its retained status was deleted."""
        asset = Topics.of(topic).asset
        if not payload:
            self._assets.pop(asset, None)
            return None
        sighting = self._assets.setdefault(asset, Sighting())
        sighting.update(payload, retained, now)
        return _row(asset, sighting, now)

    def rows(self, now: float) -> list[Row]:
        rows = [_row(asset, sighting, now) for asset, sighting in self._assets.items()]
        urgency = {state: rank for rank, state in enumerate(STATES)}
        return sorted(rows, key=lambda row: (urgency.get(row.state, len(STATES)), row.asset))


def _row(asset: str, sighting: Sighting, now: float) -> Row:
    status = sighting.status or Status(asset=asset, online=False)
    age = None if sighting.seen is None else max(round(now - sighting.seen), 0)
    trouble = sighting.trouble or ("overdue" if (age or 0) > OVERDUE_SECONDS else None)
    state = "ALARM" if status.alarm else (status.state or "no_data").replace("_", " ")
    sensors = [
        f"{s['name']} {s['score']:.1f}"
        if s["status"] == "ok" and s["score"] is not None
        else f"{s['name']} {s['status'].replace('_', ' ')}"
        for s in status.sensors[:SENSORS_SHOWN]
    ]
    if status.alarm and status.state == "no_data":
        sensors = ["no data"]  # the alarm stands, but nothing says how things are now
    cells = (
        asset,
        trouble or state,
        None if trouble else status.fault,
        None if trouble else ", ".join(sensors),
        status.export,
        None if status.knowledge is None else str(status.knowledge),
        None if age is None else f"{duration(age)} ago",
    )
    return Row(*(printable(cell or BLANK) for cell in cells))


def table(rows: list[Row], *, colour: bool = False, width: int | None = None) -> list[str]:
    """Aligned lines under a heading. To fit `width`, the widest columns are cut."""
    widths = [max(map(_width, column)) for column in zip(HEADINGS, *rows, strict=True)]
    gaps = 2 * (len(widths) - 1)
    while width and sum(widths) + gaps > width and max(widths) > len(HEADINGS.last_seen):
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in (HEADINGS, *rows):
        cells = [_fitted(cell, room) for cell, room in zip(row, widths, strict=True)]
        if colour and row.state in COLOURS:
            cells[1] = f"\x1b[{COLOURS[row.state]}m{cells[1]}\x1b[0m"
        lines.append("  ".join(cells).rstrip())
    return lines


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _fitted(text: str, room: int) -> str:
    if _width(text) > room:
        text = text[:room]
        while _width(text) >= room:
            text = text[:-1]
        text = text.rstrip("0123456789.") + "…"  # half a number would be a wrong number
    return text + " " * (room - _width(text))
