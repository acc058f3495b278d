"""The explanation methods that the coalitional paper compares, as scorers for its protocol."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from captum.attr import DeepLift, GradientShap
from torch import Tensor, nn

from benchmarks.shift_protocol import Cycles, Scorer
from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.signals import transformed
from faultlore_schemas.coalitional import ConvolutionalOptions
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.coalitional.ensemble import Ensemble, fit_ensemble

POSTHOC = ("centralised AE, DeepLift", "centralised AE, GradientSHAP")

Amplitudes = Callable[[Floats], Floats]


def spectrum(cycles: Floats) -> Floats:
    """Step 3, as a gateway does it for a waveform."""
    return transformed(Sensor(name="any", length=cycles.shape[1], transform="spectrum"), cycles)


def spectrum_and_level(cycles: Floats) -> Floats:
    """A slow sensor drifts mostly in its level, the zero frequency that a waveform does without."""
    return np.hstack([np.abs(cycles.mean(axis=1, keepdims=True)), spectrum(cycles)])


class TotalNll(nn.Module):
    """The one number that a post-hoc method explains."""

    def __init__(self, autoencoder: nn.Module) -> None:
        super().__init__()
        self.autoencoder = autoencoder

    def forward(self, scaled: Tensor) -> Tensor:
        return self.autoencoder(scaled).sum(dim=(1, 2))


def posthoc_scores(centralised: Ensemble, healthy: Floats, amplitudes: Floats) -> dict[str, Floats]:
    """Each sensor's summed absolute attributions, with health as the baseline."""
    model = TotalNll(centralised.members[0])
    baselines, inputs = centralised.scaled(healthy), centralised.scaled(amplitudes).requires_grad_()
    np.random.seed(0)  # GradientShap draws from the global generators
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Setting forward, backward hooks")
        attributions = (
            DeepLift(model).attribute(inputs, baselines.mean(dim=0, keepdim=True)),
            GradientShap(model).attribute(inputs, baselines),
        )
    sums = (attribution.detach().abs().sum(dim=2).double().numpy() for attribution in attributions)
    return dict(zip(POSTHOC, sums, strict=True))


def natural_scores(configuration: str, nll: Floats) -> dict[str, Floats]:
    """From (cycles, sensors, members). A single autoencoder is an ensemble's first member."""
    scores = {f"{configuration} AE, E(NLL)": nll[:, :, 0]}
    if nll.shape[2] > 1:
        scores[f"{configuration} BAE, E(NLL)"] = nll.mean(axis=2)
        scores[f"{configuration} BAE, Var(NLL)"] = nll.var(axis=2)
    return scores


def fit_methods(training: Cycles, options: ConvolutionalOptions, of: Amplitudes) -> Scorer:
    """Steps 3 and 5 in both configurations. Post-hoc methods join those with an ensemble."""

    def stacked(cycles: Cycles) -> Floats:
        return np.stack([of(samples) for samples in cycles.values()], axis=1)

    healthy = stacked(training)
    centralised = fit_ensemble(healthy, options, seed=0)
    agents = [fit_ensemble(healthy[:, [i]], options, seed=0) for i in range(len(training))]

    def score(cycles: Cycles) -> dict[str, Floats]:
        amplitudes = stacked(cycles)
        coalition = np.hstack([agent.nll(amplitudes[:, [i]]) for i, agent in enumerate(agents)])
        scores = natural_scores("coalitional", coalition)
        scores |= natural_scores("centralised", centralised.nll(amplitudes))
        if options.members > 1:
            scores |= posthoc_scores(centralised, healthy, amplitudes)
        return scores

    return score
