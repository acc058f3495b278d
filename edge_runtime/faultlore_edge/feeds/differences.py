"""How one sensor's live samples differ from those that an export was trained on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.health import LARGEST
from faultlore_edge.durations import duration
from faultlore_schemas.intake import SensorLimits

RATE_TOLERANCE = 1.4
SKEW_SECONDS = 5.0
FAR_BANDS, FAR_SHARE = 2.0, 0.02
"""Far is this many widths of the healthy band beyond it, and this share of its size."""
SPREAD_TOLERANCE = 5.0
UNITS = {
    "°F for °C": (1 / 1.8, -32 / 1.8),
    "°C for °F": (1.8, 32.0),
    "K for °C": (1.0, -273.15),
    "°C for K": (1.0, 273.15),
    **{f"a unit that reads {10**k:,} times more": (10.0**-k, 0.0) for k in (1, 2, 3, 5, 6)},
    **{f"a unit that reads {10**k:,} times less": (10.0**k, 0.0) for k in (1, 2, 3, 5, 6)},
    "psi for bar": (0.0689476, 0.0),
    "bar for psi": (14.5038, 0.0),
}
"""Common mix-ups, each with the scale and offset that undo it."""


class Heard(NamedTuple):
    time: int | None
    arrival: int
    level: float
    spread: float


def roughly(seconds: float) -> str:
    """To two digits, so that sensors with the same trouble get the same words."""
    return duration(float(f"{seconds:.2g}"))


def differences(
    heard: Sequence[Heard], limits: SensorLimits, step_seconds: float | None, on_change: bool
) -> Iterator[str]:
    """Each reads `kind: what the sensor does`."""
    if heard and step_seconds:
        yield from rate(heard, step_seconds * limits.every, on_change)
    yield from skew(heard, step_seconds or 0)
    good = [sample for sample in heard if abs(sample.level) <= LARGEST]
    if 2 * len(good) < len(heard):
        yield "bad values: sends mostly text, blanks or a bad quality"
    if good:
        yield from level(float(np.median([sample.level for sample in good])), limits)
        spread = float(np.median([sample.spread for sample in good]))
        if limits.spread and not 1 / SPREAD_TOLERANCE < spread / limits.spread < SPREAD_TOLERANCE:
            yield (
                f"out of range: swings by {spread:.3g}, but by {limits.spread:.3g} in training; "
                "a wrong unit?"
            )


def rate(heard: Sequence[Heard], expected: float, on_change: bool) -> Iterator[str]:
    times = np.unique([sample.arrival if sample.time is None else sample.time for sample in heard])
    if len(times) == 1:
        if heard[-1].arrival - heard[0].arrival > 2 * expected * 1e9:
            yield "frozen clock: repeats one time"
        return
    interval = float(np.median(np.diff(times))) / 1e9
    slow = interval > expected * RATE_TOLERANCE and not on_change
    if slow or interval < expected / RATE_TOLERANCE:
        effect = "steps will lack it" if slow else "only one sample a step is used"
        yield (
            f"wrong rate: comes every {roughly(interval)}, "
            f"but every {roughly(expected)} in training; {effect}"
        )


def skew(heard: Sequence[Heard], step_seconds: float) -> Iterator[str]:
    if not (leads := [(s.time - s.arrival) / 1e9 for s in heard if s.time is not None]):
        return
    lead = float(np.median(leads))
    if lead > SKEW_SECONDS or -lead > max(SKEW_SECONDS, step_seconds):
        hours = abs(lead) / 3600
        zoned = 0.4 < hours < 14.1 and abs(2 * hours - round(2 * hours)) < 0.02
        yield (
            f"clock skew: is stamped {roughly(abs(lead))} {'ahead of' if lead > 0 else 'behind'} "
            f"this machine's clock{'; a local time? Set the timezone of its feed' * zoned}"
        )


def level(value: float, limits: SensorLimits) -> Iterator[str]:
    low, high = limits.band
    margin = max(FAR_BANDS * (high - low), FAR_SHARE * max(abs(low), abs(high)))
    if low - margin <= value <= high + margin:
        return
    hint = "a wrong unit, a fault, or a machine at rest?"
    fitting = [
        (abs(value * scale + offset - (low + high) / 2), name, scale, offset)
        for name, (scale, offset) in UNITS.items()
        if value and low - margin / 8 <= value * scale + offset <= high + margin / 8
    ]
    if fitting:
        _, name, scale, offset = min(fitting)
        hint = f"{name}? Then set scale = {scale:.6g}{f', offset = {offset:.6g}' * bool(offset)}"
    yield f"out of range: reads {value:.4g}, far from {low:.4g} to {high:.4g} in training; {hint}"
