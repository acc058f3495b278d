"""One alarm from start to end, and the evidence for its diagnosis."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.events import abnormal
from faultlore_edge.core.layout import Layout
from faultlore_schemas.names import UNKNOWN
from faultlore_schemas.results import Result
from faultlore_schemas.sheet import NO, YES, FaultSheet

SENSORS_TRACED = 3
FLAG_WORDS = {YES: "yes", NO: "no"}


class Trace(NamedTuple):
    """One sensor around an episode. Each point spans the lowest to the highest of some steps."""

    title: str
    steps: Ints
    low: Floats
    high: Floats
    band: tuple[float, float] | None


class Attribute(NamedTuple):
    name: str
    in_data: str
    in_sheet: str | None
    agrees: bool


@dataclass(eq=False)
class Episode:
    """Steps from `start` up to `stop`. Of all their results it keeps two for each diagnosis."""

    start: int
    stop: int
    traces: list[Trace] = field(default_factory=list)
    votes: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, list[tuple[int, Result]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.stop - self.start

    def observe(self, result: Result) -> None:
        self.stop += 1
        if result["state"] != "fault":
            return
        fault = result["fault"] or UNKNOWN
        self.votes[fault] += 1
        if self.votes[fault].bit_count() == 1:
            self._examples[fault] = [*self._examples.get(fault, [])[-1:], (self.stop - 1, result)]

    @property
    def diagnosis(self) -> str:
        return self.votes.most_common(1)[0][0]

    @property
    def typical_step(self) -> int:
        """A quarter to half of the way through the diagnosis: past its onset, before it fades.

        Examples are taken at steps 1, 2, 4, 8 and so on, and this is the last but one.
        """
        return self._examples[self.diagnosis][0][0]

    @property
    def typical(self) -> Result:
        return self._examples[self.diagnosis][0][1]

    @property
    def sensors(self) -> list[str]:
        """Those that show the trouble, by their own score or else against the others."""
        result = self.typical
        named = filter(None, [result["suspect"], *(abnormal(result) or result["showing"])])
        return list(dict.fromkeys(named))[:SENSORS_TRACED]

    def worth_tracing(self, sheet: FaultSheet, layout: Layout) -> list[int]:
        """The sensors that show the trouble, then those that the sheet expects to, then others."""
        signs = row.signs if (row := sheet.find(self.diagnosis)) else ()
        worst = [sensor["name"] for sensor in self.typical["sensors"]]
        names = [*self.sensors, *(sign.sensor for sign in signs), *worst]
        positions = dict.fromkeys(map(layout.position, names))
        return [i for i in positions if i is not None][:SENSORS_TRACED]

    def attributes(self, sheet: FaultSheet) -> list[Attribute]:
        """What the data shows beside what the diagnosed fault's row says, disagreements first."""
        evidence = self.typical["attributes"]
        predicted = evidence["predicted"]
        cells = row.cells if (row := sheet.find(self.diagnosis)) else {}
        found = []
        for name in sheet.attributes:
            written = cells.get(name)
            if sheet.is_flag(name):
                shown = FLAG_WORDS[YES if predicted[name] > 0.5 else NO]
                written = written and FLAG_WORDS[written]
            else:
                shown = max(sheet.values(name), key=lambda value: predicted[f"{name}={value}"])
            found.append(Attribute(name, shown, written, name in evidence["agree"]))
        return sorted(found, key=lambda attribute: (not attribute.in_sheet, attribute.agrees))
