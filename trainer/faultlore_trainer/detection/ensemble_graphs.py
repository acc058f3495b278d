"""Dense ensembles as ONNX: one sensor's alone, and all of them fused.

Everything is float64. In float32 a matrix product rounds differently for one row than for many,
so live results would differ from a file's in the last digit shown.
"""

from collections.abc import Sequence
from string import digits

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.detection.ensemble import Ensemble, Member
from faultlore_trainer.detection.features import cycle_nodes, scalar_nodes
from faultlore_trainer.detection.record import MEMBERS
from faultlore_trainer.graphs import GraphBuilder


def input_width(ensemble: Ensemble) -> int:
    return len(ensemble.centre) - (2 if len(ensemble.motion) else 1)


def torch_nll(ensemble: Ensemble, inputs: Floats) -> Floats:
    """(steps, members), from the torch model."""
    members = [Member(ensemble, member)(torch.tensor(inputs)) for member in range(MEMBERS)]
    return torch.column_stack(members).numpy()


def _nll_nodes(g: GraphBuilder, inputs: str, ensembles: Sequence[Ensemble]) -> str:
    """(sensors, inputs, steps) to (sensors, members, steps)."""
    sensors, (members, width, latent) = len(ensembles), ensembles[0].decoder.shape
    # Named and in their own shapes, so that `stored_ensemble` can read them back.
    named = zip(zip(*ensembles, strict=True), Ensemble._fields, strict=True)
    motion, centre, gain, encoder, bias, decoder = (g.constant(np.stack(x), n) for x, n in named)

    def rows(constant: str, columns: int = 1) -> str:
        return g.op("Reshape", constant, [sensors, -1, columns])

    if len(ensembles[0].motion):
        features = scalar_nodes(g, inputs, input_width(ensembles[0]), rows(motion))
    else:
        features = cycle_nodes(g, inputs)
    x = g.op("Mul", g.op("Sub", features, rows(centre)), rows(gain))
    encoded = g.op("Add", g.op("MatMul", rows(encoder, width), x), rows(bias))
    code = g.op("Reshape", g.op("Clip", encoded, -1.0, 1.0), [sensors, members, latent, -1])
    errors = g.op("Sub", g.op("MatMul", decoder, code), g.op("Unsqueeze", x, [1]))
    halves = np.full(width, 0.5)
    return g.op("MatMul", halves, g.op("Mul", errors, errors))


def sensor_model(ensemble: Ensemble) -> bytes:
    """(steps, inputs) raw windows or frames to (steps, members) NLL."""
    g = GraphBuilder("ensemble")
    inputs = g.input("inputs", ["steps", input_width(ensemble)])
    nll = _nll_nodes(g, g.op("Unsqueeze", g.op("Transpose", inputs), [0]), [ensemble])
    return g.finish({"nll": g.op("Transpose", g.op("Squeeze", nll, [0]))})


def stored_ensemble(model: bytes) -> Ensemble:
    """The inverse of `sensor_model`."""
    constants = {c.name.rstrip(digits): c for c in onnx.load_from_string(model).graph.initializer}
    return Ensemble(*(numpy_helper.to_array(constants[name])[0] for name in Ensemble._fields))


def fused_model(groups: Sequence[Sequence[Ensemble]]) -> bytes:
    """For each group, (sensors, inputs, steps) to E(NLL) and Var(NLL) as (sensors, 2, steps)."""
    g, outputs = GraphBuilder("ensembles"), {}
    for number, group in enumerate(groups):
        inputs = g.input(f"inputs{number}", [len(group), input_width(group[0]), "steps"])
        nll = _nll_nodes(g, inputs, group)
        mean = g.op("ReduceMean", nll, [1])
        gaps = g.op("Sub", nll, mean)
        variance = g.op("ReduceMean", g.op("Mul", gaps, gaps), [1])
        outputs[f"moments{number}"] = g.op("Concat", mean, variance, axis=1)
    return g.finish(outputs)
