"""Pretraining the extractor (equations 1 to 3), which is then frozen as ONNX."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.graph import Graph
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.bdmaff.networks import (
    BATCH,
    FEATURES,
    AttributeLoss,
    class_balanced,
    perceptron,
    perceptron_nodes,
)
from faultlore_trainer.bdmaff.scaling import are_few, scaling_nodes
from faultlore_trainer.graphs import GraphBuilder, check_parity
from faultlore_trainer.layers import array, tensor
from faultlore_trainer.progress import progress

LEARNING_RATE = 2e-4
MAX_BATCHES_PER_EPOCH = 30
LINEAR_BIAS = 10.0
"""Puts a unit with standardised inputs so far above ReLU's bend that it seldom reaches it."""


class Pretrained(NamedTuple):
    extractor: bytes
    """Frames to features, standardised and followed by a constant column."""
    prototypes: Floats
    """Equation 2's W, for those features."""


def pretrain(
    frames: Floats,
    faults: Ints,
    healthy: Floats,
    attribute_loss: AttributeLoss,
    options: TrainOptions,
    rng: torch.Generator,
) -> Pretrained:
    """`faults` numbers each frame's fault. The `healthy` frames only set the inputs' scale."""
    g = GraphBuilder("extractor")
    width = frames.shape[1]
    by_fault = [frames[faults == fault] for fault in np.unique(faults)]
    raw = g.input("frames", ["steps", width])
    scaled = scaling_nodes(g, raw, healthy, by_fault, options.bdmaff.whiten)
    inputs = tensor(Graph(copy.deepcopy(g).finish({"scaled": scaled}))(frames)[0], options.device)
    extractor = perceptron([width, FEATURES, FEATURES], rng).append(nn.ReLU())
    linear_start = options.bdmaff.linear_start
    if are_few(frames) if linear_start is None else linear_start:
        _start_linear(extractor)
    classifier = perceptron([FEATURES, int(faults.max()) + 1], rng)
    prototypes = perceptron([FEATURES, attribute_loss.width], rng)
    networks = nn.ModuleList([extractor, classifier, prototypes, attribute_loss]).to(options.device)
    adam = torch.optim.Adam(networks.parameters(), LEARNING_RATE, fused=True)
    batches = min(math.ceil(len(frames) / BATCH), MAX_BATCHES_PER_EPOCH)
    labels = torch.from_numpy(faults)
    order = class_balanced(labels, options.bdmaff.pretraining_epochs * batches, rng)
    labels = labels.to(options.device)
    for rows in progress(order, "pretraining the extractor"):
        features = extractor(inputs[rows])
        loss = cross_entropy(classifier(features), labels[rows])  # equation 1
        loss += attribute_loss(prototypes(features), labels[rows])  # equations 2 and 3
        adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        adam.step()

    # Standardised, so that the memory's ridge and the critic's unit slope mean the same anywhere.
    learned = array(extractor(inputs)).astype(float)
    centre = learned.mean(axis=0)
    spread = float((learned - centre).std()) or 1.0
    standard = g.op("Sub", perceptron_nodes(g, extractor, scaled, np.float64), centre)
    model = g.finish({"features": g.op("Pad", g.op("Div", standard, spread), [0, 0, 0, 1], 1.0)})
    expected = np.pad((learned[:BATCH] - centre) / spread, [(0, 0), (0, 1)], constant_values=1)
    check_parity("the extractor", model, [frames[:BATCH]], [expected])
    weight, bias = (array(parameter).astype(float) for parameter in prototypes.parameters())
    return Pretrained(model, np.vstack([weight.T * spread, bias + weight @ centre]))


@torch.no_grad()
def _start_linear(extractor: nn.Sequential) -> None:
    """With few samples, bent units learn the seen faults one by one and lose what they share."""
    _, first_bias, weight, bias = extractor.parameters()
    first_bias.add_(LINEAR_BIAS)
    bias.add_(LINEAR_BIAS * (1 - weight.sum(dim=1)))
