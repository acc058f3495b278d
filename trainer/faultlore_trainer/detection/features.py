"""A sensor's features: the shape of a window or cycle, then its level, which always comes last.

A scalar's shape is its changes from row to row, their sum and their roughness. Changes are
clipped, so that a single jump such as a change of operating mode or a glitch counts for little.
A cycle's shape is the cycle less its mean.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultlore_trainer.graphs import GraphBuilder

MAX_CHANGE = 3.0
"""In usual changes."""


@dataclass(frozen=True)
class Motion:
    """How a scalar moves from row to row when healthy."""

    drift: float
    usual: float
    stillness: float
    """Roughness below this is not told apart."""


def scalar_features(windows: Tensor, motion: Tensor) -> Tensor:
    """(steps, window) to (steps, window + 2). `motion` holds the fields of a Motion."""
    drift, usual, stillness = motion
    changes = ((windows.diff() - drift) / usual).clip(-MAX_CHANGE, MAX_CHANGE)
    level = (windows.sum(1) - windows.amax(1) - windows.amin(1)) / (windows.shape[1] - 2)
    roughness = (changes.square().mean(1) + stillness).log()
    return torch.column_stack([changes, changes.sum(1), roughness, level])


def cycle_features(frames: Tensor) -> Tensor:
    """(steps, width) to (steps, width + 1)."""
    level = frames.mean(1, keepdim=True)
    return torch.column_stack([frames - level, level])


def features(inputs: Tensor, motion: Tensor) -> Tensor:
    """`motion` is empty for a cycle."""
    return scalar_features(inputs, motion) if len(motion) else cycle_features(inputs)


def scalar_nodes(g: GraphBuilder, windows: str, width: int, motion: str) -> str:
    """`scalar_features` in ONNX, for many sensors: every tensor is (sensors, steps, values)."""
    drift, usual, stillness = (g.op("Slice", motion, [i], [i + 1], [2]) for i in range(3))
    raw = g.op("MatMul", windows, np.diff(np.eye(width)))
    changes = g.op("Clip", g.op("Div", g.op("Sub", raw, drift), usual), -MAX_CHANGE, MAX_CHANGE)
    extremes = g.op("Add", g.op("ReduceMax", windows, [2]), g.op("ReduceMin", windows, [2]))
    level = g.op("Div", g.op("Sub", total(g, windows, width), extremes), width - 2.0)
    energy = total(g, g.op("Mul", changes, changes), width - 1, 1 / (width - 1))
    roughness = g.op("Log", g.op("Add", energy, stillness))
    return g.op("Concat", changes, total(g, changes, width - 1), roughness, level, axis=2)


def cycle_nodes(g: GraphBuilder, frames: str, width: int) -> str:
    """`cycle_features` likewise."""
    level = total(g, frames, width, 1 / width)
    return g.op("Concat", g.op("Sub", frames, level), level, axis=2)


def total(g: GraphBuilder, x: str, width: int, weight: float = 1.0) -> str:
    """A weighted sum over the last axis."""
    return g.op("MatMul", x, np.full((width, 1), weight))
