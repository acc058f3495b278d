"""Each sensor's data grade over all the recordings of a back-test."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from faultlore_edge.core.steps import Status
from faultlore_trainer.grades import GRADES, Grade, grade_recording
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.report.pages import percent
from faultlore_trainer.report.track import Track

RELEVANT = {"missing", "constant", "gaps"}
"""The other findings are about learning, and a fault would itself pass for a second mode."""
POOR_SHARE = 0.2


@dataclass
class Quality:
    name: str
    grade: Grade = "good"
    findings: list[tuple[str, str]] = field(default_factory=list)
    """A file's name, and what is amiss in it."""


def add_findings(
    sensors: list[Quality], recording: Recording, track: Track, running: str | None
) -> None:
    for i, graded in enumerate(grade_recording(recording, running)):
        found = [(x.grade, str(x)) for x in graded.findings if x.kind in RELEVANT]
        for grade, text in [*found, *_distrusted(track, i)]:
            sensors[i].grade = max(sensors[i].grade, grade, key=GRADES.index)
            sensors[i].findings.append((track.path.name, text))


def worst_first(sensors: list[Quality]) -> list[Quality]:
    return sorted(sensors, key=lambda sensor: -GRADES.index(sensor.grade))


def _distrusted(track: Track, sensor: int) -> Iterator[tuple[Grade, str]]:
    for status in (Status.STUCK, Status.OUT_OF_RANGE):
        if share := track.status_counts[status, sensor] / len(track):
            text = f"{status.name.lower().replace('_', ' ')}: {percent(share)}"
            yield "poor" if share >= POOR_SHARE else "fair", text
