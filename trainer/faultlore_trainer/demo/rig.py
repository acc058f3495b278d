"""A simulated pump loop, sampled once a second.

    tank -> strainer -> pump -> valve -> flow meter -> cooler -> tank

A variable-speed drive follows the load. The flow settles where the pump's curve meets the loop's;
temperatures follow with a lag. A fault changes the physics, never a sensor's reading directly.
"""

import csv
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.steps import iso_times

# Each instrument's noise, in its own unit: rpm, m3/h, bar, bar, A, mm/s, deg C, deg C.
NOISE = {
    "speed": 2.0,
    "flow": 0.25,
    "suction_pressure": 0.006,
    "discharge_pressure": 0.015,
    "motor_current": 0.08,
    "vibration": 0.06,
    "bearing_temp": 0.08,
    "fluid_temp": 0.05,
}
SENSORS = tuple(NOISE)
FAULTS = (
    "clogged strainer",
    "throttled valve",
    "worn impeller",
    "worn bearing",
    "fouled cooler",
    "pipe leak",
    "cavitation",
)

STEP_NS = 1_000_000_000
START_NS = int(np.datetime64("2026-03-02T08:00:00", "ns").astype(np.int64))


class Injection(NamedTuple):
    """A fault from step `start` until just before `stop`. Severity 1 is plain to see."""

    fault: str
    start: int
    stop: int
    severity: float = 1.0


class Run(NamedTuple):
    times: Ints
    """(steps,) nanoseconds since 1970."""
    values: Floats
    """(steps, sensors) in the order of SENSORS."""


def lagged(target: Floats, seconds: float) -> Floats:
    """A first-order lag that starts settled."""
    return np.array(list(accumulate(target.tolist(), lambda y, x: y + (x - y) / seconds)))


def wander(rng: np.random.Generator, steps: int, seconds: float) -> Floats:
    """Noise of unit variance that forgets its past in about `seconds`."""
    kicks = rng.standard_normal(steps)
    kicks[1:] *= np.sqrt(2 * seconds - 1)
    return lagged(kicks, seconds)


def true_values(
    speed: Floats, ambient: Floats, fault: dict[str, Floats], bubbles: Floats
) -> list[Floats]:
    """What perfect instruments would read. Speed and flows are fractions of the duty point."""
    cavitation, bearing = fault["cavitation"], fault["worn bearing"]
    strainer = 0.3 * (1 + 1.5 * fault["clogged strainer"])
    valve = 2.7 * (1 + 0.4 * fault["throttled valve"])
    delivered = 1 / (1 + 0.15 * fault["pipe leak"])
    head_lost = 0.15 * fault["worn impeller"] + cavitation * (0.04 + 0.04 * bubbles)

    # In bar: shut-off head - droop * pumped^2 = strainer * pumped^2 + valve * flow^2.
    shut_off, droop = 4.0 * speed**2 * (1 - head_lost), 1.0
    pumped = np.sqrt(shut_off / (droop + strainer + valve * delivered**2))
    flow = pumped * delivered
    suction = 1.2 - strainer * pumped**2
    discharge = 1.2 + valve * flow**2

    power = 0.45 * speed**3 + 0.55 * speed**2 * pumped + 0.05 * bearing * speed
    roughness = 1.2 * bearing + 0.3 * fault["worn impeller"] + cavitation * (0.6 + 0.3 * bubbles)
    vibration = 1.8 * speed * (1 + np.abs(roughness))
    fluid = ambient + lagged(8.0 * power * (1 + 1.2 * fault["fouled cooler"]), 30)
    bearing_temp = lagged(0.5 * (ambient + fluid) + speed * (20 + 12 * bearing), 20)
    current = 4 + 18 * power / speed
    return [1450 * speed, 40 * flow, suction, discharge, current, vibration, bearing_temp, fluid]


def simulate_schedule(
    steps: int,
    injections: Sequence[Injection],
    *,
    load: float = 1.0,
    seed: int = 0,
    start_ns: int = START_NS,
) -> Run:
    """One unbroken run in which faults come and go. The rig's usual loads are 0.9 to 1.1."""
    drive, weather, bubbles, instruments = np.random.default_rng(seed).spawn(4)
    severities = {fault: np.zeros(steps) for fault in FAULTS}
    for fault, start, stop, severity in injections:
        severities[fault][start:stop] = severity
    speed = load * (1 + 0.025 * lagged(wander(drive, steps, 60), 5))
    ambient = 22 + 0.6 * lagged(wander(weather, steps, 600), 30)
    exact = np.column_stack(true_values(speed, ambient, severities, wander(bubbles, steps, 1.5)))
    values = exact + instruments.standard_normal(exact.shape) * list(NOISE.values())
    return Run(start_ns + STEP_NS * np.arange(steps), values.round(4))


def simulate(
    steps: int,
    *,
    fault: str | None = None,
    onset: int = 0,
    severity: float = 1.0,
    load: float = 1.0,
    seed: int = 0,
    start_ns: int = START_NS,
) -> Run:
    """A run that is healthy throughout, or has `fault` from step `onset` to its end."""
    injections = [Injection(fault, onset, steps, severity)] if fault else []
    return simulate_schedule(steps, injections, load=load, seed=seed, start_ns=start_ns)


def write_recording(path: Path, run: Run) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["time", *SENSORS])
        rows = zip(iso_times(run.times), run.values.tolist(), strict=True)
        table.writerows([time, *values] for time, values in rows)
    return path
