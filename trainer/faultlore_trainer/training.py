"""`train`: from a plant file to an export."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultlore_edge.core.memory import Memory
from faultlore_edge.core.model import Model
from faultlore_edge.export import Export
from faultlore_edge.keys import own_public_key
from faultlore_schemas.bdmaff import BdmaffSettings
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.manifest import EXTRACTOR_FILE, Manifest
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.detection.fit import FittedDetection, fit_detection
from faultlore_trainer.diagnosis.fit import FittedDiagnosis, fit_diagnosis
from faultlore_trainer.exporting import VALIDATION_PAGE, check_destination, write_export
from faultlore_trainer.preparing import Prepared, prepare
from faultlore_trainer.report.validation import write_validation_page
from faultlore_trainer.training_set import Episode


@dataclass(frozen=True)
class Fitted:
    diagnosis: FittedDiagnosis
    detection: FittedDetection | None = None
    bdmaff: BdmaffSettings | None = None
    recipe_files: dict[str, bytes] = field(default_factory=dict)
    extractor_sensors: int | None = None
    """Set when the extractor was frozen before the last sensors were added."""


Fitter = Callable[[Prepared], Fitted]


def usable(options: TrainOptions) -> TrainOptions:
    """Checked where the fitting runs: a cluster may have a device that this machine lacks."""
    if options.device != "cpu":
        import torch

        number = int(options.device.partition(":")[2] or 0)
        if number >= (count := torch.cuda.device_count()):
            raise FaultloreError(
                f"device {options.device}: torch {torch.__version__} finds {count} CUDA devices"
            )
    return options


def on_device(prepared: Prepared, device: str | None) -> Prepared:
    if device is None:
        return prepared
    options = prepared.plant.train.model_copy(update={"device": device})
    return replace(prepared, plant=prepared.plant.model_copy(update={"train": options}))


def fit(prepared: Prepared) -> Fitted:
    data, options = prepared.data, usable(prepared.plant.train)
    detection = None
    if data.healthy:
        healthy = data.healthy + [alarm.frames[alarm.onset :] for alarm in prepared.false_alarms]
        detection = fit_detection(replace(data, healthy=healthy), options, prepared.plant.alarm)
    if options.recipe == "bdmaff":
        from faultlore_trainer.bdmaff.fit import fit_bdmaff

        paper = fit_bdmaff(data, options, None)
        return Fitted(paper.diagnosis, detection, paper.settings, paper.files)
    return Fitted(fit_diagnosis(data, options.seed), detection)


def train(
    plant_toml: Path,
    out: Path,
    *,
    device: str | None = None,
    keys: Collection[str] | None = None,
    fitter: Fitter = fit,
) -> Export:
    """`keys` are those that a new gateway will obey: by default, the user's own."""
    check_destination(out)
    keys = (own_public_key(),) if keys is None else keys
    prepared = on_device(prepare(plant_toml), device)
    return export(prepared, fitter(prepared), out, keys)


def learned(model: Model, memory: Memory, episodes: Iterable[Episode]) -> Memory:
    """`memory` after the update that a gateway makes for each confirmed episode."""
    for episode in episodes:
        memory = memory.learn(episode.fault, model.run_features(episode.frames, episode.onset))
    return memory


def export(prepared: Prepared, fitted: Fitted, out: Path, keys: Collection[str] = ()) -> Export:
    diagnosis, detection = fitted.diagnosis, fitted.detection
    manifest = Manifest(
        name=prepared.plant.name,
        sensors=prepared.data.layout.sensors,
        extractor_sensors=fitted.extractor_sensors or len(prepared.data.layout),
        reading=prepared.plant.files,
        intake=prepared.intake,
        detection=detection.settings if detection else None,
        diagnosis=diagnosis.settings,
        bdmaff=fitted.bdmaff,
        sheet=prepared.data.sheet,
        validation=diagnosis.validation,
        lessons=prepared.lessons,
        stretches=dict(prepared.stretches),
        keys=tuple(keys),
    )
    files = {EXTRACTOR_FILE: diagnosis.extractor, **fitted.recipe_files}
    files |= detection.files if detection else {}
    memory = diagnosis.memory
    if prepared.false_alarms:
        memory = learned(Model("", manifest, files, memory), memory, prepared.false_alarms)
    written = write_export(out, manifest, files, memory, prepared.example)
    write_validation_page(written, written.folder / VALIDATION_PAGE)
    return written
