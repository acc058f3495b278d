"""The feature memory: a conditional WGAN-GP with two anti-forgetting losses (equations 4 to 7)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_schemas.bdmaff import NOISE_WIDTH
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.bdmaff.networks import (
    BATCH,
    FEATURES,
    AttributeLoss,
    class_balanced,
    perceptron,
    perceptron_nodes,
)
from faultlore_trainer.graphs import GraphBuilder, check_parity, onnx_type
from faultlore_trainer.layers import array, tensor
from faultlore_trainer.progress import progress

PENALTY_WEIGHT = 10
"""λ of equation 4."""
LEARNING_RATE = 1e-3
MOMENTA = 0.5, 0.9


class Curriculum(NamedTuple):
    """What one stage teaches the generator. Features have no constant column here."""

    features: Floats
    """Real ones for this stage's faults, replayed ones for earlier stages'."""
    faults: Ints
    """Each feature's row in `conditions` and `centres`."""
    conditions: Floats
    centres: Floats
    """The feature prototypes: each fault's mean over all the real samples it ever had."""
    prototypes: Floats
    """W^ATT, with the bias as its last row."""
    attribute_loss: AttributeLoss


def gradient_penalty(critic: nn.Module, between: Tensor, conditions: Tensor) -> Tensor:
    """Equation 4's last term, without λ."""
    between = between.detach().requires_grad_()
    verdicts = critic(torch.cat([between, conditions], dim=1)).sum()
    (slopes,) = torch.autograd.grad(verdicts, between, create_graph=True)
    penalty: Tensor = (slopes.norm(dim=1) - 1).square().mean()
    return penalty


def prototype_loss(generated: Tensor, centres: Tensor, limit: float) -> Tensor:
    """Equation 6, averaged over faults so that its weight does not grow with their number."""
    loss: Tensor = ((generated - centres).norm(dim=1) - limit).relu().mean()
    return loss


class GenerativeModel(nn.Module):
    def __init__(self, columns: int, rng: torch.Generator) -> None:
        super().__init__()
        self._columns, self._rng = columns, rng
        self.generator = perceptron([NOISE_WIDTH + columns, 128, 512, FEATURES], rng)
        self.critic = perceptron([FEATURES + columns, 512, 32, 1], rng)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array(value) for name, value in self.state_dict().items()}

    def resume(self, arrays: Mapping[str, NDArray[Any]], matches: Mapping[int, int]) -> None:
        """Carry on from an earlier stage's `arrays`, whose columns map to ours by `matches`.

        A new column starts at zero weight, so the networks begin exactly where they stopped.
        """
        arrays = dict(arrays)
        for name, first in ("generator.0.weight", NOISE_WIDTH), ("critic.0.weight", FEATURES):
            shared, then = np.hsplit(arrays[name], [first])
            now = np.zeros((len(then), self._columns))
            now[:, list(matches.values())] = then[:, list(matches)]
            arrays[name] = np.hstack([shared, now])
        self.load_state_dict({name: tensor(value) for name, value in arrays.items()})

    def learn(self, curriculum: Curriculum, options: TrainOptions) -> None:
        """Algorithm 1, lines 11 and 12; Algorithm 2, lines 10 and 11."""
        device, settings = options.device, options.bdmaff
        features, conditions, centres, prototypes = (
            tensor(getattr(curriculum, name), device)
            for name in ("features", "conditions", "centres", "prototypes")
        )
        attribute_loss = curriculum.attribute_loss.to(device)
        self.to(device)
        critic_adam, generator_adam = (
            torch.optim.Adam(network.parameters(), LEARNING_RATE, MOMENTA, fused=True)
            for network in (self.critic, self.generator)
        )
        labels = torch.from_numpy(curriculum.faults)
        order = class_balanced(labels, settings.generator_steps, self._rng)
        for step, rows in enumerate(progress(order, "training the generator")):
            for adam in critic_adam, generator_adam:
                adam.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / len(order))
                adam.zero_grad()
            faults = labels[rows].to(device)
            real, z = features[rows], conditions[faults]
            noise = torch.randn(BATCH, NOISE_WIDTH, generator=self._rng).to(device)
            generated = self.generator(torch.cat([noise, z], dim=1))
            self._critic_loss(real, generated.detach(), z).backward()  # type: ignore[no-untyped-call]
            critic_adam.step()

            anti_att = attribute_loss(generated @ prototypes[:-1] + prototypes[-1], faults)  # 5
            anti_fe = prototype_loss(generated, centres[faults], settings.prototype_limit)
            loss = -self.critic(torch.cat([generated, z], dim=1)).mean()
            loss += settings.attribute_weight * anti_att + settings.prototype_weight * anti_fe  # 7
            loss.backward(inputs=list(self.generator.parameters()))
            generator_adam.step()
        self.cpu()

    def _critic_loss(self, real: Tensor, generated: Tensor, z: Tensor) -> Tensor:
        """Equation 4, negated because the critic maximises it."""
        gamma = torch.rand(BATCH, 1, generator=self._rng).to(real.device)
        penalty = gradient_penalty(self.critic, torch.lerp(generated, real, gamma), z)
        both = torch.cat([torch.cat([real, generated]), z.repeat(2, 1)], dim=1)
        on_real, on_generated = self.critic(both).chunk(2)
        loss: Tensor = on_generated.mean() - on_real.mean() + PENALTY_WEIGHT * penalty
        return loss

    def to_onnx(self) -> bytes:
        """The generator, checked against torch. It adds the constant column that features have."""
        g = GraphBuilder("generator")
        noise = g.input("noise", ["samples", NOISE_WIDTH], np.float32)
        conditions = g.input("conditions", ["samples", self._columns], np.float32)
        x = perceptron_nodes(
            g, self.generator, g.op("Concat", noise, conditions, axis=1), "float32"
        )
        padded = g.op("Pad", g.op("Cast", x, to=onnx_type(np.float64)), [0, 0, 0, 1], 1.0)
        model = g.finish({"features": padded})
        probe = torch.rand(BATCH, NOISE_WIDTH + self._columns, generator=self._rng)
        expected = np.pad(array(self.generator(probe)), [(0, 0), (0, 1)], constant_values=1)
        check_parity("the generator", model, np.hsplit(array(probe), [NOISE_WIDTH]), [expected])
        return model
