"""A Bayesian autoencoder by anchored ensembling: each member is one sample of the posterior."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from faultlore_edge.core.arrays import Floats
from faultlore_schemas.coalitional import ConvolutionalOptions
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.coalitional.network import Autoencoder
from faultlore_trainer.layers import array, initialised, repeatable, tensor

BATCH = 128
MAX_BATCHES_PER_EPOCH = 4
"""A longer record is still all used, spread over the epochs, so training time stays bounded."""
TRIAL_RATES = np.geomspace(1e-4, 1, 50)
DIVERGED = 4
SAFETY = 10


@dataclass(frozen=True)
class Ensemble:
    low: Floats
    span: Floats
    """(sensors, bins) each: the min-max scaler of the paper's step 5."""
    members: list[Autoencoder]

    def scaled(self, amplitudes: Floats) -> Tensor:
        return tensor((amplitudes - self.low) / self.span)

    @torch.no_grad()
    def nll(self, amplitudes: Floats) -> Floats:
        """(cycles, sensors, members), summed over bins.

        The mean over members is the paper's E(NLL), and their variance its Var(NLL).
        """
        scaled = self.scaled(amplitudes)
        sums = [member(scaled).double().sum(dim=2) for member in self.members]
        return array(torch.stack(sums, dim=2)).astype(float)


def fit_ensemble(
    amplitudes: Floats, options: ConvolutionalOptions, seed: int, device: str = "cpu"
) -> Ensemble:
    """Learn healthy (cycles, sensors, bins) amplitudes."""
    span = np.ptp(amplitudes, axis=0)
    # A bin that never varied takes its sensor's widest span, which keeps it free of units.
    widest = span.max(axis=1, keepdims=True)
    span = np.where(span > 1e-9 * widest, span, np.where(widest > 0, widest, 1))
    ensemble = Ensemble(amplitudes.min(axis=0), span, [])
    scaled = ensemble.scaled(amplitudes).to(device)
    rng = torch.Generator().manual_seed(seed)
    _, sensors, bins = amplitudes.shape
    blank = Autoencoder(sensors, bins, options.depth, options.capacity)

    def new_training() -> AnchoredTraining:
        member, anchor = (initialised(copy.deepcopy(blank), rng).to(device) for _ in range(2))
        return AnchoredTraining(member, anchor, options.anchor_weight, batches(scaled, rng))

    steps = options.epochs * min(math.ceil(len(scaled) / BATCH), MAX_BATCHES_PER_EPOCH)
    with repeatable():
        rate = options.learning_rate or find_learning_rate(new_training())
        for _ in range(options.members):
            training = new_training()
            if not all(map(math.isfinite, map(training.step, repeat(rate, steps)))):
                raise FaultloreError(
                    "a convolutional autoencoder diverged; lower "
                    f"train.autoencoder.convolutional.learning_rate from {rate:g}"
                )
            ensemble.members.append(training.member.cpu())
    return ensemble


def batches(cycles: Tensor, rng: torch.Generator) -> Iterator[Tensor]:
    """Shuffled batches of about equal size, without end."""
    while True:
        order = torch.randperm(len(cycles), generator=rng)
        yield from (cycles[rows] for rows in order.chunk(math.ceil(len(cycles) / BATCH)))


class AnchoredTraining:
    """Adam on the paper's equation 2: mean NLL + λ mean((w − anchor)²)."""

    def __init__(
        self, member: Autoencoder, anchor: Autoencoder, weight: float, data: Iterator[Tensor]
    ) -> None:
        self.member = member
        self._pairs = list(zip(member.parameters(), anchor.parameters(), strict=True))
        self._pull = 2 * weight / sum(parameter.numel() for parameter, _ in self._pairs)
        self._data = data
        self._adam = torch.optim.Adam(member.parameters(), fused=True)

    def step(self, rate: float) -> float:
        """Learn from one batch, and return its NLL."""
        self._adam.param_groups[0]["lr"] = rate
        # The anchor term's gradient is known in closed form; backward() adds the NLL's to it.
        for parameter, anchor in self._pairs:
            parameter.grad = (parameter.detach() - anchor.detach()).mul_(self._pull)
        nll = self.member(next(self._data)).mean()
        nll.backward()
        self._adam.step()
        return float(nll.detach())


def find_learning_rate(throwaway: AnchoredTraining) -> float:
    """Smith's range test: raise the rate until the loss blows up, and stay well below its best."""
    losses: list[float] = []
    for loss in map(throwaway.step, TRIAL_RATES.tolist()):
        if not loss <= DIVERGED * min(losses, default=loss):
            break
        losses.append(loss)
    return float(TRIAL_RATES[np.argmin(losses)] / SAFETY)
