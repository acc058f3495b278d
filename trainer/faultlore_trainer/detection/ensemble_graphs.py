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
from faultlore_trainer.detection.features import (
    Motion,
    cycle_nodes,
    scalar_nodes,
    total,
)
from faultlore_trainer.detection.record import MEMBERS
from faultlore_trainer.graphs import GraphBuilder, check_parity


def input_width(ensemble: Ensemble) -> int:
    return len(ensemble.centre) - (2 if len(ensemble.motion) else 1)


def torch_nll(ensemble: Ensemble, inputs: Floats) -> Floats:
    """(steps, members), from the torch model."""
    members = [Member(ensemble, member)(torch.tensor(inputs)) for member in range(MEMBERS)]
    return torch.column_stack(members).numpy()


def _nll_nodes(g: GraphBuilder, inputs: str, ensembles: Sequence[Ensemble]) -> tuple[str, str]:
    """From (sensors, steps, inputs), each member's NLL and the part that is due to the level.

    onnxruntime's time goes by the number of small matrix products. With a code h, a decoder D and
    |x − Dh|² written as |x|² + h·(DᵀDh − 2Dᵀx), all of a sensor's members share each product.
    """
    first, sensors = ensembles[0], len(ensembles)
    members, latent, _ = first.encoder.shape
    width = len(first.centre)
    # Named and in their own shapes, so that `stored_ensemble` can read them back. What is
    # derived from them alone is computed once, when the model is loaded.
    named = zip(zip(*ensembles, strict=True), Ensemble._fields, strict=True)
    motion, centre, gain, encoder, bias, decoder = (g.constant(np.stack(x), n) for x, n in named)

    def rows(constant: str, count: int = 1) -> str:
        return g.op("Reshape", constant, [sensors, count, -1])

    def transposed(matrices: str) -> str:
        return g.op("Transpose", matrices, perm=[0, 2, 1])

    owner = np.repeat(np.eye(members), latent, axis=0)
    # A last row of zeros keeps the level out of the code and out of the reconstruction.
    encoders, decoders = (
        g.op("Pad", matrices, [0, 0, 0, 0, 1, 0])
        for matrices in (
            transposed(rows(encoder, members * latent)),
            rows(g.op("Transpose", decoder, perm=[0, 2, 1, 3]), width - 1),
        )
    )
    half_grams = g.op("Mul", g.op("MatMul", transposed(decoders), decoders), owner @ owner.T / 2)

    if len(first.motion):
        features = scalar_nodes(g, inputs, input_width(first), rows(motion))
    else:
        features = cycle_nodes(g, inputs, input_width(first))
    x = g.op("Mul", g.op("Sub", features, rows(centre)), rows(gain))
    code = g.op("Clip", g.op("Add", g.op("MatMul", x, encoders), rows(bias)), -1.0, 1.0)
    pull = g.op("Sub", g.op("MatMul", code, half_grams), g.op("MatMul", x, decoders))
    explained = g.op("MatMul", g.op("Mul", code, pull), owner)
    squares = g.op("Mul", x, x)
    nll = g.op("Add", explained, g.op("MatMul", squares, np.full((width, members), 0.5)))
    return nll, g.op("MatMul", squares, np.eye(width, 1, 1 - width) / 2)


def sensor_model(ensemble: Ensemble) -> bytes:
    """(steps, inputs) raw windows or frames to (steps, members) NLL."""
    g = GraphBuilder("ensemble")
    inputs = g.input("inputs", ["steps", input_width(ensemble)])
    nll, _ = _nll_nodes(g, g.op("Unsqueeze", inputs, [0]), [ensemble])
    return g.finish({"nll": g.op("Squeeze", nll, [0])})


def stored_ensemble(model: bytes) -> Ensemble:
    """The inverse of `sensor_model`."""
    constants = {c.name.rstrip(digits): c for c in onnx.load_from_string(model).graph.initializer}
    return Ensemble(*(numpy_helper.to_array(constants[name])[0] for name in Ensemble._fields))


def fused_model(groups: Sequence[Sequence[Ensemble]]) -> bytes:
    """For each group, (sensors, steps, inputs) to (sensors, steps, 3) of `Autoencoders`."""
    g, outputs = GraphBuilder("ensembles"), {}
    for number, group in enumerate(groups):
        inputs = g.input(f"inputs{number}", [len(group), "steps", input_width(group[0])])
        nll, from_level = _nll_nodes(g, inputs, group)
        gaps = g.op("MatMul", nll, np.eye(MEMBERS) - 1 / MEMBERS)
        moments = [total(g, x, MEMBERS, 1 / MEMBERS) for x in (nll, g.op("Mul", gaps, gaps))]
        outputs[f"moments{number}"] = g.op("Concat", *moments, from_level, axis=2)
    model = g.finish(outputs)
    probes = [np.stack([_probe(ensemble) for ensemble in group]) for group in groups]
    expected = [
        np.stack(list(map(_torch_moments, *pair))) for pair in zip(groups, probes, strict=True)
    ]
    check_parity("the fused autoencoders", model, probes, expected)
    return model


def _torch_moments(ensemble: Ensemble, inputs: Floats) -> Floats:
    nll = torch_nll(ensemble, inputs)
    level = Member(ensemble, 0).scaled(torch.tensor(inputs))[:, -1].numpy()
    return np.column_stack([nll.mean(axis=1), nll.var(axis=1), level**2 / 2])


def _probe(ensemble: Ensemble) -> Floats:
    """Two inputs near the sensor's healthy ones, for when its recordings are not at hand."""
    ripple = np.random.default_rng(0).standard_normal((2, input_width(ensemble)))
    if len(ensemble.motion):
        ripple *= Motion(*ensemble.motion).usual
    else:
        ripple = ripple / ensemble.gain.max(initial=1) + ensemble.centre[:-1]
    probe: Floats = ensemble.centre[-1] + ripple
    return probe
