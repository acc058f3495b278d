"""From a plant file to what the fitting code learns from."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.learning.pulled import Pulled
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.intake import IntakeSettings
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.plant import Plant
from faultlore_trainer.dataset import training_set
from faultlore_trainer.intake import fit_intake
from faultlore_trainer.lessons import confirmed, pulled_folders, with_lessons
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import PlantData, Source, Stretch, load_plant
from faultlore_trainer.sensor_choice import choose_sensors
from faultlore_trainer.training_set import Episode, TrainingSet

EXAMPLE_STEPS = 4
FINGERPRINT_VALUES = 2**16


@dataclass(frozen=True)
class Prepared:
    """A plant's recordings and lessons, ready to be fitted."""

    plant: Plant
    intake: IntakeSettings
    data: TrainingSet
    example: Floats
    """A few raw steps for the export's self-test."""
    false_alarms: Sequence[Episode] = ()
    """Stretches that were confirmed healthy on a gateway."""
    lessons: tuple[str, ...] = ()
    stretches: Mapping[str, str] = field(default_factory=dict)


def prepare(plant_toml: Path) -> Prepared:
    return prepare_loaded(plant_toml, load_plant(plant_toml))


def prepare_loaded(plant_toml: Path, loaded: PlantData) -> Prepared:
    if not loaded.sources:
        raise FaultloreError(
            f"{plant_toml}: names no recordings; list some under `healthy` or `labels`, "
            "or build on an export with --from"
        )
    if not (sensors := choose_sensors(loaded)):
        raise FaultloreError(f"{plant_toml}: neither `healthy` nor `labels` gives any sensor data")
    layout, pulled = Layout(sensors), pulled_folders(plant_toml, loaded.plant.lessons)
    prepared = gridded(arranged(with_lessons(loaded, pulled), layout), layout, pulled)
    data = prepared.data
    if not data.healthy and not data.episodes:
        raise FaultloreError(f"{plant_toml}: in every labelled row the machine is off or silent")
    log.info(
        "%d sensors, %d healthy steps, %d episodes of %d faults",
        len(sensors),
        sum(map(len, data.healthy)),
        len(data.episodes),
        len({episode.fault for episode in data.episodes}),
    )
    return prepared


def arranged(loaded: PlantData, layout: Layout) -> PlantData:
    sources = [replace(s, recording=s.recording.arranged(layout)) for s in loaded.sources]
    return replace(loaded, sources=sources)


def fingerprint(source: Source, stretch: Stretch, width: int) -> str:
    """Of the first `width` raw columns, so that a sensor added later does not change it."""
    values = source.recording.values[stretch.start : stretch.stop, :width]
    sample = np.nan_to_num(values[:: 1 + values.size // FINGERPRINT_VALUES])
    return hashlib.sha256(b"%d" % len(values) + sample.tobytes()).hexdigest()[:16]


def gridded(
    loaded: PlantData,
    layout: Layout,
    pulled: Sequence[Pulled],
    base: IntakeSettings | None = None,
    refit: Collection[int] = (),
) -> Prepared:
    """`loaded` is arranged for `layout`. Of a `base`, only the sensors in `refit` change."""
    sources = loaded.sources
    recordings = [source.recording for source in sources]
    healthy = [[slice(x.start, x.stop) for x in s.stretches if x.fault == HEALTHY] for s in sources]
    intake = fit_intake(layout, recordings, healthy, loaded.plant.intake, base, refit)
    data = training_set(layout, intake, sources, loaded.sheet)
    taught = confirmed(pulled, loaded.sheet, layout, intake.step_seconds)
    faults = [episode for episode in taught.episodes if episode.fault != HEALTHY]
    rows = recordings[0].values[:EXAMPLE_STEPS] if recordings else np.zeros((1, layout.raw_width))
    return Prepared(
        loaded.plant,
        intake,
        replace(data, episodes=data.episodes + faults),
        np.nan_to_num(rows),
        [episode for episode in taught.episodes if episode.fault == HEALTHY],
        taught.lessons,
        {fingerprint(s, x, layout.raw_width): x.fault for s in sources for x in s.stretches},
    )
