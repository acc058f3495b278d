"""The extractor for time series: which sensors depart from health, and in what way."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_trainer.diagnosis.baseline import FLOOR, Baseline, residual_weights, spread_pieces
from faultlore_trainer.diagnosis.extractor import (
    LARGEST,
    MAX_COMPARED,
    Extractor,
    as_number,
    bounded,
    filled,
    finished,
    folded,
    length,
    noise_ratios,
    part,
    ridged_inverse,
    run_features,
    symptom_responses,
    symptoms,
)
from faultlore_trainer.graphs import GraphBuilder
from faultlore_trainer.training_set import TrainingSet

SHORTEST, USUAL, LONGEST = 8, 32, 96
STATISTICS = 4
SUMMARIES = STATISTICS + 1
SHARPNESS = 1.25
"""The power that lets the sensors where a fault starts stand out from those it spreads to."""
HEALTHY_LENGTH = 0.2
"""Patterns shorter than this are mostly noise, and are not stretched to unit length."""
SHIFT_WEIGHT, SIZE_WEIGHT, MANNER_WEIGHT = 0.35, 0.08, 0.7
PATTERN_RIDGE = 0.5


def window_for(data: TrainingSet) -> int:
    """A fifth of a typical episode, so that most of one is diagnosed from a full window."""
    lengths = [len(episode.frames) - episode.onset for episode in data.episodes]
    return int(np.clip(np.median(lengths) // 5, SHORTEST, LONGEST)) if lengths else USUAL


def series_extractor(data: TrainingSet, rng: np.random.Generator) -> Extractor:
    window, width = window_for(data), STATISTICS * len(data.layout)
    base = Baseline.fit(data, window)
    responses = symptom_responses(base.levels, rng, base.unshown)
    model = series_graph(base, window, responses, None, rng)
    if data.episodes and width < MAX_COMPARED:
        # Faults move sensors together, so the rest of a pattern suggests a dead sensor's part.
        graph, pieces = Graph(model), spread_pieces([e.frames[e.onset :] for e in data.episodes])
        patterns = np.vstack([run_features(graph, window, x)[:, :width] for x in pieces])
        moments = patterns.T @ patterns / len(patterns)
        moments /= np.diag(moments).mean() + 1e-12
        precision = ridged_inverse(moments, PATTERN_RIDGE)
        model = series_graph(base, window, responses, precision, rng)
    return Extractor(model, window, min(width + SUMMARIES, MAX_COMPARED), responses)


def series_graph(
    base: Baseline,
    window: int,
    responses: Floats,
    pattern_precision: Floats | None,
    rng: np.random.Generator,
) -> bytes:
    g = GraphBuilder("extractor")
    frames = g.input("frames", ["steps", len(base.centre)])
    z = g.op("Mul", g.op("Sub", frames, base.centre), base.gain)
    weights = window_weights(g, z, window)
    to_residuals = g.constant(residual_weights(base.precision))

    # Minding gaps takes a third of the work, and most windows have none.
    whole, gappy = GraphBuilder("whole", scope="whole_"), GraphBuilder("gappy", scope="gappy_")
    clipped = whole.op("Clip", z, -LARGEST, LARGEST)
    complete = statistics(whole, Windows(whole, weights), clipped, to_residuals, base)
    missing = gappy.op("IsNaN", z)
    known = as_number(gappy, gappy.op("Not", missing))
    mended = filled(gappy, bounded(gappy, z, missing), known, base.precision, steps=1)
    windows = GappyWindows(gappy, weights, known, window, pattern_precision)
    found = g.op(
        "If",
        g.op("IsNaN", g.op("ReduceSum", z, keepdims=0)),
        then_branch=gappy.branch(statistics(gappy, windows, mended, to_residuals, base)),
        else_branch=whole.branch(complete),
    )
    return summarised(g, found, responses, rng)


def summarised(g: GraphBuilder, found: str, responses: Floats, rng: np.random.Generator) -> bytes:
    sensors = responses.shape[1]
    pattern = part(g, found, 0, STATISTICS * sensors, axis=1)
    # At unit length, the same fault at another severity keeps its pattern.
    size = length(g, part(g, pattern, 0, -sensors, axis=1), HEALTHY_LENGTH)
    pattern = g.op("Div", pattern, size)
    # Whether a fault steps, wanders or chatters carries over to faults in other sensors.
    by_statistic = g.op("Reshape", pattern, [-1, STATISTICS, sensors])
    manner = g.op("Mul", g.op("ReduceL2", by_statistic, [2], keepdims=0), MANNER_WEIGHT)
    pattern = folded(g, pattern, STATISTICS * sensors, MAX_COMPARED - SUMMARIES, rng)
    log_size = g.op("Mul", g.op("Log", size), SIZE_WEIGHT)
    shown = symptoms(g, part(g, found, STATISTICS * sensors, axis=1), responses)
    return finished(g, pattern, manner, log_size, shown)


def window_weights(g: GraphBuilder, z: str, window: int) -> str:
    """(windows, steps - 1). Weights rise steadily to the newest step, so a change shows soon."""
    count = g.op("Squeeze", g.op("Shape", z, end=1))
    firsts = g.op("Range", 0, g.op("Sub", count, window - 1), 1)
    places = g.op("Sub", g.op("Range", 1, count, 1), g.op("Unsqueeze", firsts, [1]))
    ramp = np.append(np.arange(window), 0.0)
    return g.op("Gather", ramp / ramp.sum(), g.op("Clip", places, 0, window))


class Windows:
    """Means over each window of every step but the first, which only precedes the second."""

    def __init__(self, g: GraphBuilder, weights: str) -> None:
        self._g, self._weights = g, weights

    def mean_of_all(self, x: str) -> str:
        return self._g.op("MatMul", self._weights, x)

    def mean(self, x: str) -> str:
        return self.mean_of_all(x)

    def completed(self, pattern: str) -> str:
        return pattern


class GappyWindows(Windows):
    """A step counts only where the sensor is known in both it and the one before."""

    def __init__(
        self, g: GraphBuilder, weights: str, known: str, window: int, precision: Floats | None
    ) -> None:
        super().__init__(g, weights)
        self._precision = precision
        self._counted = g.op("Mul", part(g, known, 1), part(g, known, 0, -1))
        self._shares = self.mean_of_all(self._counted)
        # A sensor with only a step or two has too little to say.
        self._divisors = g.op("Max", self._shares, 4 / window)

    def mean(self, x: str) -> str:
        total = self.mean_of_all(self._g.op("Mul", x, self._counted))
        return self._g.op("Div", total, self._divisors)

    def completed(self, pattern: str) -> str:
        """Filled in for each sensor that has under a quarter as much data as the fullest."""
        if self._precision is None:
            return pattern
        g = self._g
        least = g.op("Mul", g.op("ReduceMax", self._shares, [1]), 0.25)
        heard = as_number(g, g.op("GreaterOrEqual", self._shares, least))
        return filled(g, pattern, g.op("Tile", heard, [1, STATISTICS]), self._precision, steps=5)


def statistics(g: GraphBuilder, windows: Windows, z: str, to_residuals: str, base: Baseline) -> str:
    """For each window: the departures, each sensor's level, and its excess noise."""
    pattern = windows.completed(departures(g, windows, g.op("MatMul", z, to_residuals), base))
    newer = part(g, z, 1)
    excess = g.op("Sub", g.op("Abs", g.op("Sub", newer, part(g, z, 0, -1))), base.noise)
    noise = g.op("Div", windows.mean(excess), base.noise + np.sqrt(FLOOR))
    return g.op("Concat", pattern, windows.mean_of_all(newer), noise_ratios(g, noise), axis=1)


