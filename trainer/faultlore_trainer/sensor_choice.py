"""Which columns of the recordings become an export's sensors, and how each is treated."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import spans
from faultlore_edge.core.signals import SHORTEST_WAVEFORM
from faultlore_schemas.names import HEALTHY, name_key
from faultlore_schemas.sensors import Sensor, Transform
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import PlantData

EXAMPLE_CYCLES = 200


def choose_sensors(data: PlantData) -> list[Sensor]:
    """Sensors with healthy samples or, where nothing is healthy, with labelled ones.

    They are sorted by name, so the order of a file's columns never changes an export.
    """
    stretches = [(source.recording, part) for source in data.sources for part in source.stretches]
    teaching = [pair for pair in stretches if pair[1].fault == HEALTHY] or stretches
    examples: dict[str, list[Floats]] = {}
    names: dict[str, str] = {}
    for recording, stretch in teaching:
        for name, span in zip(recording.sensors, spans(recording.lengths), strict=True):
            key = name_key(name)
            if sum(map(len, examples.get(key, ()))) < EXAMPLE_CYCLES:
                samples = recording.values[stretch.start : stretch.stop, span]
                whole = np.flatnonzero(np.isfinite(samples).all(axis=1))[:EXAMPLE_CYCLES]
                if len(whole):
                    names.setdefault(key, name)
                    examples.setdefault(key, []).append(samples[whole])
    every_name = {name for recording, _ in stretches for name in recording.sensors}
    if unusable := sorted(name for name in every_name if name_key(name) not in names):
        log.warning("left out for want of healthy values: %s", ", ".join(unusable))
    convolutional = data.plant.train.autoencoder.kind == "convolutional"
    return [described(names[key], examples[key], convolutional) for key in sorted(names)]


def described(name: str, examples: list[Floats], convolutional: bool) -> Sensor:
    # A recording of another length is refused, by name, when it is arranged for this sensor.
    length = examples[0].shape[1]
    samples = np.concatenate([part for part in examples if part.shape[1] == length])
    transform = sensor_transform(samples) if length > 1 else "raw"
    if convolutional and transform == "bands":
        transform = "spectrum"
    return Sensor(name=name, length=length, transform=transform)


def sensor_transform(samples: Floats) -> Transform:
    """Whether (cycles, length) samples repeat a shape, or are a waveform with no fixed phase."""
    cycles, length = samples.shape
    shapes = samples - samples.mean(axis=1, keepdims=True)
    energy = np.mean(shapes**2)
    # By chance alone, the mean of n unrelated shapes keeps 1/n of their energy.
    repeated = np.mean(shapes.mean(axis=0) ** 2) > (0.3 + 0.7 / cycles) * energy
    level_matters = samples.mean(axis=1).var() >= 0.25 * energy
    return "raw" if length < SHORTEST_WAVEFORM or repeated or level_matters else "bands"
