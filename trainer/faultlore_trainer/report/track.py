"""One recording through the engine, reduced to what a page needs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.engine import Engine
from faultlore_edge.core.model import BLOCK
from faultlore_edge.core.steps import NO_TIME, Status
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.results import Result
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.report.episodes import Episode
from faultlore_trainer.report.peaks import Peaks
from faultlore_trainer.report.truth import NO_ANSWER, Vocabulary


@dataclass(frozen=True)
class Track:
    """Each array has one entry for each step, unless it says otherwise."""

    path: Path
    offset: int
    """The steps in the recordings before this one."""
    times: Ints
    rows: Ints
    truth: Ints
    said: Ints
    episodes: list[Episode]
    status_counts: Ints
    """(statuses, sensors)"""

    def __len__(self) -> int:
        return len(self.times)

    @property
    def timed(self) -> bool:
        return bool(self.times[0] != NO_TIME)

    @property
    def judged(self) -> Bools:
        return np.not_equal(self.said, NO_ANSWER)


def follow(
    engine: Engine,
    recording: Recording,
    truth: Ints,
    vocabulary: Vocabulary,
    peaks: Peaks,
    offset: int,
) -> Track:
    """`recording` is arranged for the engine's layout, and `truth` has a code for each row."""
    codes = {name: code for code, name in enumerate(vocabulary.names)}
    scores: list[Floats] = []
    engine.on_scores = scores.append
    times, rows, said = [], [], []
    episodes: list[Episode] = []
    status_counts = np.zeros((len(Status), len(recording.sensors)), np.int64)
    position = 0
    for steps in recording_steps(engine.model.layout, engine.model.manifest.intake, recording):
        times.append(steps.times)
        rows.append(steps.rows)
        status_counts += [(steps.status == status).sum(axis=0) for status in Status]
        for start in range(0, len(steps), BLOCK):
            results, _ = engine.process(steps[start : start + BLOCK])
            said.append(np.array([_answer(result, codes) for result in results]))
            _extend(episodes, results, position)
            if scores:
                scored = np.flatnonzero([bool(result["sensors"]) for result in results])
                peaks.add(offset + position + scored, np.concatenate(scores))
                scores.clear()
            position += len(results)
    peaks.reach(offset + position)
    step_rows = np.concatenate(rows)
    columns = np.concatenate(times), step_rows, truth[step_rows], np.concatenate(said)
    return Track(recording.path, offset, *columns, episodes, status_counts)


def _answer(result: Result, codes: dict[str, int]) -> int:
    judged = result["state"] in ("healthy", "fault")
    return codes[result["fault"] or HEALTHY] if judged else NO_ANSWER


def _extend(episodes: list[Episode], results: list[Result], position: int) -> None:
    for step, result in enumerate(results, position):
        # An export without healthy data never alarms, but it does diagnose.
        if result["alarm"] or result["state"] == "fault":
            if not episodes or episodes[-1].stop != step:
                episodes.append(Episode(step, step))
            episodes[-1].observe(result)
