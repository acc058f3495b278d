"""The paper's networks, at its sizes, and the loss that they share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor, nn

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.graphs import GraphBuilder
from faultlore_trainer.layers import array, initialised, tensor

FEATURES = 256
BATCH = 64


def perceptron(widths: Sequence[int], rng: torch.Generator) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return initialised(nn.Sequential(*layers[:-1]), rng)


def perceptron_nodes(g: GraphBuilder, network: nn.Sequential, x: str, dtype: DTypeLike) -> str:
    for layer in network:
        if isinstance(layer, nn.Linear):
            weight, bias = (array(parameter).astype(dtype) for parameter in layer.parameters())
            x = g.op("Gemm", x, weight, bias, transB=1)
        else:
            x = g.op("Relu", x)
    return x


def class_balanced(labels: Tensor, steps: int, rng: torch.Generator) -> Tensor:
    """(steps, BATCH) row numbers in which every fault is equally likely."""
    chances = 1 / torch.bincount(labels)[labels].double()
    return torch.multinomial(chances, steps * BATCH, True, generator=rng).view(steps, BATCH)


class AttributeLoss(nn.Module):
    """Σ NLL(SoftMax(ẑⁱ), zⁱ) over the attributes: the form of equations 2, 5 and 12."""

    columns: Tensor
    padding: Tensor
    targets: Tensor

    def __init__(self, groups: Sequence[Sequence[int]], rows: Floats) -> None:
        """`groups` holds each attribute's columns, and `rows` each fault's one-hot attributes."""
        super().__init__()
        self.width = rows.shape[1]
        widest = max(map(len, groups))
        columns = np.array([[*group, *[-1] * (widest - len(group))] for group in groups])
        # A blank cell holds a mix of values rather than a single 1, and teaches nothing.
        targets = (rows[:, columns] == 1) & (columns >= 0)
        self.register_buffer("columns", torch.from_numpy(columns))
        self.register_buffer("padding", tensor(np.where(columns < 0, -1e9, 0)))
        self.register_buffer("targets", tensor(targets))

    def forward(self, logits: Tensor, faults: Tensor) -> Tensor:
        log_chances = (logits[:, self.columns] + self.padding).log_softmax(dim=2)
        return -(log_chances * self.targets[faults]).sum() / len(faults)
