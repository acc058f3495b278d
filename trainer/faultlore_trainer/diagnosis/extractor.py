"""What the extractors for time series and for cycles have in common.

Features are the columns that faults are compared by, then the symptoms, then a constant.
"""

from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.model import BLOCK
from faultlore_edge.core.signs import SYMPTOM_NOISE
from faultlore_edge.core.windows import along_run
from faultlore_trainer.graphs import GraphBuilder, onnx_type

MAX_COMPARED, MAX_SYMPTOMS = 383, 128
"""With the constant, at most 512 features: P takes 2 MB however many sensors there are."""
LARGEST = 1e6
"""Standard deviations. Squares of anything wilder would overflow or drown the rest."""
SYMPTOM_RIDGE = 0.003
NOISE_SPREAD = 0.3
"""How much the ratio of a window's noise to the usual wanders in health."""
END = 2**62


class Extractor(NamedTuple):
    model: bytes
    window: int
    compared: int
    responses: Floats
    """See Memory.responses."""


def run_features(graph: Graph, window: int, frames: Floats) -> Floats:
    """One row of features for each frame of an unbroken run."""
    return along_run(lambda sequence: graph(sequence)[0], window, frames, BLOCK)


def part(g: GraphBuilder, x: str, start: int, stop: int = END, axis: int = 0) -> str:
    return g.op("Slice", x, [start], [stop], [axis])


def as_number(g: GraphBuilder, flags: str) -> str:
    return g.op("Cast", flags, to=onnx_type(float))


def bounded(g: GraphBuilder, x: str, missing: str) -> str:
    return g.op("Clip", g.op("Where", missing, 0.0, x), -LARGEST, LARGEST)


def filled(g: GraphBuilder, z: str, known: str, precision: Floats, steps: int) -> str:
    """`z` with each cell where `known` is 0 set to what the rest of its row suggests.

    A few steps of conjugate gradients: exact for one gap in a row, close for several, and
    skipped for none.
    """
    arm, idle = GraphBuilder("fill", scope=f"{z}_fill_"), GraphBuilder("keep", scope=f"{z}_keep_")
    matrix, gaps = arm.constant(precision), arm.op("Sub", 1.0, known)

    def dot(a: str, b: str) -> str:
        return arm.op("Add", arm.op("ReduceSum", arm.op("Mul", a, b), [1]), 1e-30)

    def times_precision(x: str) -> str:
        return arm.op("Mul", arm.op("MatMul", x, matrix), gaps)

    x, slope, direction, energy = z, times_precision(z), "", ""
    for step in range(steps):
        scaled = arm.op("Div", slope, np.diag(precision))
        earlier, energy = energy, dot(slope, scaled)
        if step:
            scaled = arm.op("Add", scaled, arm.op("Mul", direction, arm.op("Div", energy, earlier)))
        direction, change = scaled, times_precision(scaled)
        length = arm.op("Div", energy, dot(direction, change))
        x = arm.op("Sub", x, arm.op("Mul", direction, length))
        if step + 1 < steps:
            slope = arm.op("Sub", slope, arm.op("Mul", change, length))
    return g.op(
        "If",
        g.op("Less", g.op("ReduceMin", known, keepdims=0), 0.5),
        then_branch=arm.branch(x),
        else_branch=idle.branch(idle.op("Identity", z)),
    )


def ridged_inverse(moments: Floats, ridge: float) -> Floats:
    return np.asarray(np.linalg.inv(moments + ridge * np.eye(len(moments))), np.float64)


def symptom_responses(
    levels: Floats, rng: np.random.Generator, unshown: Floats | float = 0.0
) -> Floats:
    """(2, sensors, symptoms), from healthy (steps, sensors) standardised levels."""
    sensors = levels.shape[1]
    variances, axes = np.linalg.eigh(levels.T @ levels / len(levels) + np.eye(sensors) * unshown)
    ridge = SYMPTOM_RIDGE + (sensors / len(levels)) ** 2
    responses: Floats = np.zeros((2, sensors, 2 * sensors))
    responses[0, :, :sensors] = axes / np.sqrt(variances + ridge) @ axes.T
    responses[1, :, sensors:] = np.eye(sensors) / NOISE_SPREAD / 2
    if 2 * sensors > MAX_SYMPTOMS:
        responses = responses @ np.linalg.qr(rng.standard_normal((2 * sensors, MAX_SYMPTOMS)))[0]
    return responses


def noise_ratios(g: GraphBuilder, excess: str) -> str:
    """From the share by which a sensor is noisier than in health, so that sticking shows too."""
    ratios = g.op("Max", g.op("Add", excess, 1.0), 0.1)
    return g.op("Sub", ratios, g.op("Reciprocal", ratios))


def symptoms(g: GraphBuilder, levels_and_noise: str, responses: Floats) -> str:
    whitened = g.op("MatMul", levels_and_noise, np.vstack(list(responses)) * SYMPTOM_NOISE)
    return g.op("Div", whitened, length(g, whitened, 1.0))


def length(g: GraphBuilder, x: str, floor: float) -> str:
    """Each row's length, or about `floor` where it is shorter."""
    return g.op("Sqrt", g.op("Add", g.op("ReduceSumSquare", x, [1]), floor**2))


def folded(g: GraphBuilder, x: str, width: int, limit: int, rng: np.random.Generator) -> str:
    """`x` in at most `limit` columns: random ones share a column, under random signs.

    A fault moves few of a large plant's sensors, so little collides and distances are kept.
    """
    if width <= limit:
        return x
    order = rng.permutation(-(-width // limit) * limit).reshape(-1, limit)
    signs = np.where(order < width, rng.choice([-1.0, 1.0], order.shape), 0.0)
    gathered = g.op("Gather", x, order % width, axis=1)
    return g.op("ReduceSum", g.op("Mul", gathered, signs), [1], keepdims=0)


def finished(g: GraphBuilder, *columns: str) -> bytes:
    features = g.op("Pad", g.op("Concat", *columns, axis=1), [0, 0, 0, 1], 1.0)
    return g.finish({"features": features})
