"""What each fault should look like: measured if it was seen, guessed from its row if not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.names import HEALTHY

TINY = 1e-12
FEATURES_PER_FAULT = 7


class Prototypes(NamedTuple):
    means: Floats
    """(measured + guessed + 1, compared). The last is a fault of which nothing is known."""
    doubt: Floats
    """(compared, compared) the covariance of a guess's error."""


def prototypes(
    descriptions: Descriptions,
    measured: Sequence[str],
    guessed: Sequence[str],
    memory: Memory,
    settings: DiagnosisSettings,
) -> Prototypes:
    """A Gaussian process from rows of the sheet to mean features. It needs one seen fault."""
    means = dict(zip(memory.names, memory.means[:, : settings.compared], strict=True))
    origin = means.get(HEALTHY, np.zeros(settings.compared))
    effects = np.array([means[name] for name in memory.seen]) - origin
    known, asked = kernel_rows(descriptions.of(memory.seen), descriptions.of(guessed), settings)
    own = settings.offset + descriptions.blank_share(memory.seen)
    common = common_variance(effects)
    inverse = np.linalg.inv(known @ known.T + common + np.diag(own))
    dual = inverse @ effects
    guesses = origin + asked @ (known.T @ dual) + common * dual.sum(axis=0)

    # A seen fault's own offset, offset * dual, is trusted the more the oftener it was recorded.
    episodes = memory.episodes[[name != HEALTHY for name in memory.names]]
    distrust = settings.offset * settings.drift / (settings.drift + episodes)
    means = dict(zip(memory.seen, origin + effects - distrust[:, None] * dual, strict=True))

    # Each seen fault, guessed from the others, shows how guesses go wrong.
    precision = np.diag(inverse)
    errors = dual * np.sqrt(np.mean(1 / precision) / precision)[:, None]
    doubt = errors.T @ errors / len(errors)
    anywhere = np.eye(len(doubt)) * (np.diag(doubt).mean() + TINY)
    # A few faults among many features say little of where the next one will lie.
    sparse = 0 if settings.additive else 1 - (FEATURES_PER_FAULT * len(errors) / len(doubt)) ** 2
    doubt += max(settings.isotropy, sparse) * (anywhere - doubt)
    return Prototypes(np.vstack([*(means[name] for name in measured), guesses]), doubt)


def common_variance(effects: Floats) -> float:
    """What all faults share, against 1 for what tells them apart.

    It is large where health was recorded under other conditions than the faults.
    """
    if len(effects) < 3:
        return 1.0
    shared, apart = (effects.mean(axis=0) ** 2).sum(), effects.var(axis=0, ddof=1).sum()
    return float(np.clip(shared / (apart + TINY), len(effects) / 3, 1e3))


def kernel_rows(seen: Floats, asked: Floats, settings: DiagnosisSettings) -> tuple[Floats, Floats]:
    """Rows of A, scaled so that their dot products say how alike two faults are.

    A faint average of the seen rows is appended to `asked`: faint, or it would rival a lone one.
    """
    rows = np.vstack([seen, asked])
    if settings.additive:
        rows /= np.sqrt((seen**2).sum(axis=1).mean() + TINY)
    else:
        # Sharing a rare attribute says more than sharing a common one, and a long description
        # does not make a fault stronger.
        rows /= np.sqrt(seen.sum(axis=0).clip(1))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + TINY
    known = rows[: len(seen)]
    return known, np.vstack([rows[len(seen) :], known.sum(axis=0) / (len(known) + 2)])
