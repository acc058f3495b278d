"""Running every sensor's Bayesian autoencoder."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.watched import Watched
from faultlore_schemas.detection import FUSED_FILE, DetectionSettings


@lru_cache(maxsize=4)
def _sliding(length: int, window: int) -> Ints:
    return np.arange(length - window + 1)[:, None] + np.arange(window)


def windows(series: Floats, window: int) -> Floats:
    """(series, window - 1 + steps) to (series, steps, window), with short gaps bridged.

    A window is all NaN if it lacks its newest value or more than half of its values.

    >>> windows(np.array([[np.nan, 1, np.nan, 3, np.nan]]), 4)[0]
    array([[ 1.,  1.,  1.,  3.],
           [nan, nan, nan, nan]])
    """
    slid = series.take(_sliding(series.shape[1], window), axis=1)
    if np.count_nonzero(absent := np.isnan(series)):
        gappy = np.flatnonzero(absent.any(axis=1))
        present = ~np.isnan(slid[gappy])
        first = present.argmax(axis=2, keepdims=True)
        held = np.maximum.accumulate(np.where(present, np.arange(window), first), axis=2)
        usable = present[..., -1:] & (2 * present.sum(axis=2, keepdims=True) >= window)
        slid[gappy] = np.where(usable, np.take_along_axis(slid[gappy], held, axis=2), np.nan)
    return slid


class Autoencoders:
    def __init__(
        self, watched: Watched, settings: DetectionSettings, files: Mapping[str, bytes]
    ) -> None:
        self._window = settings.window
        groups = watched.dense_groups()
        columns = np.arange(watched.width)
        self._group_columns: list[Ints] = [
            np.array([columns[watched.spans[sensor]] for sensor in group]) for group in groups
        ]
        self._fused = Graph(files[FUSED_FILE]) if groups else None
        dense = [sensor for group in groups for sensor in group]
        alone = sorted(set(range(len(watched.spans))) - set(dense))
        # Convolutions gain nothing from being fused.
        self._alone = [(Graph(files[settings.sensors[i].file]), watched.spans[i]) for i in alone]
        self._order = np.argsort(dense + alone)

    def __call__(self, frames: Floats) -> Floats:
        """E(NLL), Var(NLL) and the part of E(NLL) that is due to the sensor's level.

        They come as (steps, 3, sensors), with NaN where a sensor has too little data.
        """
        if self._window > 1 and self._fused:
            moments: Floats = self._fused(windows(frames.T, self._window))[0].transpose(1, 2, 0)
            return moments
        inputs = [frames[:, columns].swapaxes(0, 1) for columns in self._group_columns]
        parts: list[NDArray[Any]] = self._fused(*inputs) if self._fused else []
        for graph, span in self._alone:
            nll = graph(np.nan_to_num(frames[:, span]))[0]
            nll[np.isnan(frames[:, span]).any(axis=1)] = np.nan
            parts.append(
                np.column_stack([nll.mean(axis=1), nll.var(axis=1), np.zeros(len(nll))])[None]
            )
        return np.concatenate(parts).transpose(1, 2, 0).take(self._order, axis=2)
