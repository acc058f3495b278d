"""Simulated plants on which a detector is easily fooled into false alarms.

Each function takes a seed and gives a Trial. Values are (steps, raw samples of every sensor).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.demo import rig

ONSET = 100
FAULT_STEPS = 200


@dataclass(frozen=True)
class Trial:
    training: list[Floats]
    healthy: list[Floats]
    """Later recordings in which nothing is wrong."""
    faulty: list[Floats]
    """Recordings with a fault from step `onset` on."""
    onset: int = ONSET
    samples: int = 1
    """Raw samples of each sensor in a step."""


def shifted(values: Floats, columns: int | slice, change: Floats | float) -> Floats:
    faulty = values[: ONSET + FAULT_STEPS].copy()
    faulty[ONSET:, columns] += change
    return faulty


def warming_pump(seed: int) -> Trial:
    """400 rows of a pump loop whose temperatures are still drifting, then five times as many."""
    rng, steps = np.random.default_rng(seed), 2400
    time, noise = np.arange(steps), rng.standard_normal((8, steps))

    def temperature(rise: float, swing: float) -> Floats:
        warming = rng.uniform(-1, 1) * rise * (1 - np.exp(-time / rng.uniform(500, 5000)))
        return warming + swing * rig.lagged(rig.wander(rng, steps, 3000), 10)

    casing, fluid = temperature(8, 2), temperature(2, 0.1)
    values = np.column_stack(
        [
            0.027 + 3e-4 * (noise[0] + 0.2 * casing + 0.3 * rig.wander(rng, steps, 200)),
            0.040 + 7e-4 * (noise[1] + 0.4 * rig.wander(rng, steps, 100)),
            1.0 + 0.27 * (0.8 * noise[2] + 0.6 * rig.wander(rng, steps, 3)),
            0.055 + 0.328 * np.round(0.75 * noise[3]),
            75 + casing + 0.08 * noise[4],
            26 + fluid + 0.004 * noise[5],
            231 + 10 * noise[6],
            np.round(32 + 0.4 * noise[7] + 0.1 * rig.wander(rng, steps, 300)),
        ]
    )
    later = values[400:]
    shaking = 0.002 + 0.001 * rng.standard_normal((FAULT_STEPS, 2))
    heating = np.linspace(0, 5, FAULT_STEPS)
    faults = [shifted(later, 7, -2), shifted(later, slice(2), shaking), shifted(later, 5, heating)]
    return Trial([values[:400]], [later], faults)


def _drifting(drift: Floats, rng: np.random.Generator) -> Trial:
    """Three unrelated drifting sensors and two steady ones, known from the first 400 rows."""
    values = np.column_stack([drift, rng.standard_normal((len(drift), 2))])
    noisy = 3 * np.diff(drift[:, 0]).std() * rng.standard_normal(FAULT_STEPS)
    later = values[400:]
    return Trial([values[:400]], [later], [shifted(later, 3, 4), shifted(later, 0, noisy)])


def random_walks(seed: int) -> Trial:
    """Sensors that never turn back, watched for five times as long as they were recorded."""
    rng = np.random.default_rng(seed)
    return _drifting(rng.standard_normal((2400, 3)).cumsum(axis=0), rng)


def part_of_a_day(seed: int) -> Trial:
    """Temperatures that follow the day, recorded for between a twentieth and a quarter of it."""
    rng = np.random.default_rng(seed)
    days = np.arange(2400)[:, None] / rng.uniform(1600, 8000, 3) + rng.random(3)
    return _drifting(np.sin(2 * np.pi * days) + 0.03 * rng.standard_normal(days.shape), rng)


def _rig_faults(seed: int, load: float) -> list[Floats]:
    steps = ONSET + FAULT_STEPS
    runs = [rig.simulate(steps, fault=f, onset=ONSET, load=load, seed=seed) for f in rig.FAULTS]
    return [run.values for run in runs]


def short_rig(seed: int) -> Trial:
    """The demo rig, known from 400 rows at one load."""
    values = rig.simulate(3400, seed=seed).values
    return Trial([values[:400]], [values[400:]], _rig_faults(seed + 100, 1.0))


def rig_at_three_loads(seed: int) -> Trial:
    """Trained at three loads; later it also runs between them and a little beyond."""
    training = [rig.simulate(600, load=x, seed=seed + 100 * i) for i, x in enumerate((0.9, 1, 1.1))]
    later = [rig.simulate(1000, load=x, seed=seed + 500) for x in (0.88, 0.95, 1.05, 1.12)]
    faults = _rig_faults(seed + 600, 1.05)
    return Trial([run.values for run in training], [run.values for run in later], faults)


def switching_modes(seed: int) -> Trial:
    """Six sensors, recorded once in each of three modes, that later jump between the modes."""
    rng = np.random.default_rng(seed)
    modes = rng.normal(0, 20, (3, 6))

    def run(schedule: list[int], dwell: int) -> Floats:
        means = modes[np.repeat(schedule, dwell)]
        return means + rng.standard_normal(means.shape)

    faults = [shifted(run([mode], 300), rng.integers(6), 8) for mode in range(3)]
    return Trial([run([m], 400) for m in range(3)], [run([0, 2, 1, 0, 1, 2] * 3, 150)], faults)


def single_sensor(seed: int) -> Trial:
    """One noisy, sluggish sensor and 300 rows."""
    rng = np.random.default_rng(seed)
    values = (rig.wander(rng, 3300, 10) + 0.5 * rng.standard_normal(3300))[:, None]
    noisy = 2 * rng.standard_normal(FAULT_STEPS)
    return Trial([values[:300]], [values[300:]], [shifted(values[300:], 0, x) for x in (8, noisy)])


def more_sensors_than_rows(seed: int) -> Trial:
    """150 sensors driven by five hidden causes, and 100 rows."""
    rng, steps = np.random.default_rng(seed), 1100
    causes = np.column_stack([rig.wander(rng, steps, memory) for memory in (2, 5, 10, 20, 40)])
    values = causes @ rng.standard_normal((5, 150)) + 0.3 * rng.standard_normal((steps, 150))
    faults = [shifted(values[100:], 0, 4), shifted(values[100:], slice(10), 3)]
    return Trial([values[:100]], [values[100:]], faults)


def odd_signals(seed: int) -> Trial:
    """A constant, a flag, a held analyser, counters, coarse readings, spikes and dropouts."""
    rng, steps = np.random.default_rng(seed), 5000
    load, noise = rig.wander(rng, steps, 15), rng.standard_normal((3, steps))
    values = np.column_stack(
        [
            load + 0.1 * noise[0],
            2 * load + 0.2 * noise[1],
            np.full(steps, 50.0),
            np.cumsum(rng.random(steps) < 0.01) % 2,
            np.repeat(rng.standard_normal(steps // 50), 50),
            np.cumsum(5 + load),
            np.arange(steps) // 60,
            np.round(20 + 0.7 * rig.wander(rng, steps, 3000)),
            noise[2] + 50 * (rng.random(steps) < 0.001),
            rng.standard_t(3, steps),
        ]
    )
    values[:, :2][rng.random((steps, 2)) < 0.05] = np.nan
    faults = [shifted(values[1000:], 0, 2), shifted(values[1000:], 2, 10)]
    return Trial([values[:1000]], [values[1000:]], faults)


def bearing_at_other_loads(seed: int) -> Trial:
    """30 waveforms at one load; later the speed is up to 4% off, and the level up to 25%."""
    rng, time = np.random.default_rng(seed), np.arange(2048) / 12_000
    ring = np.exp(-900 * time[:60]) * np.sin(2 * np.pi * 3300 * time[:60])
    colour = np.exp(-np.arange(12) / 2)

    def waveform(speed: float, level: float, damage: float) -> Floats:
        phases = 2 * np.pi * (np.outer([1, 2, 12, 35], 30 * speed * time) + rng.random((4, 1)))
        hum = [0.5, 0.3, 0.6, 0.8] @ np.sin(phases)
        hiss = np.convolve(0.4 * rng.standard_normal(len(time)), colour, "same")
        knocks = np.diff(np.floor(107 * speed * time + rng.random()), append=0) > 0
        return level * (hum + hiss + damage * np.convolve(knocks, ring, "same"))

    def run(cycles: int, speed: float = 1, level: float = 1, damage: float = 0) -> Floats:
        return np.array([waveform(speed, level, damage) for _ in range(cycles)])

    later = [run(40, speed, level) for speed, level in ((1, 1), (0.98, 0.85), (0.96, 1.25))]
    faults = [np.vstack([run(5, 0.98), run(20, 0.98, damage=damage)]) for damage in (5, 10)]
    return Trial([run(30)], later, faults, onset=5, samples=len(time))


def few_cycles(seed: int) -> Trial:
    """20 cycles of a press with three sensors, while its oil slowly warms."""
    rng, count = np.random.default_rng(seed), 220
    phase = np.linspace(0, 1, 60)
    oil = (rig.wander(rng, count, 100) + np.linspace(0, 2, count))[:, None]
    force = 1 + 0.01 * rng.standard_normal((count, 1))
    stroke = np.sin(np.pi * phase) ** 2
    exact = np.hstack([100 * stroke * force, (10 + 0.1 * oil) * (phase > 0.3), 40 + oil + phase])
    values = exact + rng.standard_normal(exact.shape) * np.repeat([0.5, 0.1, 0.03], 60)
    weak, late = values[20:45].copy(), values[20:45].copy()
    weak[5:, :60] *= 0.9
    late[5:, 78:81] = 0
    return Trial([values[:20]], [values[20:]], [weak, late], onset=5, samples=60)


PLANTS: tuple[Callable[[int], Trial], ...] = (
    warming_pump,
    random_walks,
    part_of_a_day,
    short_rig,
    rig_at_three_loads,
    switching_modes,
    single_sensor,
    more_sensors_than_rows,
    odd_signals,
    bearing_at_other_loads,
    few_cycles,
)
