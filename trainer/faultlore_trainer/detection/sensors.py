"""Fitting each sensor's own autoencoder, from that sensor's data alone."""

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.autoencoders import windows
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.smoothing import pace_of
from faultlore_edge.core.watched import Watched
from faultlore_schemas.detection import AlarmOptions, SensorCalibration
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import name_key
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.detection.calibration import (
    convolutional_calibration,
    dense_calibration,
    unwatched,
)
from faultlore_trainer.detection.ensemble import BATCH, Ensemble, Syllabus, anchors, train_stacked
from faultlore_trainer.detection.ensemble_graphs import sensor_model, torch_nll
from faultlore_trainer.detection.limits import Limits
from faultlore_trainer.detection.record import MEMBERS, MIN_STEPS, Record, folds, without_glitches
from faultlore_trainer.detection.scaling import Scaling, fit_scaling
from faultlore_trainer.graphs import check_parity
from faultlore_trainer.progress import log, progress

EXAMPLES = 40 * BATCH
"""Drawn for each sensor, so that training takes no longer on a long record."""
STACK_INPUTS = 1024
"""Sensors are trained together up to this many inputs in all, which bounds the memory."""
PARITY_STEPS = 8
LIMITS_PER_SENSOR = 4
"""Shape, level, and the offset and energy of its relation. All share the tolerated rate."""
CONVOLUTIONAL_HELD_OUT = 0.2
NEPERS_PER_DB = np.log(10) / 10


class FittedSensor(NamedTuple):
    calibration: SensorCalibration
    model: bytes


def name_digest(name: str) -> str:
    return hashlib.sha256(name_key(name).encode(errors="surrogatepass")).hexdigest()


def sensor_file(name: str) -> str:
    """Readable where the name allows, and distinct on any file system whatever the name.

    >>> sensor_file("../Pump 3/Flow (m³/h)")
    'sensors/Pump_3_Flow_m_h-80aec1eab21151bf.onnx'
    """
    readable = "_".join(re.findall("[A-Za-z0-9]+", name))[:48] or "sensor"
    return f"sensors/{readable}-{name_digest(name)[:16]}.onnx"


class SensorTrainer:
    def __init__(
        self, layout: Layout, record: Record, window: int, train: TrainOptions, alarm: AlarmOptions
    ) -> None:
        self._layout, self._watched = layout, Watched(layout)
        self._record, self._window, self._train = record, window, train
        rate = alarm.false_alarm_rate / (LIMITS_PER_SENSOR * len(layout))
        self.limits = Limits(rate, pace_of(layout).evidence)
        logarithmic = np.array([sensor.transform == "bands" for sensor in layout.sensors])
        self.tolerances: Floats = logarithmic * alarm.waveform_tolerance_db * NEPERS_PER_DB

    def fit(self, sensors: Collection[int]) -> dict[int, FittedSensor]:
        fitted: dict[int, FittedSensor] = {}
        if stacks := list(self._stacks(sensors)):
            for stack in progress(stacks, "training an autoencoder for each sensor"):
                fitted |= self._dense(stack)
        if alone := [sensor for sensor in sensors if sensor not in fitted]:
            for sensor in progress(alone, "training convolutional autoencoders"):
                fitted[sensor] = self._convolutional(sensor)
        return fitted

    def syllabus(self, sensor: int) -> Syllabus:
        """Its random numbers follow the sensor's name, so no other sensor has a say in them."""
        record, described = self._inputs(sensor), self._layout.sensors[sensor]
        if len(record.values) < MIN_STEPS:
            record = Record(np.zeros((MIN_STEPS, record.values.shape[1])), np.zeros(MIN_STEPS, int))
        inputs = record.values
        rng = np.random.default_rng([self._train.seed, int(name_digest(described.name), 16)])
        drawn = np.resize(rng.permutation(len(inputs)), EXAMPLES)
        scaling = fit_scaling(record, described, self._window)
        shapes = scaling.scaled(inputs[drawn])[:, :-1]
        held_out = folds(len(inputs))[drawn] == np.arange(MEMBERS)[:, None]
        return Syllabus(scaling, shapes, held_out, anchors(shapes.shape[1], rng))

    def _stacks(self, sensors: Collection[int]) -> Iterator[list[int]]:
        for group in self._watched.dense_groups():
            span = self._watched.spans[group[0]]
            size = max(1, STACK_INPUTS // (self._window * (span.stop - span.start)))
            chosen = [sensor for sensor in group if sensor in sensors]
            yield from (chosen[start : start + size] for start in range(0, len(chosen), size))

    def _inputs(self, sensor: int) -> Record:
        """What the sensor's model would be given along the record: (usable steps, inputs)."""
        frames = self._record.values[:, self._watched.spans[sensor]]
        if self._window > 1:
            frames = windows(without_glitches(frames[:, 0])[None], self._window)[0]
        inputs = Record(frames, self._record.stretch[self._window - 1 :])
        return inputs.only(~np.isnan(frames.sum(axis=1)))

    def _dense(self, stack: list[int]) -> dict[int, FittedSensor]:
        syllabuses = [self.syllabus(sensor) for sensor in stack]
        weights = train_stacked(syllabuses, self._train.device)
        return {
            sensor: self._checked(sensor, syllabus.scaling, trained)
            for sensor, syllabus, *trained in zip(stack, syllabuses, *weights, strict=True)
        }

    def _checked(self, sensor: int, scaling: Scaling, weights: list[Floats]) -> FittedSensor:
        ensemble = Ensemble(scaling.motion, scaling.centre, scaling.gain, *weights)
        name, inputs = self._layout.names[sensor], self._inputs(sensor).values
        file, model = sensor_file(name), sensor_model(ensemble)
        if len(inputs) < MIN_STEPS:
            log.warning("%s has too few healthy values in a row to be watched by itself", name)
            return FittedSensor(unwatched(file), model)
        probe = inputs[:PARITY_STEPS]
        expected = torch_nll(ensemble, probe)
        graph = check_parity(f"the autoencoder of {name}", model, [probe], [expected])
        tolerance = self.tolerances[sensor]
        calibration = dense_calibration(file, graph, inputs, scaling, self.limits, tolerance)
        return FittedSensor(calibration, model)

    def _convolutional(self, sensor: int) -> FittedSensor:
        from faultlore_trainer.coalitional.fit import fit_convolutional

        name, spectra, train = self._layout.names[sensor], self._inputs(sensor).values, self._train
        if len(spectra) < MIN_STEPS:
            raise FaultloreError(
                f"{name}: {len(spectra)} healthy cycles, but {MIN_STEPS} are needed"
            )
        earlier, later = np.split(spectra, [-max(2, round(CONVOLUTIONAL_HELD_OUT * len(spectra)))])
        options = train.autoencoder.convolutional
        model = fit_convolutional(earlier, options, train.seed, train.device)
        calibration = convolutional_calibration(sensor_file(name), Graph(model), later, self.limits)
        return FittedSensor(calibration, model)
