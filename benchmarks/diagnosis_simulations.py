"""Two simulated plants on which a fault never recurs as it was recorded."""

import zlib

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_trainer.demo.rig import lagged, wander

LOOP_SENSORS = ("shake_x", "shake_y", "current", "pressure", "motor", "water", "voltage", "flow")
LOOP_SHEET = [
    row.split(",")
    for row in (
        "fault,less flow,more pressure,shakes,unsteady flow,hot,signs",
        "inlet valve,1,0,0,0,0,flow falls",
        "outlet valve,1,1,0,0,0,flow falls; pressure rises",
        "imbalance,0,0,1,0,0,shake_x rises; shake_y rises",
        "air in the line,1,0,0,1,0,flow falls; flow noisy",
        "hot water,0,0,0,0,1,water rises",
        "cavitation,1,0,1,1,0,flow falls; flow noisy; shake_x rises",
    )
]
LOOP_FAULTS = [row[0] for row in LOOP_SHEET[1:]]

RATE, SAMPLES = 12_000, 2048
IMPACTS_PER_TURN = {"outer": 3.585, "inner": 5.415, "ball": 4.713}
SIZES = ("small", "medium", "large")
BEARINGS = [f"{place} {size}" for place in IMPACTS_PER_TURN for size in SIZES]
BEARING_SHEET = [["fault", "place", "size"], *([name, *name.split()] for name in BEARINGS)]


def seeded(*keys: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def water_loop(steps: int, fault: str | None, onset: int, day: int) -> Floats:
    """(steps, LOOP_SENSORS) at 1 Hz. Each day has its own temperatures, and they wander.

    The pressure and the flow are read in coarse steps, and a fault's severity varies by day.
    """
    rng = seeded(fault, day)
    on = lagged(rng.uniform(0.6, 1.6) * (np.arange(steps) >= onset), 4)
    inlet, outlet, imbalance, air, hot, cavitation = (on * (fault == name) for name in LOOP_FAULTS)

    def noise(size: float | Floats) -> Floats:
        return size * rng.standard_normal(steps)

    def temperature(usual: float, daily: float, ripple: float) -> Floats:
        warming = rng.normal(0, daily / 4000) * np.arange(steps)
        slow = ripple * lagged(wander(rng, steps, 200), 20)
        return rng.normal(usual, daily) + warming + slow + noise(ripple / 6)

    bubbles = wander(rng, steps, 2)
    shaking = 1 + 0.3 * imbalance * (1 + noise(0.2)) + 0.12 * cavitation * (1 + 0.3 * bubbles)
    shakes = [usual * (shaking + rng.normal(0, 0.01) + noise(0.015)) for usual in (0.027, 0.04)]
    pressure = np.round((0.05 + 0.3 * outlet + noise(0.25)) / 0.33) * 0.33
    lost = 2 * (inlet + outlet) + air * (1.5 + 1.5 * bubbles) + cavitation * (5 + 3 * bubbles)
    flow = np.round(rng.normal(32, 0.2) - lost + noise(0.4))
    motor, water = temperature(72, 3, 0.3), temperature(26, 0.8, 0.03) + 5 * lagged(hot, 40)
    return np.column_stack(
        [*shakes, 1 + noise(0.27), pressure, motor, water, 230 + noise(11), flow]
    )


def bearing(name: str, load: int, cycles: int) -> dict[str, Floats]:
    """Two accelerometers' waveforms for one of BEARINGS, or for any other name a sound bearing.

    Every bearing rings in its own way. The load, 0 to 3, slows the shaft and recolours the noise.
    """
    rng, own = seeded(name, load), seeded(name)
    turns = (1797 - 22 * load) / 60 / RATE * np.arange(cycles * SAMPLES)
    impacts = np.zeros(len(turns))
    if name in BEARINGS:
        place, size = name.split()
        phase = IMPACTS_PER_TURN[place] * turns + rng.normal(0, 6e-4, len(turns)).cumsum()
        at = np.flatnonzero(np.diff(np.maximum.accumulate(phase) // 1))
        swing = {"outer": 0.0, "inner": 1.0, "ball": 0.4}[place]
        passing = np.exp(np.cos(2 * np.pi * swing * turns[at]) - 1)
        strength = (1.6 ** SIZES.index(size)) * own.lognormal(0, 0.4) * rng.lognormal(0, 0.2)
        erratic = rng.lognormal(0, 0.7 if place == "ball" else 0.2, len(at))
        impacts[at] = (5 if place == "ball" else 15) * strength * passing * erratic
    hertz = np.fft.rfftfreq(len(turns), 1 / RATE)

    def colour(source: np.random.Generator, depth: float) -> Floats:
        return np.exp(np.interp(hertz, np.linspace(0, RATE / 2, 25), source.normal(0, depth, 25)))

    waveforms = {}
    for sensor, share in ("drive_end", 1.0), ("fan_end", 0.3):
        ringing = sum(1 / (1 + 1j * (hertz - peak) / 250) for peak in (1300, 2800, 3400))
        struck = share * np.fft.rfft(impacts) * ringing * colour(own, 0.5)
        hum = np.fft.rfft(rng.standard_normal(len(turns))) / (1 + hertz / 800) * colour(own, 0.25)
        path = colour(seeded(sensor), 0.5) * colour(seeded(sensor, load), 0.2) * colour(rng, 0.15)
        waveforms[sensor] = np.fft.irfft((struck + hum) * path).reshape(cycles, SAMPLES)
    return waveforms
