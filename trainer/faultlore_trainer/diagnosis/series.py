"""The extractor for time series: which sensors depart from health, and in what way."""

import numpy as np

from faultlore_trainer.diagnosis.baseline import FLOOR, Baseline
from faultlore_trainer.diagnosis.extractor import (
    MAX_COMPARED,
    Extractor,
    bounded,
    filled,
    finished,
    folded,
    length,
    part,
    symptom_responses,
    symptoms,
)
from faultlore_trainer.graphs import GraphBuilder
from faultlore_trainer.training_set import TrainingSet

SHORTEST, USUAL, LONGEST = 8, 32, 96
SHARPNESS = 1.25
"""The power that lets the sensors where a fault starts stand out from those it spreads to."""
HEALTHY_LENGTH = 0.2
"""Patterns shorter than this are mostly noise, and are not stretched to unit length."""
SHIFT_WEIGHT, SIZE_WEIGHT = 0.35, 0.08


def window_for(data: TrainingSet) -> int:
    """A fifth of a typical episode, so that most of one is diagnosed from a full window."""
    lengths = [len(episode.frames) - episode.onset for episode in data.episodes]
    return int(np.clip(np.median(lengths) // 5, SHORTEST, LONGEST)) if lengths else USUAL


def series_extractor(data: TrainingSet, rng: np.random.Generator) -> Extractor:
    window, sensors = window_for(data), len(data.layout)
    base = Baseline.fit(data, window)
    g = GraphBuilder("extractor")
    frames = g.input("frames", ["steps", sensors])
    z = g.op("Mul", g.op("Sub", frames, base.centre), base.gain)
    missing = g.op("IsNaN", z)
    known = g.op("Cast", g.op("Not", missing), to=11)
    z = filled(g, bounded(g, z, missing), known, base.precision)
    residuals = g.op("MatMul", z, base.precision / np.diag(base.precision))

    # A step counts where the sensor is known in it and in the step before.
    counted = g.op("Mul", part(g, known, 1), part(g, known, 0, -1))
    weights = window_weights(g, counted, window)
    total = g.op("MatMul", weights, counted)
    share = g.op("Reciprocal", g.op("Max", total, 2.0 * window))

    def mean(x: str) -> str:
        return g.op("Mul", g.op("MatMul", weights, x), share)

    def change(x: str, newer: str) -> str:
        return g.op("Mul", g.op("Sub", newer, part(g, x, 0, -1)), counted)

    r = g.op("Mul", part(g, residuals, 1), counted)
    steps, newer = change(residuals, r), part(g, z, 1)
    shift, energy = mean(r), mean(g.op("Mul", r, r))
    variance = g.op("Sub", energy, g.op("Mul", shift, shift))
    powers = g.op("Concat", variance, energy, mean(g.op("Mul", steps, steps)), axis=1)
    usual = np.concatenate([base.variance, base.energy, base.roughness])
    pattern, size = fault_pattern(g, g.op("Div", powers, usual), shift, base)
    pattern = folded(g, pattern, 4 * sensors, MAX_COMPARED - 1, rng)

    # Where a sensor has no say, its noise counts as the usual, not as none.
    floor = np.sqrt(FLOOR)
    excess = mean(g.op("Sub", g.op("Abs", change(z, newer)), g.op("Mul", counted, base.noise)))
    noise = g.op("Add", g.op("Div", excess, base.noise + floor), 1.0)
    responses = symptom_responses(base.levels, rng)
    levels = g.op("Div", g.op("MatMul", weights, newer), g.op("ReduceSum", weights, [1]))
    model = finished(g, pattern, size, symptoms(g, levels, noise, responses))
    return Extractor(model, window, min(4 * sensors + 1, MAX_COMPARED), responses)


def window_weights(g: GraphBuilder, rows: str, window: int) -> str:
    """(windows, rows): weights that rise steadily to a window's newest step, for a short delay."""
    count = g.op("Squeeze", g.op("Shape", rows, end=1))
    positions = g.op("Range", 1, g.op("Add", count, 1), 1)
    firsts = g.op("Unsqueeze", g.op("Range", 0, g.op("Sub", count, window - 2), 1), [1])
    places = g.op("Clip", g.op("Sub", positions, firsts), 0, window)
    return g.op("Gather", np.append(np.arange(window), 0.0), places)


def fault_pattern(g: GraphBuilder, ratios: str, shift: str, base: Baseline) -> tuple[str, str]:
    """The departures from health at unit length, and the log of the length that they had.

    The same fault at another severity then keeps its pattern.
    """
    excess = g.op("Log", g.op("Max", g.op("Add", g.op("Mul", ratios, 0.5), 0.5), 1.0))
    departures = g.op("Pow", g.op("Mul", excess, 0.5), SHARPNESS)
    # asinh, which onnxruntime lacks for doubles.
    x = g.op("Abs", g.op("Div", shift, 2 * np.sqrt(base.energy)))
    asinh = g.op("Log", g.op("Add", x, g.op("Sqrt", g.op("Add", g.op("Mul", x, x), 1.0))))
    signed = g.op("Mul", g.op("Pow", asinh, SHARPNESS), g.op("Sign", shift))
    size = length(g, departures, HEALTHY_LENGTH)
    both = g.op("Concat", departures, g.op("Mul", signed, SHIFT_WEIGHT), axis=1)
    return g.op("Div", both, size), g.op("Mul", g.op("Log", size), SIZE_WEIGHT)
