"""Torch layers whose starting weights come from a given seed, never from the global one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)


def initialised(module: Module, rng: torch.Generator) -> Module:
    """`module`, on the CPU, with torch's usual uniform weights drawn again from `rng`."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.ConvTranspose1d):
            bound = layer.weight[0].numel() ** -0.5
            for parameter in layer.parameters():
                nn.init.uniform_(parameter, -bound, bound, generator=rng)
    return module


def tensor(values: ArrayLike, device: str | torch.device = "cpu") -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)


def array(values: Tensor) -> NDArray[np.float32]:
    return values.detach().cpu().numpy()


@contextmanager
def repeatable() -> Iterator[None]:
    """One thread, so that sums keep their order and a seed fixes the result on any core count.

    Denormal numbers are flushed too: Adam's averages for dead units decay into that range,
    where arithmetic is many times slower.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
