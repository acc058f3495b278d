"""Fixed signal processing: one sensor's raw samples to its part of a frame."""

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_schemas.sensors import Sensor

BANDS = 64


def frame_width(sensor: Sensor) -> int:
    return {"raw": sensor.length, "bands": BANDS, "spectrum": sensor.length // 2}[sensor.transform]


def transformed(sensor: Sensor, samples: Floats) -> Floats:
    """(steps, sensor.length) to (steps, frame_width(sensor))."""
    if sensor.transform == "raw":
        return samples
    amplitudes: Floats = np.abs(np.fft.rfft(samples)[:, 1:]) / sensor.length
    if sensor.transform == "spectrum":
        return amplitudes
    edges = np.linspace(0, amplitudes.shape[1], BANDS, endpoint=False).astype(int)
    return np.log(np.add.reduceat(amplitudes**2, edges, axis=1) + 1e-30)
