"""The coalitional paper's ensemble, from its loss to its ONNX model."""

import copy
from itertools import repeat

import numpy as np
import pytest
import torch

from faultlore_edge.core.graph import Graph
from faultlore_schemas.coalitional import ConvolutionalOptions
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.coalitional.ensemble import (
    AnchoredTraining,
    find_learning_rate,
    fit_ensemble,
)
from faultlore_trainer.coalitional.fit import fit_convolutional, to_onnx
from faultlore_trainer.coalitional.network import Autoencoder

BRIEF = ConvolutionalOptions(members=2, epochs=2, learning_rate=0.01)


def spectra(bins, cycles=12):
    return np.random.default_rng(bins).gamma(2, size=(cycles, bins))


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize(("capacity", "bins"), [(0.5, 131), (1, 9), (2, 257)])
def test_every_size_exports_and_ignores_the_batch_size(depth, capacity, bins):
    x, options = spectra(bins), BRIEF.model_copy(update={"depth": depth, "capacity": capacity})
    ensemble = fit_ensemble(x[:, None], options, seed=0)
    graph = Graph(to_onnx(ensemble))
    (nll,) = graph(3 * x)
    assert nll == pytest.approx(ensemble.nll(3 * x[:, None])[:, 0], rel=1e-4)
    assert np.array_equal(nll, np.vstack([graph(3 * row[None])[0] for row in x]))


def test_the_layers_are_the_papers():
    layers = Autoencoder(1, 1280, depth=3, capacity=1).layers
    shapes = [tuple(layer.weight.shape) for layer in layers if hasattr(layer, "weight")]
    assert shapes[:5] == [(8, 1, 20), (5, 8, 10), (3, 5, 5), (100, 3 * 150), (20, 100)]


def test_units_and_constant_bins_do_not_count():
    x = spectra(40)
    x[:, 3] = 5
    (nll,), (scaled,) = (Graph(fit_convolutional(k * x, BRIEF, 0))(2 * k * x) for k in (1, 1024))
    assert nll == pytest.approx(scaled)


def test_a_seed_fixes_the_model_and_its_members_differ():
    first, again, other = (fit_convolutional(spectra(40), BRIEF, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert Graph(first)(spectra(40))[0].var(axis=1).all()


def test_a_step_follows_the_anchored_loss():
    member, anchor = (Autoencoder(1, 40, 1, 0.5) for _ in range(2))
    twin, x = copy.deepcopy(member), torch.rand(5, 1, 40)
    weights, anchors = (torch.nn.utils.parameters_to_vector(m.parameters()) for m in (twin, anchor))
    (twin(x).mean() + 50 * (weights - anchors.detach()).square().mean()).backward()
    AnchoredTraining(member, anchor, 50, repeat(x)).step(0.01)
    for ours, expected in zip(member.parameters(), twin.parameters(), strict=True):
        assert torch.allclose(ours.grad, expected.grad, atol=1e-6)


def test_the_range_test_stays_a_decade_below_the_best_rate():
    class Valley:
        def step(self, rate):
            assert rate < 0.5, "it should have stopped once the loss blew up"
            return 1 + np.log(rate / 0.02) ** 2 if rate < 0.1 else np.nan

    assert find_learning_rate(Valley()) == pytest.approx(0.002, rel=0.1)


def test_divergence_names_the_setting():
    wild = BRIEF.model_copy(update={"learning_rate": 1e30, "epochs": 5})
    with pytest.raises(FaultloreError, match="learning_rate"):
        fit_convolutional(spectra(40), wild, 0)
