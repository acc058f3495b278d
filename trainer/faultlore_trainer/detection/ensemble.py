"""Anchored ensembles of small dense autoencoders, many sensors' at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, linear
from torch.optim.adam import adam

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_trainer.detection.features import features
from faultlore_trainer.detection.record import MEMBERS
from faultlore_trainer.detection.scaling import Scaling
from faultlore_trainer.layers import array, repeatable, tensor

ITERATIONS, BATCH = 150, 48
LEARNING_RATE = 0.05
ANCHOR_WEIGHT = 0.1
"""Directions of less variance than this are left to the prior, and are not reconstructed."""
ANCHOR_SPREAD = 0.3

# torch.optim.Adam imports torch's compiler, which takes longer than this whole training.
_adam = partial(
    adam,
    fused=True,
    amsgrad=False,
    beta1=0.9,
    beta2=0.999,
    weight_decay=0,
    eps=1e-8,
    maximize=False,
)


class Ensemble(NamedTuple):
    """One sensor's fitted model. Every array from `encoder` on has a row for each member."""

    motion: Floats
    centre: Floats
    gain: Floats
    encoder: Floats
    """(members, latent, shape features)"""
    bias: Floats
    """(members, latent, 1)"""
    decoder: Floats
    """(members, shape features, latent)"""


class Syllabus(NamedTuple):
    """What one sensor's ensemble learns from."""

    scaling: Scaling
    examples: Floats
    """(count, shape features) in random order."""
    held_out: Bools
    """(members, count), true where a member must not learn."""
    anchors: list[Floats]


class Member(nn.Module):
    """One autoencoder of one sensor, from (steps, inputs) raw values to each step's NLL."""

    def __init__(self, ensemble: Ensemble, member: int) -> None:
        super().__init__()
        self.motion, self.centre, self.gain = map(torch.tensor, ensemble[:3])
        self.encoder, self.bias, self.decoder = (torch.tensor(w[member]) for w in ensemble[3:])

    def scaled(self, inputs: Tensor) -> Tensor:
        return (features(inputs, self.motion) - self.centre) * self.gain

    def forward(self, inputs: Tensor) -> Tensor:
        x = self.scaled(inputs)
        # An autoencoder that may encode the level follows it far beyond the healthy range.
        shape, level = x[:, :-1], x[:, -1]
        code = hardtanh(linear(shape, self.encoder, self.bias[:, 0]))
        return ((linear(code, self.decoder) - shape).square().sum(1) + level.square()) / 2


def anchors(width: int, rng: np.random.Generator) -> list[Floats]:
    """A draw from the prior for each member's encoder, bias and decoder."""
    latent = int(np.clip(width // 8, 1, 8))
    shapes = [(latent, width), (latent, 1), (width, latent)]
    return [rng.normal(0, ANCHOR_SPREAD / np.sqrt(width), (MEMBERS, *shape)) for shape in shapes]


def train_stacked(syllabuses: Sequence[Syllabus], device: str) -> list[Floats]:
    """Minimise NLL + λ/2 |w − anchor|² for every member of every sensor in the same few calls.

    Gives the encoders, biases and decoders, each with a row for each sensor.
    """
    _, examples, held_out, anchored = zip(*syllabuses, strict=True)
    x, heeded = tensor(examples, device).mT[:, None], 1 - tensor(held_out, device)
    heeded /= heeded.mean(2, keepdim=True).clamp(min=1e-9)
    priors = [tensor(anchor, device) for anchor in zip(*anchored, strict=True)]
    encoder, bias, decoder = weights = [prior.clone().requires_grad_() for prior in priors]
    batches = list(zip(torch.split(x, BATCH, 3), torch.split(heeded, BATCH, 2), strict=True))
    averages, squares = ([torch.zeros_like(w) for w in weights] for _ in range(2))
    counts = [torch.zeros((), device=device) for _ in weights]
    with repeatable():
        for iteration in range(ITERATIONS):
            batch, heed = batches[iteration % len(batches)]
            errors = decoder @ hardtanh(encoder @ batch + bias) - batch
            nll = (errors.square().sum(2) * heed).sum() / BATCH
            pull = sum((w - prior).square().sum() for w, prior in zip(weights, priors, strict=True))
            gradients = list(torch.autograd.grad((nll + ANCHOR_WEIGHT * pull) / 2, weights))
            with torch.no_grad():
                rate = LEARNING_RATE * (1 - iteration / ITERATIONS)
                _adam(weights, gradients, averages, squares, [], counts, lr=rate)
    return [array(w).astype(np.float64) for w in weights]
