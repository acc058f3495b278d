"""From healthy frames to a detector."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from faultlore_edge.core.layout import Layout
from faultlore_edge.core.relations import Relations
from faultlore_edge.core.watched import Watched
from faultlore_schemas.detection import FUSED_FILE, RELATIONS_FILE, AlarmOptions, DetectionSettings
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.detection.record import healthy_record, window_for
from faultlore_trainer.training_set import TrainingSet

OFF_DELAY_ROWS, OFF_DELAY_CYCLES = 10, 2


@dataclass(frozen=True)
class FittedDetection:
    settings: DetectionSettings
    files: dict[str, bytes]


def fit_detection(data: TrainingSet, options: TrainOptions, alarm: AlarmOptions) -> FittedDetection:
    # These import torch and scipy, which commands that only read an export should not wait for.
    from faultlore_trainer.detection.relations import fit_relations
    from faultlore_trainer.detection.sensors import SensorTrainer

    layout, record, window = data.layout, healthy_record(data), window_for(data)
    trainer = SensorTrainer(layout, record, window, options, alarm)
    fitted = trainer.fit(range(len(layout)))
    levels = Watched(layout).levels(record.values)
    relations = fit_relations(
        levels, record.stretch, trainer.tolerances, trainer.limits, cyclic=layout.cyclic
    )
    settings = DetectionSettings(
        window=window,
        sensors=tuple(fitted[sensor].calibration for sensor in range(len(layout))),
        false_alarm_rate=alarm.false_alarm_rate,
        on_delay=alarm.on_delay,
        off_delay=alarm.off_delay or (OFF_DELAY_CYCLES if layout.cyclic else OFF_DELAY_ROWS),
    )
    files = {sensor.calibration.file: sensor.model for sensor in fitted.values()}
    return _assembled(layout, settings, files, relations)


def refit_sensors(
    data: TrainingSet,
    options: TrainOptions,
    alarm: AlarmOptions,
    base: FittedDetection,
    base_layout: Layout,
    sensors: Collection[int],
) -> FittedDetection:
    """Learn these sensors afresh, and any after those of `base_layout`. The others stay.

    A new sensor has its own score at once. It takes no part in the relations until the next full
    training, since the old relations describe the instrument that it replaced.
    """
    from faultlore_trainer.detection.relations import without_sensors
    from faultlore_trainer.detection.sensors import SensorTrainer

    layout, files = data.layout, dict(base.files)
    calibrations = dict(enumerate(base.settings.sensors))
    if renewed := sorted({*sensors, *range(len(base_layout), len(layout))}):
        trainer = SensorTrainer(layout, healthy_record(data), base.settings.window, options, alarm)
        for sensor, (calibration, model) in trainer.fit(renewed).items():
            calibrations[sensor], files[calibration.file] = calibration, model
    ordered = tuple(calibrations[sensor] for sensor in range(len(layout)))
    relations = without_sensors(Relations.from_bytes(files[RELATIONS_FILE]), len(layout), renewed)
    return _assembled(
        layout, base.settings.model_copy(update={"sensors": ordered}), files, relations
    )


def _assembled(
    layout: Layout, settings: DetectionSettings, models: Mapping[str, bytes], relations: Relations
) -> FittedDetection:
    from faultlore_trainer.detection.ensemble_graphs import fused_model, stored_ensemble

    files = {sensor.file: models[sensor.file] for sensor in settings.sensors}
    if groups := Watched(layout).dense_groups():
        names = [[settings.sensors[sensor].file for sensor in group] for group in groups]
        files[FUSED_FILE] = fused_model([[stored_ensemble(files[n]) for n in g] for g in names])
    return FittedDetection(settings, {**files, RELATIONS_FILE: relations.to_bytes()})
