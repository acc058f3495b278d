"""Training 52 sensors' ensembles stacked, against loops that fit the same models. CPU seconds."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.functional import hardtanh

from benchmarks.common import print_table, quick_requested
from benchmarks.detection_common import tep_run
from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_schemas.detection import AlarmOptions
from faultlore_schemas.plant import TrainOptions
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.detection.ensemble import (
    ANCHOR_WEIGHT,
    BATCH,
    ITERATIONS,
    LEARNING_RATE,
    Syllabus,
    train_stacked,
)
from faultlore_trainer.detection.record import MAX_WINDOW, MEMBERS, Record
from faultlore_trainer.detection.sensors import SensorTrainer
from faultlore_trainer.layers import array, repeatable, tensor


def train_member(syllabus: Syllabus, member: int) -> list[Floats]:
    """One autoencoder by itself, as it is usually written."""
    priors = [tensor(anchor[member]) for anchor in syllabus.anchors]
    encoder, bias, decoder = weights = [prior.clone().requires_grad_() for prior in priors]
    heeded = 1 - tensor(syllabus.held_out[member])
    examples, heeded = tensor(syllabus.examples).T, heeded / heeded.mean()
    batches = list(zip(examples.split(BATCH, 1), heeded.split(BATCH), strict=True))
    optimiser = torch.optim.Adam(weights, fused=True)
    with repeatable():
        for iteration in range(ITERATIONS):
            batch, heed = batches[iteration % len(batches)]
            errors = decoder @ hardtanh(encoder @ batch + bias) - batch
            pull = sum((w - prior).square().sum() for w, prior in zip(weights, priors, strict=True))
            loss = ((errors.square().sum(0) * heed).mean() + ANCHOR_WEIGHT * pull) / 2
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / ITERATIONS)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return [array(w) for w in weights]


def syllabuses(sensors: int) -> list[Syllabus]:
    values = tep_run("d00", "train")[:, :sensors]
    layout = Layout([Sensor(name=f"s{number}") for number in range(sensors)])
    record = Record(values, np.zeros(len(values), int))
    trainer = SensorTrainer(layout, record, MAX_WINDOW, TrainOptions(), AlarmOptions())
    return [trainer.syllabus(sensor) for sensor in range(sensors)]


WAYS: dict[str, Callable[[Sequence[Syllabus]], object]] = {
    "stacked": lambda every: train_stacked(every, "cpu"),
    "a loop over the ensembles": lambda every: [train_stacked([one], "cpu") for one in every],
    "a loop over the models": lambda every: [
        train_member(one, member) for one in every for member in range(MEMBERS)
    ],
}


def main() -> None:
    every, seconds = syllabuses(4 if quick_requested(__doc__) else 52), {}
    for name, way in WAYS.items():
        way(every[:1])  # torch imports parts of itself on first use
        start = time.process_time()
        way(every)
        seconds[name] = time.process_time() - start
    rows = ([name, taken, taken / seconds["stacked"]] for name, taken in seconds.items())
    print_table([f"{len(every)} ensembles", "CPU seconds", "times as long"], rows)


if __name__ == "__main__":
    main()
