"""The coalitional paper's steps 1 to 11: do a model's sensor scores blame the drifting sensors?"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_trainer.coalitional import metrics

RUN_IN, BREAKDOWN, TRAINING_SHARE = 0.10, 0.05, 0.20
HYDRAULIC_THINNING = 4

Cycles = dict[str, Floats]
"""Each sensor's raw samples, (cycles, samples)."""
Scorer = Callable[[Cycles], Mapping[str, Floats]]
"""Cycles to each explanation method's scores, (cycles, sensors)."""


@dataclass(frozen=True)
class Trial:
    """One method on one trajectory with one choice of shifting sensors."""

    method: str
    shifting: tuple[str, ...]
    g_sdc: float
    g_sser: float
    seqi: float
    pearson: float
    scores: Floats


def bearings(data: Path) -> dict[str, Cycles]:
    """Step 1 for PRONOSTIA: each bearing's run to failure."""
    runs = {}
    for path in sorted((data / "pronostia").glob("bearing*.npz")):
        with np.load(path) as run:
            runs[path.stem] = {name: run[name].astype(float) for name in ("horizontal", "vertical")}
    return runs


def hydraulic_decline(data: Path) -> Cycles:
    """Step 1 for the hydraulic rig, played backwards so that its cooler goes from good to bad."""
    with np.load(data / "hydraulic" / "cycles.npz") as rig:
        return {name: rig[name][::-HYDRAULIC_THINNING].astype(float) for name in rig.files}


def split(trajectory: Cycles) -> tuple[Cycles, Cycles]:
    """Steps 2 and 4: drop the run-in and the breakdown, then train on the first cycles."""
    count = len(next(iter(trajectory.values())))
    start, stop = round(RUN_IN * count), count - round(BREAKDOWN * count)
    cut = start + round(TRAINING_SHARE * (stop - start))
    return (
        {name: cycles[start:cut] for name, cycles in trajectory.items()},
        {name: cycles[cut:stop] for name, cycles in trajectory.items()},
    )


def shifting_sets(sensors: int) -> list[Bools]:
    """Step 10: each sensor alone, then all but each sensor."""
    alone = np.eye(sensors, dtype=bool)
    return list(alone) if sensors == 2 else [*alone, *~alone]


def trials(
    trajectory: Cycles,
    fit: Callable[[Cycles], Scorer],
    *,
    seed: int = 0,
    posthoc: Collection[str] = (),
    finished: Collection[str] = (),
) -> Iterator[Trial]:
    """Steps 2 to 10 on one trajectory. `fit` does steps 3 and 5, and its scorer step 7.

    The scorer is given the training cycles and then the test cycles, so that the first moving
    average is the healthy mean. Methods in `posthoc` are averaged but not normalised; those in
    `finished` do their own smoothing and are taken as they are.
    """
    training, test = split(trajectory)
    score = fit(training)
    names = list(trajectory)
    window, length = len(training[names[0]]), len(test[names[0]])
    rng = np.random.default_rng(seed)
    for shifting in shifting_sets(len(names)):
        # Step 6: a sensor that is not shifting repeats cycles drawn from its training data.
        drawn = rng.integers(window, size=length)
        cycles = {
            name: np.vstack([training[name], test[name] if shifts else training[name][drawn]])
            for name, shifts in zip(names, shifting, strict=True)
        }
        for method, raw in score(cycles).items():
            scores = raw[window:] if method in finished else _step_8(raw, window, method in posthoc)
            yield Trial(
                method,
                tuple(np.array(names)[shifting].tolist()),
                metrics.g_sdc(scores, shifting),
                metrics.g_sser(scores, shifting),
                metrics.seqi(scores, shifting),
                metrics.pearson(scores, shifting),
                scores,
            )


def _step_8(scores: Floats, window: int, posthoc: bool) -> Floats:
    averaged: Floats = sliding_window_view(scores, window, axis=0).mean(axis=-1)
    return averaged[1:] if posthoc else averaged[1:] / np.maximum(averaged[0], np.finfo(float).tiny)
