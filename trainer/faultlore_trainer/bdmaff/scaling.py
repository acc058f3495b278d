"""The extractor's input scaling, which the paper leaves open."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.graphs import GraphBuilder

MAX_ROWS = 2000
MAX_DIRECTIONS = 256
NOISE_FLOOR = 0.3
"""Added to each direction's variance, so that whitening does not magnify mere noise."""
KNEE = 3.0
"""Deviations grow only logarithmically beyond about this many standard deviations."""


def scaling_nodes(g: GraphBuilder, frames: str, reference: Floats, whiten: bool) -> str:
    """Scale frames by the statistics of `reference`. An unusable value counts as the mean."""
    sample = np.ma.masked_invalid(reference[:: -(-len(reference) // MAX_ROWS)])
    mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    spread = np.where(spread > 1e-9 * np.abs(mean), spread, np.where(mean, np.abs(mean), 1))
    z = g.op("Div", g.op("Sub", frames, mean), spread)
    z = g.op("Where", g.op("IsNaN", z), 0.0, z)
    if not whiten:
        return z
    standard = ((sample - mean) / spread).filled(0)
    _, singular, directions = np.linalg.svd(standard, full_matrices=False)
    variances = singular**2 / len(standard)
    gains = (np.append(variances, 0) + NOISE_FLOOR) ** -0.5
    gains /= np.sqrt((variances * gains[:-1] ** 2).sum() / len(mean)) or 1
    # The weaker directions share one gain, so a wide frame needs no matrix of its width squared.
    directions = directions[:MAX_DIRECTIONS]
    kept, rest = gains[: len(directions)], gains[len(directions)]
    along = g.op("Mul", g.op("MatMul", z, directions.T), kept - rest)
    z = g.op("Add", g.op("Mul", z, rest), g.op("MatMul", along, directions))
    size = g.op("Log", g.op("Add", g.op("Div", g.op("Abs", z), KNEE), 1.0))
    return g.op("Mul", g.op("Mul", g.op("Sign", z), KNEE), size)
