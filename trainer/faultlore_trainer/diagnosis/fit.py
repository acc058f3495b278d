"""Fitting the default recipe's diagnosis."""

from dataclasses import dataclass, replace

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings, Validation
from faultlore_schemas.names import HEALTHY
from faultlore_trainer.diagnosis.baseline import spread_pieces
from faultlore_trainer.diagnosis.cycles import cycle_extractor
from faultlore_trainer.diagnosis.extractor import Extractor, run_features
from faultlore_trainer.diagnosis.held_out import HeldOut
from faultlore_trainer.diagnosis.series import series_extractor
from faultlore_trainer.diagnosis.tuning import tuned
from faultlore_trainer.diagnosis.validation import validate
from faultlore_trainer.training_set import TrainingSet

WARM_UP = 8
HEALTHY_ROWS = 2000
"""Healthy steps that the memory counts, unless faults have more: health must not drown them."""


@dataclass(frozen=True)
class FittedDiagnosis:
    extractor: bytes
    memory: Memory
    settings: DiagnosisSettings
    validation: Validation


def fit_diagnosis(data: TrainingSet, seed: int) -> FittedDiagnosis:
    rng = np.random.default_rng(seed)
    extractor = (cycle_extractor if data.layout.cyclic else series_extractor)(data, rng)
    settings = DiagnosisSettings(
        window=extractor.window,
        warm_up=min(extractor.window, WARM_UP),
        compared=extractor.compared,
    )
    episodes = labelled_features(data, extractor, settings.warm_up)
    width = extractor.compared + extractor.responses.shape[2] + 1
    memory = replace(Memory.fit(width, episodes), responses=extractor.responses)
    held_out = HeldOut(episodes, data.sheet, data.layout, memory, extractor.window, rng)
    settings, by_time, by_fault = tuned(held_out, settings)
    validation = validate(data.sheet, memory, by_time, by_fault)
    return FittedDiagnosis(extractor.model, memory, settings, validation)


def labelled_features(
    data: TrainingSet, extractor: Extractor, warm_up: int
) -> list[tuple[str, Floats]]:
    graph = Graph(extractor.model)

    def features(frames: Floats, onset: int = 0) -> Floats:
        # An episode that ends within the warm-up still teaches its last step.
        first = min(max(onset, warm_up - 1), len(frames) - 1)
        start = max(first - extractor.window + 1, 0)
        return run_features(graph, extractor.window, frames[start:])[first - start :]

    episodes = [(e.fault, features(e.frames, e.onset)) for e in data.episodes]
    if not data.healthy:
        return episodes
    healthy = np.vstack([features(piece) for piece in spread_pieces(data.healthy)])
    rows = max(HEALTHY_ROWS, sum(len(x) for _, x in episodes))
    return [(HEALTHY, healthy[:: -(-len(healthy) // rows)]), *episodes]
