"""The paper's softmax prototypes, held as a head start on the memory's own W."""

import numpy as np
import torch

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.memory import Memory
from faultlore_trainer.bdmaff.networks import AttributeLoss, class_balanced
from faultlore_trainer.layers import array, tensor

STEPS = 500
LEARNING_RATE = 1e-3


def head_start_for(prototypes: Floats, memory: Memory, rows: Floats) -> Floats:
    """The term C for which P (SᵀA + C) equals `prototypes`; `rows` is A for the memory's names.

    Multiplied by P⁻¹, equation 11 only adds XᵀZ to each side, so C never changes as P does.
    """
    return np.linalg.solve(memory.P, prototypes - memory.weights(rows)).astype(float)


def new_prototypes(
    features: Floats, faults: Ints, attribute_loss: AttributeLoss, rng: torch.Generator
) -> Floats:
    """Equation 12: W^new from generated features of the seen faults, one column for each of A's.

    Columns outside the loss's attributes stay zero.
    """
    attribute_loss.cpu()
    x, labels = tensor(features), torch.from_numpy(faults)
    prototypes = torch.zeros(x.shape[1], attribute_loss.width, requires_grad=True)
    adam = torch.optim.Adam([prototypes], LEARNING_RATE, fused=True)
    for rows in class_balanced(labels, STEPS, rng):
        adam.zero_grad()
        attribute_loss(x[rows] @ prototypes, labels[rows]).backward()
        adam.step()
    return array(prototypes).astype(float)
