"""The extractor for cycles and waveforms: the main ways in which each sensor's frame varies."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.signals import BANDS
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.diagnosis.extractor import (
    MAX_COMPARED,
    Extractor,
    as_number,
    bounded,
    filled,
    finished,
    folded,
    noise_ratios,
    part,
    ridged_inverse,
    symptom_responses,
    symptoms,
)
from faultlore_trainer.graphs import GraphBuilder
from faultlore_trainer.training_set import TrainingSet

MAX_CYCLES = 1000
SEGMENTS = 128
"""A longer frame is averaged into at most this many parts."""
COMPONENTS = 256
"""Shared evenly between the sensors."""
LINEAR_RANGE = 3.0
FILLING_RIDGE = 0.01


def cycle_extractor(data: TrainingSet, rng: np.random.Generator) -> Extractor:
    layout = data.layout
    faulty = some_cycles([episode.frames[episode.onset :] for episode in data.episodes])
    healthy = some_cycles(data.healthy) or faulty
    every, usual = np.vstack(faulty + healthy if data.healthy else faulty), np.vstack(healthy)
    kept = max(COMPONENTS // len(layout), 1)
    g = GraphBuilder("extractor")
    frames = g.input("frames", ["steps", layout.frame_width])
    scores, levels, ratios, trained_scores, trained_levels = [], [], [], [], []
    for sensor, span in zip(layout.sensors, layout.frame_spans, strict=True):
        examples = whole(usual[:, span])
        centre, axes = examples.mean(axis=0), main_axes(whole(every[:, span]), kept)
        level = level_axis(examples, sensor)
        frame = part(g, frames, span.start, span.stop, axis=1)
        deviation = g.op("Sub", frame, centre)
        scores.append(g.op("MatMul", outline_in_graph(g, deviation, len(centre)), axes))
        levels.append(g.op("MatMul", deviation, level))
        ratios.append(noise_excess(g, frame, examples, sensor, levels[-1]))
        trained_scores.append(outline(every[:, span] - centre) @ axes)
        trained_levels.append((usual[:, span] - centre) @ level)

    def joined(columns: list[str]) -> tuple[str, str]:
        x = g.op("Concat", *columns, axis=1)
        missing = g.op("IsNaN", x)
        return bounded(g, x, missing), missing

    trained = np.nan_to_num(np.hstack(trained_scores))
    width = trained.shape[1]
    precision = ridged_inverse(trained.T @ trained / len(trained), FILLING_RIDGE)
    x, missing = joined(scores)
    x = filled(g, x, as_number(g, g.op("Not", missing)), precision, steps=6)
    compared = folded(g, tamed(g, x), width, MAX_COMPARED, rng)
    responses = symptom_responses(np.nan_to_num(np.hstack(trained_levels)), rng)
    noise = noise_ratios(g, joined(ratios)[0])
    for i, sensor in enumerate(layout.sensors):
        if sensor.transform != "raw":  # a waveform's level is its noise
            responses[1, i] = 0
    shown = symptoms(g, g.op("Concat", joined(levels)[0], noise, axis=1), responses)
    for i, sensor in enumerate(layout.sensors):
        if sensor.transform != "raw":
            responses[1, i] = responses[0, i]
    return Extractor(finished(g, compared, shown), 1, min(width, MAX_COMPARED), responses)


def tamed(g: GraphBuilder, x: str) -> str:
    """`x` within the range that training showed, and growing only as its log beyond.

    Otherwise a sensor that was all noise in training would outvote the rest once it moved.
    """
    beyond = g.op("Log", g.op("Max", g.op("Div", g.op("Abs", x), LINEAR_RANGE), 1.0))
    within = g.op("Clip", x, -LINEAR_RANGE, LINEAR_RANGE)
    return g.op("Add", within, g.op("Mul", g.op("Sign", x), beyond))


def some_cycles(stretches: list[Floats]) -> list[Floats]:
    stride = -(-sum(map(len, stretches)) // MAX_CYCLES)
    return [stretch[::stride] for stretch in stretches]


def whole(frames: Floats) -> Floats:
    """The cycles without a gap; one of zeros if there are none."""
    rows = frames[np.isfinite(frames).all(axis=1)]
    return rows if len(rows) else np.zeros((1, frames.shape[1]))


def segmenting(width: int) -> tuple[int, int]:
    """The samples in a segment, and the zeros that fill the last one."""
    size = -(-width // SEGMENTS)
    return size, -width % size


def outline(deviations: Floats) -> Floats:
    size, zeros = segmenting(deviations.shape[1])
    padded = np.pad(deviations, ((0, 0), (0, zeros)))
    means: Floats = padded.reshape(len(padded), -1, size).mean(axis=2)
    return means


def outline_in_graph(g: GraphBuilder, deviations: str, width: int) -> str:
    size, zeros = segmenting(width)
    if size == 1:
        return deviations
    segments = g.op("Reshape", g.op("Pad", deviations, [0, 0, 0, zeros]), [0, -1, size])
    return g.op("ReduceMean", segments, [2], keepdims=0)


def main_axes(frames: Floats, count: int) -> Floats:
    """(segments, axes) principal axes, scaled to give each sensor the same variance."""
    deviations = outline(frames - frames.mean(axis=0))
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(frames))
    scaled: Floats = axes[:, ::-1][:, :count] / spread(variances.sum(), frames)
    return scaled


def level_axis(frames: Floats, sensor: Sensor) -> Floats:
    """(frame width, 1): a cycle's mean or a waveform's log energy, in standard deviations."""
    axis = np.ones((frames.shape[1], 1))
    if sensor.transform == "bands":
        axis[BANDS:] = 0
    axis /= axis.sum()
    return axis / spread((frames @ axis).var(), frames)


def spread(variance: float, frames: Floats) -> float:
    """A standard deviation that is safe to divide by, even for a constant sensor."""
    return float(max(np.sqrt(max(variance, 0)), 1e-4 * np.abs(frames).mean())) or 1.0


def noise_excess(g: GraphBuilder, frame: str, examples: Floats, sensor: Sensor, level: str) -> str:
    """By what share a cycle changes more from sample to sample than `examples` do."""
    if sensor.transform != "raw" or sensor.length == 1:
        return g.op("Mul", level, 0.0)
    usual = float(np.abs(np.diff(examples)).mean())
    changes = g.op("Sub", part(g, frame, 1, axis=1), part(g, frame, 0, -1, axis=1))
    excess = g.op("Sub", g.op("ReduceMean", g.op("Abs", changes), [1]), usual)
    return g.op("Div", excess, spread(usual**2, examples))