def departures(g: GraphBuilder, windows: Windows, residuals: str, base: Baseline) -> str:
    """How far the variance, energy, roughness and mean of each residual exceed health's.

    A residual is a sensor less what the others predict of it, so a change of load leaves it be.
    """
    newer = part(g, residuals, 1)
    changes = g.op("Sub", newer, part(g, residuals, 0, -1))
    shift, energy = windows.mean(newer), windows.mean(g.op("Mul", newer, newer))
    variance = g.op("Sub", energy, g.op("Mul", shift, shift))
    powers = g.op("Concat", variance, energy, windows.mean(g.op("Mul", changes, changes)), axis=1)
    usual = np.concatenate([base.variance, base.energy, base.roughness])
    ratios = g.op("Max", g.op("Add", g.op("Div", powers, 2 * usual), 0.5), 1.0)
    excess = g.op("Pow", g.op("Mul", g.op("Log", ratios), 0.5), SHARPNESS)
    # asinh, which onnxruntime lacks for doubles.
    x = g.op("Abs", g.op("Div", shift, 2 * np.sqrt(base.energy)))
    asinh = g.op("Log", g.op("Add", x, g.op("Sqrt", g.op("Add", g.op("Mul", x, x), 1.0))))
    signed = g.op("Mul", g.op("Pow", asinh, SHARPNESS), g.op("Sign", shift))
    return g.op("Concat", excess, g.op("Mul", signed, SHIFT_WEIGHT), axis=1)
