"""Fitting and calibrating each sensor's own autoencoder, from that sensor's data alone."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.smoothing import CYCLES, ROWS
from faultlore_edge.core.watched import Watched
from faultlore_schemas.detection import AlarmOptions, SensorCalibration
from faultlore_schemas.names import name_key
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.detection import limits
from faultlore_trainer.detection.ensemble import BATCH, Ensemble, anchors, train_stacked
from faultlore_trainer.detection.ensemble_graphs import sensor_model, torch_nll
from faultlore_trainer.detection.record import MEMBERS, MIN_STEPS, folds
from faultlore_trainer.detection.scaling import Scaling, fit_scaling, healthy_inputs, in_blocks
from faultlore_trainer.graphs import check_parity
from faultlore_trainer.progress import log, progress

EXAMPLES = 40 * BATCH
STACK_INPUTS = 1024
"""Sensors are trained together up to this many inputs in all, which bounds the memory."""
PARITY_STEPS = 8
CONVOLUTIONAL_SHARE = 0.8
NEPERS_PER_DB = np.log(10) / 10
UNWATCHED = 1e12
"""The healthy NLL of a sensor with too few values to learn from."""


class FittedSensor(NamedTuple):
    calibration: SensorCalibration
    model: bytes


def name_digest(name: str) -> str:
    return hashlib.sha256(name_key(name).encode(errors="surrogatepass")).hexdigest()


def sensor_file(name: str) -> str:
    """Readable where the name allows, and distinct on any file system whatever the name.

    >>> sensor_file("../Pump 3/Flow (m³/h)")
    'sensors/Pump_3_Flow_m_h-2c0ab0e5f1.onnx'
    """
    readable = "_".join(re.findall("[A-Za-z0-9]+", name))[:48] or "sensor"
    return f"sensors/{readable}-{name_digest(name)[:10]}.onnx"


class SensorTrainer:
    def __init__(
        self, layout: Layout, record: Floats, window: int, train: TrainOptions, alarm: AlarmOptions
    ) -> None:
        self._layout, self._record, self._window = layout, record, window
        self._watched = Watched(layout)
        self._train, self._alarm = train, alarm
        self.newest = (CYCLES if layout.cyclic else ROWS).evidence
        self.rate = alarm.false_alarm_rate / (3 * len(layout))
        """Each sensor has three limits, and all share the tolerated rate."""

    def fit(self, sensors: Iterable[int]) -> dict[int, FittedSensor]:
        wanted, fitted = set(sensors), {}
        stacks = list(self._stacks(wanted))
        for stack in progress(stacks, "training an autoencoder for each sensor") if stacks else ():
            fitted |= self._dense(stack)
        if alone := sorted(wanted - set(fitted)):
            for sensor in progress(alone, "training convolutional autoencoders"):
                fitted[sensor] = self._convolutional(sensor)
        return fitted

    def slack(self, sensor: int) -> float:
        """The standard deviation that the waveform tolerance adds to a sensor's level."""
        return self._tolerance(sensor) / limits.normal_quantile(self.rate)

    def _tolerance(self, sensor: int) -> float:
        logarithmic = self._layout.sensors[sensor].transform == "bands"
        return float(logarithmic * self._alarm.waveform_tolerance_db * NEPERS_PER_DB)

    def _stacks(self, wanted: set[int]) -> Iterator[list[int]]:
        for group in self._watched.dense_groups():
            span = self._watched.spans[group[0]]
            size = max(1, STACK_INPUTS // (self._window * (span.stop - span.start)))
            chosen = [sensor for sensor in group if sensor in wanted]
            yield from (chosen[start : start + size] for start in range(0, len(chosen), size))

    def _inputs(self, sensor: int) -> Floats:
        return healthy_inputs(self._record[:, self._watched.spans[sensor]], self._window)

    def _dense(self, stack: list[int]) -> dict[int, FittedSensor]:
        scalings, examples, held_out, priors = [], [], [], []
        for sensor in stack:
            inputs = self._inputs(sensor)
            if len(inputs) < MIN_STEPS:
                inputs = np.zeros((MIN_STEPS, inputs.shape[1]))
            name = self._layout.names[sensor]
            rng = np.random.default_rng([self._train.seed, int(name_digest(name), 16)])
            drawn = np.resize(rng.permutation(len(inputs)), EXAMPLES)
            scalings.append(
                scaling := fit_scaling(inputs, self._layout.sensors[sensor], self._window)
            )
            examples.append(scaling.scaled(inputs[drawn]))
            held_out.append(folds(len(inputs))[drawn] == np.arange(MEMBERS)[:, None])
            priors.append(anchors(len(scaling.gain), rng))
        stacked = [np.stack(part) for part in zip(*priors, strict=True)]
        weights = train_stacked(np.stack(examples), np.stack(held_out), stacked, self._train.device)
        return {
            sensor: self._finished(sensor, scaling, trained)
            for sensor, scaling, *trained in zip(stack, scalings, *weights, strict=True)
        }

    def _finished(self, sensor: int, scaling: Scaling, weights: list[Floats]) -> FittedSensor:
        ensemble = Ensemble(scaling.motion, scaling.centre, scaling.gain, *weights)
        model, inputs, name = (
            sensor_model(ensemble),
            self._inputs(sensor),
            self._layout.names[sensor],
        )
        if len(inputs) < MIN_STEPS:
            log.warning("%s has too few healthy values to be watched", name)
            blind = SensorCalibration(
                file=sensor_file(name), nll=UNWATCHED, variance=UNWATCHED, limit=UNWATCHED
            )
            return FittedSensor(blind, model)
        probe = inputs[:PARITY_STEPS]
        check_parity(f"the autoencoder of {name}", model, [probe], [torch_nll(ensemble, probe)])
        graph = Graph(model)
        nll = np.concatenate([graph(block)[0] for block in in_blocks(inputs)])
        held_out = nll[np.arange(len(nll)), folds(len(nll))]
        allowance = scaling.allowance(limits.normal_quantile(self.rate))
        allowance += self._tolerance(sensor) ** 2 * np.sum(scaling.gain**2) / 2
        least = scaling.least
        calibration = self._calibrated(sensor, held_out, nll.var(axis=1), least, allowance)
        return FittedSensor(calibration, model)

    def _convolutional(self, sensor: int) -> FittedSensor:
        from faultlore_trainer.coalitional.fit import fit_convolutional

        spectra, train = self._inputs(sensor), self._train
        learned, later = np.split(
            spectra, [min(int(CONVOLUTIONAL_SHARE * len(spectra)), len(spectra) - 2)]
        )
        model = fit_convolutional(
            learned, train.autoencoder.convolutional, train.seed, train.device
        )
        graph = Graph(model)
        nll = np.concatenate([graph(block)[0] for block in in_blocks(later)])
        calibration = self._calibrated(sensor, nll.mean(axis=1), nll.var(axis=1), 0.0, nll.mean())
        return FittedSensor(calibration, model)

    def _calibrated(
        self, sensor: int, nll: Floats, variance: Floats, least: float, allowance: float
    ) -> SensorCalibration:
        healthy = max(nll.mean(), least, 1e-9)
        limit = limits.energy_limit(nll, self.newest, self.rate) + allowance
        return SensorCalibration(
            file=sensor_file(self._layout.names[sensor]),
            nll=healthy,
            variance=max(variance.mean(), (0.01 * healthy) ** 2),
            limit=max(limit / healthy, 1.5),
        )
