"""Episodes: one event when an alarm begins, one for each lasting change of mind, one at its end."""

from typing import Literal

from faultlore_schemas.names import UNKNOWN
from faultlore_schemas.results import Event, Result

SHOWS_FROM_SCORE = 3.0
SENSORS_NAMED = 3
NEAR_TIE = 0.5
"""A runner-up with at least this share of the winner's probability is named too."""
MAX_DOUBLINGS = 4

Verdict = tuple[str, str | None]
"""The fault and, if that is unknown, the suspect sensor."""


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def abnormal(result: Result) -> list[str]:
    """The sensors that show trouble in their own score."""
    return [s["name"] for s in result["sensors"] if (s["score"] or 0) >= SHOWS_FROM_SCORE]


def where_to_look(result: Result) -> str:
    if high := abnormal(result):
        return f"starting from the abnormal {listed(high[:SENSORS_NAMED])}"
    if result["showing"]:
        return f"starting from the unexpected {listed(result['showing'][:SENSORS_NAMED])}"
    return "though no single reading stands out"


def sentence(result: Result) -> str:
    """What a technician should do about a result with the alarm on."""
    fault, suspect = result["fault"], result["suspect"]
    if fault == UNKNOWN and suspect:
        status = result["unusable"].get(suspect, "at odds with the others").replace("_", " ")
        return f"Sensor {suspect} is {status}: check the instrument and its wiring first."
    where = where_to_look(result)
    if fault == UNKNOWN:
        return f"So far this matches no description: inspect the machine, {where}."
    best, *others = result["ranking"]
    name = best["fault"] + ("" if best["seen"] else " (matched by its description alone)")
    if suspect:
        return f"Either sensor {suspect} is at fault or this is {name}: check the instrument first."
    if others and others[0]["probability"] >= NEAR_TIE * best["probability"]:
        return f"Probably {name}, possibly {others[0]['fault']}: inspect for both, {where}."
    return f"Probably {name}: inspect for it, {where}."


def closing_sentence(fault: str, stopped: bool) -> str:
    what = "an unknown fault" if fault == UNKNOWN else fault
    if stopped:
        return f"The machine stopped during the alarm for {what}: inspect it before restarting."
    return f"Readings are back to normal after {what}: record the finding with `faultlore confirm`."


def verdict_of(message: Result | Event) -> Verdict:
    fault = message["fault"] or UNKNOWN
    return fault, message["suspect"] if fault == UNKNOWN else None


class Episodes:
    """A new diagnosis is announced only once it has held for a while.

    While the windows fill with a new fault, or just after a lesson, a better name is welcome
    soon. Later it must outlast a whole window, since windows pass through mixed states as a fault
    fades. Each change doubles the wait, so that a near-tie cannot chatter.
    """

    def __init__(self, window: int) -> None:
        self._window = window
        self._settle = max(3, window // 4)
        self.open: Event | None = None
        """The newest event of the episode that is under way."""
        self._candidate: Verdict | None = None
        self._basis: tuple[str, int] | None = None
        self._held = self._age = self._changes = 0

    def observe(self, result: Result, beyond_limit: bool) -> Event | None:
        if self.open is None:
            return self._announce("began", result) if result["alarm"] else None
        if not result["alarm"]:
            return self._end(self.open, result)
        if (basis := (result["export"], result["knowledge"])) != self._basis:
            self._basis, self._age, self._changes = basis, 0, 0
        self._age += 1
        verdict = verdict_of(result)
        if not beyond_limit or verdict == verdict_of(self.open):
            self._candidate = None
            return None
        self._held = self._held + 1 if verdict == self._candidate else 1
        self._candidate = verdict
        early = self._age - self._held <= self._window
        wait = self._settle + (0 if early else self._window)
        if self._held < wait << min(self._changes, MAX_DOUBLINGS):
            return None
        self._changes += 1
        return self._announce("changed", result)

    def _announce(self, kind: Literal["began", "changed"], result: Result) -> Event:
        self._candidate = None
        self.open = {
            "kind": kind,
            "time": result["time"],
            "since": self.open["since"] if self.open else result["time"],
            "fault": result["fault"] or UNKNOWN,
            "cause": result["cause"],
            "suspect": result["suspect"],
            "showing": result["showing"],
            "ranking": result["ranking"],
            "sensors": result["sensors"],
            "message": sentence(result),
            "export": result["export"],
            "knowledge": result["knowledge"],
        }
        return self.open

    def _end(self, last: Event, result: Result) -> Event:
        self.open = self._basis = None
        return {
            **last,
            "kind": "ended",
            "time": result["time"],
            "message": closing_sentence(last["fault"], stopped=result["state"] == "off"),
            "export": result["export"],
            "knowledge": result["knowledge"],
        }
