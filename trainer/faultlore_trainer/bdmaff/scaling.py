"""The extractor's input scaling, which the paper leaves open."""

from collections.abc import Sequence

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.graphs import GraphBuilder

MAX_ROWS = 2000
MAX_DIRECTIONS = 256
NOISE_FLOOR = 0.3
"""Added to each direction's variance, so that whitening does not magnify mere noise."""
KNEE = 3.0
"""Deviations grow only logarithmically beyond about this many standard deviations."""
HEALTHY_ROWS_PER_INPUT = 2
"""With fewer, the faults' own frames join in setting the scale."""
FEW_SAMPLES_PER_INPUT = 10
LEAST_RELEVANCE = 0.02
"""Above zero, so that a later stage's fault still shows in an input that is mere noise so far."""


def are_few(frames: Floats) -> bool:
    return bool(len(frames) < FEW_SAMPLES_PER_INPUT * frames.shape[1])


def relevance(groups: Sequence[Floats]) -> Floats:
    """The share of each input's variance that lies between groups, beyond what chance gives."""
    parts = [np.ma.masked_invalid(rows) for rows in groups if len(rows)]
    every = np.ma.masked_invalid(np.vstack(groups))
    if len(every) == len(parts):
        return np.ones(every.shape[1])
    scatter = sum(rows.var(axis=0).filled(0) * len(rows) for rows in parts)
    unexplained = scatter / (len(every) - len(parts)) / every.var(axis=0, ddof=1)
    share: Floats = (1 - unexplained).filled(1).clip(LEAST_RELEVANCE)
    return share


def scaling_nodes(
    g: GraphBuilder, frames: str, healthy: Floats, faults: Sequence[Floats], whiten: bool
) -> str:
    """Scale frames by health where enough of it is known. An unusable value counts as the mean."""
    healthy_suffices = len(healthy) >= HEALTHY_ROWS_PER_INPUT * healthy.shape[1]
    reference = healthy if healthy_suffices else np.vstack([healthy, *faults])
    sample = np.ma.masked_invalid(reference[:: -(-len(reference) // MAX_ROWS)])
    mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    spread = np.where(spread > 1e-9 * np.abs(mean), spread, np.where(mean, np.abs(mean), 1))
    if whiten and not healthy_suffices and are_few(reference):
        # Standardised, a tone in one bin of a spectrum is lost among hundreds of bins of noise.
        spread /= relevance([healthy, *faults])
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
