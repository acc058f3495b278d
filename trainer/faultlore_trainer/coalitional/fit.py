"""One waveform sensor's convolutional ensemble, as the ONNX model that a gateway runs."""

import numpy as np
from torch import nn

from faultlore_edge.core.arrays import Floats
from faultlore_schemas.coalitional import ConvolutionalOptions
from faultlore_trainer.coalitional.ensemble import Ensemble, fit_ensemble
from faultlore_trainer.graphs import GraphBuilder, check_parity, onnx_type
from faultlore_trainer.layers import array

PARITY_CYCLES = 8
MAX_SCALED = np.float32(1e12)
"""Keeps an absurd reading finite in float32, so that it still scores as absurd."""


def fit_convolutional(
    spectra: Floats, options: ConvolutionalOptions, seed: int, device: str = "cpu"
) -> bytes:
    """From healthy (cycles, bins) spectra, a model that maps spectra to (cycles, members) NLL."""
    ensemble = fit_ensemble(spectra[:, None], options, seed, device)
    model, examples = to_onnx(ensemble), spectra[:PARITY_CYCLES]
    expected = ensemble.nll(examples[:, None])[:, 0]
    check_parity("a convolutional autoencoder", model, [examples], [expected])
    return model


def to_onnx(ensemble: Ensemble) -> bytes:
    g = GraphBuilder("convolutional_ensemble")
    spectrum = g.input("spectrum", ["cycles", ensemble.low.shape[1]])
    scaled = g.op("Div", g.op("Sub", g.op("Unsqueeze", spectrum, [1]), ensemble.low), ensemble.span)
    single = g.op("Clip", _cast(g, scaled, np.float32), -MAX_SCALED, MAX_SCALED)
    reconstructions = []
    for member in ensemble.members:
        x = single
        for layer in member.layers:
            x = _node(g, layer, x)
        reconstructions.append(x)
    errors = g.op("Sub", _cast(g, g.op("Concat", *reconstructions, axis=1), np.float64), scaled)
    return g.finish({"nll": g.op("Mul", g.op("ReduceSumSquare", errors, [2], keepdims=0), 0.5)})


def _cast(g: GraphBuilder, x: str, dtype: type[np.floating]) -> str:
    return g.op("Cast", x, to=onnx_type(dtype))


def _node(g: GraphBuilder, layer: nn.Module, x: str) -> str:
    """Every tensor stays (cycles, channels, length)."""
    match layer:
        case nn.Conv1d():
            return g.op("Conv", x, *map(array, layer.parameters()), strides=layer.stride)
        case nn.ConvTranspose1d():
            shape = {"strides": layer.stride, "output_padding": layer.output_padding}
            return g.op("ConvTranspose", x, *map(array, layer.parameters()), **shape)
        case nn.Linear():
            # As a convolution it runs cycle by cycle. MatMul would round differently by batch size.
            return g.op("Conv", x, array(layer.weight)[:, :, None], array(layer.bias))
        case nn.Flatten():
            return g.op("Reshape", x, [0, -1, 1])
        case nn.Unflatten():
            return g.op("Reshape", x, np.array([0, *layer.unflattened_size]))
        case nn.LeakyReLU():
            return g.op("LeakyRelu", x, alpha=layer.negative_slope)
        case nn.Sigmoid():
            return g.op("Sigmoid", x)
    raise TypeError(f"no ONNX form for {layer}")
