"""From the engine's arrays to the results that users read."""

from typing import Any

import numpy as np
from pydantic_core import to_json as serialise

from faultlore_edge.core.arrays import Codes, Floats
from faultlore_edge.core.detection import Detections
from faultlore_edge.core.knowledge import Matching
from faultlore_edge.core.steps import Status
from faultlore_schemas.results import RankedFault, SensorScore, StatusName

STATUS_NAMES: list[Any] = [status.name.lower() for status in Status]
DECIMALS = 4


def to_json(message: object) -> bytes:
    """Strict JSON: NaN and infinities become null."""
    return serialise(message, inf_nan_mode="null")


def best_first(values: Floats, top: int) -> tuple[Any, Any]:
    """The index of each row's `top` largest values, in order, with NaN last."""
    order = (-values).argsort(axis=1, kind="stable")[:, :top]
    return np.arange(len(values))[:, None], order


def rankings(matcher: Matching, probabilities: Floats, top: int) -> list[list[RankedFault]]:
    faults, seen = matcher.faults, matcher.seen.tolist()
    best = best_first(probabilities, top)
    rows = zip(best[1].tolist(), probabilities[best].round(6).tolist(), strict=True)
    return [
        [
            {"fault": faults[i], "probability": probability, "seen": seen[i]}
            for i, probability in zip(*row, strict=True)
        ]
        for row in rows
    ]


def sensor_scores(
    names: tuple[str, ...], found: Detections, status: Codes, top: int
) -> list[list[SensorScore]]:
    worst = best_first(found.scores, top)
    columns = (
        worst[1],
        found.scores[worst].round(DECIMALS),
        found.uncertainty[worst].round(DECIMALS),
        status[worst],
    )
    return [
        [
            {
                "name": names[i],
                # NaN, from a sensor without data, is the one value that differs from itself.
                "score": score if score == score else None,
                "uncertainty": doubt if doubt == doubt else None,
                "status": STATUS_NAMES[code],
            }
            for i, score, doubt, code in zip(*row, strict=True)
        ]
        for row in zip(*(column.tolist() for column in columns), strict=True)
    ]


def showing(names: tuple[str, ...], found: Detections, top: int) -> list[list[str]]:
    # Shares are capped, so among those far beyond their limit a sensor's own score decides.
    strength = np.where(found.shares > 1, found.shares * np.fmax(found.scores, 1), 0)
    strongest = best_first(strength.round(DECIMALS), top)
    rows = zip(strongest[1].tolist(), strength[strongest].tolist(), strict=True)
    return [[names[i] for i, beyond in zip(*row, strict=True) if beyond] for row in rows]


def unusable(names: tuple[str, ...], status: Codes) -> list[dict[str, StatusName]]:
    found: list[dict[str, StatusName]] = [{} for _ in range(len(status))]
    if status.any():
        for step, sensor in np.argwhere(status).tolist():
            found[step][names[sensor]] = STATUS_NAMES[status[step, sensor]]
    return found
