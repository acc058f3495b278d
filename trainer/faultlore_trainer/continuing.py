"""`train --from`: the next export from the one before, without its recordings.

The extractor stays frozen, so new episodes and attributes enter the memory exactly as they would
have at first. Only the autoencoders of added and replaced sensors are trained.
"""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faultlore_edge.core.layout import Layout
from faultlore_edge.export import Export, read_arrays, read_files
from faultlore_edge.keys import own_public_key
from faultlore_edge.learning.pulled import Pulled
from faultlore_schemas.bdmaff import RECIPE_FILES
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.manifest import EXTRACTOR_FILE, MEMORY_FILE, SELF_TEST_FILE
from faultlore_schemas.names import HEALTHY, name_key
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.detection.fit import FittedDetection, fit_detection, refit_sensors
from faultlore_trainer.diagnosis.fit import FittedDiagnosis
from faultlore_trainer.exporting import check_destination
from faultlore_trainer.lessons import current_name, pulled_folders, with_lessons
from faultlore_trainer.preparing import Prepared, arranged, fingerprint, gridded
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import PlantData, Source, Stretch, load_plant
from faultlore_trainer.sensor_choice import choose_sensors
from faultlore_trainer.training import Fitted, export, learned, on_device, train, usable


def train_from(
    earlier: Path | None,
    plant_toml: Path,
    out: Path,
    *,
    replaced: Collection[str] = (),
    device: str | None = None,
    keys: Collection[str] | None = None,
) -> Export:
    """A full training when there is no earlier export."""
    if earlier is None:
        if replaced:
            raise FaultloreError("--replace needs --from EXPORT")
        return train(plant_toml, out, device=device, keys=keys)
    check_destination(out)
    keys = (own_public_key(),) if keys is None else keys
    base = Export.open(earlier)
    files = read_files(base.folder, base.manifest)
    loaded = load_plant(plant_toml, base.manifest.sheet)
    check_recipe(plant_toml, loaded, base)
    fresh = pulled_folders(plant_toml, loaded.plant.lessons, base.manifest.lessons)
    # The plant's own sheet and labels may be older than lessons that the base has learned.
    own_names = loaded.plant.faults or loaded.plant.labels
    loaded = with_lessons(
        loaded, pulled_folders(plant_toml, loaded.plant.lessons) if own_names else fresh
    )
    base = renamed(base, fresh, loaded.sheet)
    layout = widened(base.layout, loaded)
    refit = positions(base, replaced) + list(range(len(base.layout), len(layout)))
    loaded = without_learned(arranged(loaded, layout), base, keep_healthy=not replaced)
    check_healthy(plant_toml, loaded, layout, refit)
    prepared = on_device(gridded(loaded, layout, fresh, base.manifest.intake, refit), device)
    prepared = inheriting(prepared, loaded, base, files)
    log.info("%d new episodes, %d sensors to train", len(prepared.data.episodes), len(refit))
    detection = next_detection(prepared, base, files, refit)
    fitted = replace(next_diagnosis(prepared, base, files), detection=detection)
    return export(
        prepared, replace(fitted, extractor_sensors=len(base.extractor_layout)), out, keys
    )


def check_recipe(plant_toml: Path, loaded: PlantData, base: Export) -> None:
    options, recipe = loaded.plant.train, "bdmaff" if base.manifest.bdmaff else "default"
    if "recipe" in options.model_fields_set and options.recipe != recipe:
        raise FaultloreError(
            f"{plant_toml}: train.recipe is {options.recipe!r}, but {base.folder} follows "
            f"{recipe!r}; changing the recipe takes a full training"
        )


def renamed(base: Export, pulled: Sequence[Pulled], sheet: FaultSheet) -> Export:
    """`base` with the names that its faults have in `sheet`."""
    memory, earlier = base.knowledge.memory, base.knowledge.sheet
    names = {row.name: current_name(row.name, pulled, sheet) for row in earlier.faults}
    rows = tuple(row.model_copy(update={"name": names[row.name]}) for row in earlier.faults)
    base = copy.copy(base)
    base.knowledge = replace(
        base.knowledge,
        sheet=earlier.model_copy(update={"faults": rows}),
        memory=replace(memory, names=tuple(names.get(name, name) for name in memory.names)),
    )
    return base


def widened(layout: Layout, loaded: PlantData) -> Layout:
    """New sensors go last, where the frozen extractor does not look."""
    if not any(part.fault == HEALTHY for source in loaded.sources for part in source.stretches):
        return layout
    added = [sensor for sensor in choose_sensors(loaded) if layout.position(sensor.name) is None]
    if added:
        log.info("adding %s", ", ".join(sensor.name for sensor in added))
    return Layout([*layout.sensors, *added])


