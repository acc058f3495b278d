"""Fitting the BDMAFF recipe: a first stage, or the next one from an earlier export."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import torch

from faultlore_edge.core.bdmaff import BdmaffMatcher, OneHot
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.memory import Memory
from faultlore_edge.export import Export, read_files
from faultlore_schemas.bdmaff import BdmaffSettings
from faultlore_schemas.diagnosis import DiagnosisSettings, Validation
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.manifest import EXTRACTOR_FILE
from faultlore_schemas.plant import TrainOptions
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.bdmaff.calibration import fitted_temperature, split_in_time, validated
from faultlore_trainer.bdmaff.networks import FEATURES, AttributeLoss
from faultlore_trainer.bdmaff.pretraining import Pretrained, pretrain
from faultlore_trainer.bdmaff.stage import Earlier, Labelled, Stage, stacked
from faultlore_trainer.diagnosis.fit import FittedDiagnosis
from faultlore_trainer.layers import repeatable
from faultlore_trainer.training_set import TrainingSet

SINGLE_STEPS = DiagnosisSettings(window=1, warm_up=1, temperature=1)
"""The paper diagnoses each row or cycle on its own."""
MAX_ROWS_PER_FAULT = 5000
"""Past this, evenly spread rows stand for all: each row's features take 2 kB."""


@dataclass(frozen=True)
class FittedBdmaff:
    diagnosis: FittedDiagnosis
    settings: BdmaffSettings
    files: dict[str, bytes]


def fit_bdmaff(data: TrainingSet, options: TrainOptions, base: Export | None) -> FittedBdmaff:
    """With a `base`, `data` holds only the new episodes, and the whole sheet."""
    frames = _thinned([(e.fault, e.frames[e.onset :]) for e in data.episodes])
    seen_before = base.knowledge.memory.seen if base else ()
    _check_teachable(data.sheet, {*seen_before, *(fault for fault, _ in frames)})
    rng = torch.Generator().manual_seed(options.seed)
    with repeatable():
        if base is None:
            return _first_stage(data, frames, options, rng)
        return _next_stage(data.sheet, frames, options, rng, base)


def _thinned(frames: Labelled) -> Labelled:
    counts: Counter[str] = Counter()
    for fault, rows in frames:
        counts[fault] += len(rows)
    strides = {fault: math.ceil(count / MAX_ROWS_PER_FAULT) for fault, count in counts.items()}
    return [(fault, rows[:: strides[fault]]) for fault, rows in frames if len(rows)]


def _check_teachable(sheet: FaultSheet, seen: set[str]) -> None:
    described = {frozenset(row.cells.items()) for row in sheet.faults if row.name in seen}
    if len(described - {frozenset()}) < 2:
        raise FaultloreError(
            'train.recipe = "bdmaff" needs labelled data of at least two faults whose rows in '
            "the fault sheet differ; the default recipe can do without"
        )


def _first_stage(
    data: TrainingSet, frames: Labelled, options: TrainOptions, rng: torch.Generator
) -> FittedBdmaff:
    extractor, prototypes = _pretrained(data, split_in_time(frames)[0], options, rng)
    real = _features(extractor, frames)
    memory = Memory.fit(FEATURES + 1, real)  # equation 8
    settings, files = Stage(data.sheet, memory, real, options, rng).first(prototypes)
    diagnosis = FittedDiagnosis(extractor, memory, SINGLE_STEPS, Validation())
    fitted = FittedBdmaff(diagnosis, settings, files)
    return _calibrated(fitted, data.sheet, Memory.fit(FEATURES + 1), real)


def _next_stage(
    sheet: FaultSheet, frames: Labelled, options: TrainOptions, rng: torch.Generator, base: Export
) -> FittedBdmaff:
    manifest, before = base.manifest, base.knowledge.memory
    if manifest.bdmaff is None:
        raise FaultloreError(f"{base.folder}: does not follow the BDMAFF recipe")
    earlier = Earlier(before.seen, manifest.bdmaff, read_files(base.folder, manifest))
    extractor = earlier.files[EXTRACTOR_FILE]
    real = _features(extractor, frames)
    memory = _learned(before, real)
    options = _inherited(options, earlier.settings)
    settings, files = Stage(sheet, memory, real, options, rng).after(earlier)
    diagnosis = FittedDiagnosis(extractor, memory, manifest.diagnosis, manifest.validation)
    return _calibrated(FittedBdmaff(diagnosis, settings, files), sheet, before, real)


def _inherited(options: TrainOptions, earlier: BdmaffSettings) -> TrainOptions:
    """A plant file that names only new recordings keeps the earlier stage's [train.bdmaff]."""
    stated = options.bdmaff.model_dump(exclude_unset=True)
    return options.model_copy(update={"bdmaff": earlier.options.model_copy(update=stated)})


def _pretrained(
    data: TrainingSet, frames: Labelled, options: TrainOptions, rng: torch.Generator
) -> Pretrained:
    seen = [fault for fault, _ in frames]
    coding = OneHot(Descriptions(data.sheet, seen))
    samples, faults = stacked(frames, seen)
    healthy = np.vstack(data.healthy or [samples[:0]])
    loss = AttributeLoss(coding.groups, coding.of(seen))
    return pretrain(samples, faults, healthy, loss, options, rng)


def _features(extractor: bytes, frames: Labelled) -> Labelled:
    graph = Graph(extractor)
    return [(fault, graph(rows)[0]) for fault, rows in frames]


def _learned(memory: Memory, real: Labelled) -> Memory:
    """Equations 9 to 11."""
    return reduce(lambda so_far, episode: so_far.learn(*episode), real, memory)


def _calibrated(
    fitted: FittedBdmaff, sheet: FaultSheet, before: Memory, real: Labelled
) -> FittedBdmaff:
    """Judge each new fault's last rows by a memory that has learned only its earlier ones."""
    earlier, later = split_in_time(real)
    memory = _learned(before, earlier)
    matcher = BdmaffMatcher(sheet, memory, SINGLE_STEPS, fitted.settings, fitted.files)
    if not (later := [(fault, rows) for fault, rows in later if fault in matcher.faults]):
        return fitted
    temperature = fitted_temperature(matcher, later)
    validation = validated(matcher, later, fitted.diagnosis.memory, fitted.diagnosis.validation)
    settings = SINGLE_STEPS.model_copy(update={"temperature": temperature})
    diagnosis = replace(fitted.diagnosis, settings=settings, validation=validation)
    return replace(fitted, diagnosis=diagnosis)
