"""`train`: from a plant file to an export."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.export import Export
from faultlore_edge.keys import own_public_key
from faultlore_schemas.bdmaff import BdmaffSettings
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.intake import IntakeSettings
from faultlore_schemas.manifest import EXTRACTOR_FILE, Manifest
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.plant import Plant
from faultlore_trainer.dataset import training_set
from faultlore_trainer.detection.fit import FittedDetection, fit_detection
from faultlore_trainer.diagnosis.fit import FittedDiagnosis, fit_diagnosis
from faultlore_trainer.exporting import check_destination, write_export
from faultlore_trainer.intake import fit_intake
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import PlantData, load_plant
from faultlore_trainer.sensor_choice import choose_sensors
from faultlore_trainer.training_set import TrainingSet

EXAMPLE_STEPS = 4


@dataclass(frozen=True)
class Prepared:
    """A plant's recordings, ready to be fitted."""

    plant: Plant
    intake: IntakeSettings
    data: TrainingSet
    example: Floats
    """A few raw steps for the export's self-test."""


@dataclass(frozen=True)
class Fitted:
    diagnosis: FittedDiagnosis
    detection: FittedDetection | None = None
    bdmaff: BdmaffSettings | None = None
    recipe_files: dict[str, bytes] = field(default_factory=dict)


def train(
    plant_toml: Path,
    out: Path,
    *,
    base: Path | None = None,
    keyed: bool = True,
) -> Export:
    check_destination(out)
    prepared = prepare(plant_toml)
    return export(prepared, fit(prepared), out, (own_public_key(),) if keyed else ())


def prepare(plant_toml: Path) -> Prepared:
    loaded = load_plant(plant_toml)
    if not (sensors := choose_sensors(loaded)):
        raise FaultloreError(f"{plant_toml}: neither `healthy` nor `labels` gives any sensor data")
    prepared = gridded(loaded, Layout(sensors))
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


def gridded(loaded: PlantData, layout: Layout, base: IntakeSettings | None = None) -> Prepared:
    sources = [replace(s, recording=s.recording.arranged(layout)) for s in loaded.sources]
    recordings = [source.recording for source in sources]
    healthy = [[slice(x.start, x.stop) for x in s.stretches if x.fault == HEALTHY] for s in sources]
    intake = fit_intake(layout, recordings, healthy, loaded.plant.intake, base)
    example = np.nan_to_num(recordings[0].values[:EXAMPLE_STEPS])
    return Prepared(
        loaded.plant, intake, training_set(layout, intake, sources, loaded.sheet), example
    )


def fit(prepared: Prepared) -> Fitted:
    plant, data = prepared.plant, prepared.data
    detection = fit_detection(data, plant.train, plant.alarm) if data.healthy else None
    if plant.train.recipe == "bdmaff":
        from faultlore_trainer.bdmaff.fit import fit_bdmaff

        paper = fit_bdmaff(data, plant.train, None)
        return Fitted(paper.diagnosis, detection, paper.settings, paper.files)
    return Fitted(fit_diagnosis(data, plant.train.seed), detection)


def export(prepared: Prepared, fitted: Fitted, out: Path, keys: Collection[str] = ()) -> Export:
    diagnosis, detection = fitted.diagnosis, fitted.detection
    manifest = Manifest(
        name=prepared.plant.name,
        sensors=prepared.data.layout.sensors,
        extractor_sensors=len(prepared.data.layout),
        reading=prepared.plant.files,
        intake=prepared.intake,
        detection=detection.settings if detection else None,
        diagnosis=diagnosis.settings,
        bdmaff=fitted.bdmaff,
        sheet=prepared.data.sheet,
        validation=diagnosis.validation,
        keys=tuple(keys),
    )
    files = {EXTRACTOR_FILE: diagnosis.extractor, **fitted.recipe_files}
    files |= detection.files if detection else {}
    return write_export(out, manifest, files, diagnosis.memory, prepared.example)
