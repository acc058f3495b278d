"""What each sensor's autoencoder gives on healthy time that it has not learned from."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_schemas.detection import SensorCalibration
from faultlore_trainer.detection.limits import Limits
from faultlore_trainer.detection.record import folds
from faultlore_trainer.detection.scaling import Scaling

BLOCK = 1024
SHAPE_TAIL = 3.0
"""Unseen variation of many features at once stays within this many times its mean."""
LEAST_NLL, LEAST_LIMIT = 0.01, 1.5
LEAST_DISAGREEMENT = 0.01
"""Members are taken to differ by at least this share of the healthy NLL."""
NEVER = 1e100


def dense_calibration(
    file: str, graph: Graph, inputs: Floats, scaling: Scaling, limits: Limits, tolerance: float
) -> SensorCalibration:
    """Each step is judged by the one member that did not learn from it.

    A waveform's bands may be off by `tolerance` on top of what the record suggests.
    """
    nll = _member_nll(graph, inputs)
    held_out = nll[np.arange(len(nll)), folds(len(nll))]
    scaled = map(scaling.scaled, _blocks(inputs))
    whole, level = np.hstack([((x[:, :-1] ** 2).sum(axis=1) / 2, x[:, -1]) for x in scaled])
    shape = held_out - level**2 / 2
    # Usual movements are reconstructed only up to their usual size, so the errors that the record
    # shows have a lighter tail than those to come. The movements themselves show the true one.
    reach = max(limits.energy(shape), shape.mean() + limits.energy(whole) - whole.mean())
    unseen, slack = scaling.unseen[:-1], tolerance * scaling.slack
    allowance = max(SHAPE_TAIL * unseen.sum(), limits.deviations**2 * unseen.max())
    shape_limit = reach + (allowance + slack[:-1] @ slack[:-1]) / 2
    level_limit = limits.offset(level, scaling.unseen[-1]) + slack[-1]
    healthy = max(held_out.mean(), scaling.least_nll, LEAST_NLL)
    return _relative(file, healthy, nll, shape_limit, level_limit**2 / 2)


def convolutional_calibration(
    file: str, graph: Graph, later_spectra: Floats, limits: Limits
) -> SensorCalibration:
    """A few late cycles say little about the next ones, so the NLL may also double."""
    nll = _member_nll(graph, later_spectra)
    healthy = max(nll.mean(), LEAST_NLL)
    return _relative(file, healthy, nll, limits.energy(nll.mean(axis=1)) + healthy, 0.0)


def unwatched(file: str) -> SensorCalibration:
    """For a sensor with too few healthy values to learn from: it always scores 1."""
    return SensorCalibration(file=file, nll=NEVER, variance=NEVER, limit=NEVER, level_limit=NEVER)


def _relative(
    file: str, healthy: float, nll: Floats, shape_limit: float, level_limit: float
) -> SensorCalibration:
    return SensorCalibration(
        file=file,
        nll=healthy,
        variance=max(nll.var(axis=1).mean(), (LEAST_DISAGREEMENT * healthy) ** 2),
        limit=max(shape_limit / healthy, LEAST_LIMIT),
        level_limit=max(level_limit / healthy, LEAST_NLL),
    )


def _blocks(inputs: Floats) -> list[Floats]:
    return np.split(inputs, range(BLOCK, len(inputs), BLOCK))


def _member_nll(graph: Graph, inputs: Floats) -> Floats:
    return np.concatenate([graph(block)[0] for block in _blocks(inputs)])