def positions(base: Export, names: Collection[str]) -> list[int]:
    found = {name: base.layout.position(name) for name in names}
    if strange := [name for name, position in found.items() if position is None]:
        raise FaultloreError(f"--replace: {base.folder} has no sensor {strange[0]!r}")
    return sorted({position for position in found.values() if position is not None})


def without_learned(loaded: PlantData, base: Export, *, keep_healthy: bool) -> PlantData:
    """A plant file may still list what the base has learned. It must not count twice."""

    def is_new(source: Source, stretch: Stretch) -> bool:
        label = base.manifest.stretches.get(
            fingerprint(source, stretch, base.extractor_layout.raw_width)
        )
        if label is None:
            return True
        relabelled = name_key(label) != name_key(stretch.fault)
        if relabelled and label in base.knowledge.memory.names:
            raise FaultloreError(
                f"{source.recording.path}: {base.folder} learned rows {stretch.start} to "
                f"{stretch.stop - 1} as {label!r}; calling them {stretch.fault!r} takes a "
                "full training"
            )
        return keep_healthy and stretch.fault == HEALTHY

    sources = [
        replace(s, stretches=[x for x in s.stretches if is_new(s, x)]) for s in loaded.sources
    ]
    return replace(loaded, sources=[source for source in sources if source.stretches])


def check_healthy(
    plant_toml: Path, loaded: PlantData, layout: Layout, refit: Collection[int]
) -> None:
    for sensor in refit:
        if not any(
            np.isfinite(source.recording.samples(sensor)[part.start : part.stop]).any()
            for source in loaded.sources
            for part in source.stretches
            if part.fault == HEALTHY
        ):
            raise FaultloreError(
                f"{plant_toml}: healthy: no new recording holds {layout.names[sensor]!r}"
            )


def inheriting(
    prepared: Prepared, loaded: PlantData, base: Export, files: Mapping[str, bytes]
) -> Prepared:
    """`prepared`, with what the next export keeps of the base's record."""
    plant, manifest = prepared.plant, base.manifest
    if "files" not in plant.model_fields_set:
        plant = plant.model_copy(update={"files": manifest.reading})
    known = read_arrays(files[SELF_TEST_FILE], SELF_TEST_FILE)["values"]
    example = np.resize(prepared.example, (len(known), prepared.data.layout.raw_width))
    example[:, : known.shape[1]] = known
    stretches = {
        fingerprint(source, part, base.extractor_layout.raw_width): part.fault
        for source in loaded.sources
        for part in source.stretches
        if part.fault != HEALTHY
    }
    return replace(
        prepared,
        plant=plant,
        example=example,
        lessons=manifest.lessons + prepared.lessons,
        stretches=manifest.stretches | stretches,
    )


def next_detection(
    prepared: Prepared, base: Export, files: Mapping[str, bytes], refit: Collection[int]
) -> FittedDetection | None:
    data, options, alarm = prepared.data, usable(prepared.plant.train), prepared.plant.alarm
    if (settings := base.manifest.detection) is None:
        return fit_detection(data, options, alarm) if data.healthy else None
    others = {EXTRACTOR_FILE, MEMORY_FILE, SELF_TEST_FILE, *RECIPE_FILES}
    kept = FittedDetection(settings, {k: v for k, v in files.items() if k not in others})
    if refit:
        return refit_sensors(data, options, alarm, kept, base.layout, refit)
    if data.healthy or "alarm" in prepared.plant.model_fields_set:
        log.info("the detector stays as it was: `healthy` and [alarm] count in a full training")
    return kept


def next_diagnosis(prepared: Prepared, base: Export, files: Mapping[str, bytes]) -> Fitted:
    manifest, data = base.manifest, prepared.data
    if not manifest.bdmaff:
        memory = learned(base, base.knowledge.memory, data.episodes)
        extractor = files[EXTRACTOR_FILE]
        return Fitted(FittedDiagnosis(extractor, memory, manifest.diagnosis, manifest.validation))

    from faultlore_trainer.bdmaff.fit import fit_bdmaff

    layout = base.extractor_layout
    episodes = [replace(e, frames=e.frames[:, : layout.frame_width]) for e in data.episodes]
    stage = replace(data, layout=layout, healthy=[], episodes=episodes)
    paper = fit_bdmaff(stage, prepared.plant.train, base)
    return Fitted(paper.diagnosis, None, paper.settings, paper.files)
