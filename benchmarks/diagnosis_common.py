"""What the diagnosis benchmarks share: an export without alarms, and the engine's answers."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from benchmarks.common import TEP, TEP_DESCRIBED, TEP_ONSET
from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.steps import Steps
from faultlore_edge.export import Export
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import UNKNOWN
from faultlore_schemas.results import Result
from faultlore_trainer.diagnosis.fit import fit_diagnosis
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.recordings.reader import read_recording
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.scoring import score_recording
from faultlore_trainer.training import Fitted, Prepared, train

recorded = cache(lambda path: read_recording(path, FileOptions()))


def diagnosing(plant: Path) -> Export:
    """`train` without detection, so that every step is named whether or not it would alarm."""

    def fitter(prepared: Prepared) -> Fitted:
        return Fitted(fit_diagnosis(prepared.data, prepared.plant.train.seed))

    return train(plant, plant.parent / "export", keys=(), fitter=fitter)


def steps_of(export: Export, recording: Recording) -> Steps:
    arranged = recording.arranged(export.layout)
    return Steps.join(list(recording_steps(export.layout, export.manifest.intake, arranged)))


def confirmed(
    export: Export, known: Knowledge, name: str, steps: Steps, first: int = 0
) -> Knowledge:
    """What a gateway knows once told that `steps` were `name` from `first` on."""
    memory = known.memory.learn(name, export.features(steps, first))
    return export.knowing(known.sheet, memory, known.version + 1)


class Answers(NamedTuple):
    """The engine's results on the steps of one true fault."""

    right: Bools
    """The fault is first in the ranking."""
    right_among_unseen: Bools
    """It is the first of the unseen faults there."""
    confidence: Floats
    """The first fault's probability."""
    unknown: Bools
    alarm: Bools

    @classmethod
    def of(cls, results: Sequence[Result], truth: str) -> Self:
        rankings = [result["ranking"] for result in results]
        unseen = [next((x["fault"] for x in ranked if not x["seen"]), "") for ranked in rankings]
        return cls(
            np.array([ranked[0]["fault"] == truth for ranked in rankings]),
            np.array(unseen) == truth,
            np.array([ranked[0]["probability"] for ranked in rankings]),
            np.array([result["fault"] == UNKNOWN for result in results]),
            np.array([result["alarm"] for result in results]),
        )


def results_of(
    export: Export, recording: Recording, known: Knowledge | None = None, top: int = 1
) -> list[Result]:
    return [r for batch, _ in score_recording(export, recording, known, top) for r in batch]


def tep_answers(export: Export, fault: str, known: Knowledge | None = None) -> Answers:
    """Rows 160 to 959 of the fault's test run."""
    top = 1 if fault in (known or export.knowledge).memory.seen else len(TEP_DESCRIBED)
    results = results_of(export, recorded(TEP / f"test/{fault}.csv"), known, top)
    return Answers.of(results[TEP_ONSET:], fault)


def percent(flags: Iterable[Bools]) -> float:
    """NaN where there is nothing to count."""
    every = [flag for part in flags for flag in part.tolist()]
    return 100 * sum(every) / len(every) if every else np.nan


def harmonic(seen: float, unseen: float) -> float:
    return 2 * seen * unseen / (seen + unseen)


def calibration_error(given: Collection[Answers]) -> float:
    """In points: the first fault's probability against its hit rate, over ten equal bins."""
    confidence = np.concatenate([one.confidence for one in given])
    right = np.concatenate([one.right for one in given])
    gaps = np.bincount((confidence * 10).astype(int).clip(max=9), confidence - right)
    return float(100 * np.abs(gaps).sum() / len(right))
