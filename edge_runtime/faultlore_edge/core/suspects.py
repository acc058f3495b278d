"""Sensor or process? A sensor is suspect when everything else is in order without it."""

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.relations import Relations

NOBODY = -1
NEAR_TIE = 0.8
"""Sensors that only predict each other have the same residual; their own scores decide."""


def suspect(relations: Relations, recent: Floats, own: Floats, flagged: Bools) -> int:
    """`recent` holds the last few steps' levels, and `own` each sensor's own level now.

    `flagged` sensors are stuck or out of range.
    """
    troubled = np.flatnonzero(flagged | (own > 1))
    if len(troubled) > 1 or len(own) == 1:
        return int(troubled[0]) if flagged.all() and len(own) == 1 else NOBODY
    if len(troubled):
        candidate = int(troubled[0])
    else:
        misfit = ((relations.residuals(recent)[0] / relations.spread) ** 2).sum(axis=0)
        candidate = int(np.where(misfit >= NEAR_TIE * misfit.max(), own, -np.inf).argmax())
    remaining = np.abs(relations.evidence(recent, candidate).mean(axis=0))
    return candidate if remaining.max() <= 1 else NOBODY
