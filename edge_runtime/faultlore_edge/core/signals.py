"""Fixed signal processing: one sensor's raw samples to its part of a frame."""

from functools import cache

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_schemas.sensors import Sensor

BANDS = 64
ENVELOPE_BANDS = 48
SHORTEST_WAVEFORM = 2 * BANDS
TINY = 1e-30


def frame_width(sensor: Sensor) -> int:
    bands = BANDS + ENVELOPE_BANDS + 1
    return {"raw": sensor.length, "bands": bands, "spectrum": sensor.length // 2}[sensor.transform]


def transformed(sensor: Sensor, samples: Floats) -> Floats:
    """(steps, sensor.length) to (steps, frame_width(sensor)).

    "bands" gives log energies by frequency, then the envelope's spectrum, then the mean level.
    """
    if sensor.transform == "raw":
        return samples
    amplitudes: Floats = np.abs(np.fft.rfft(samples)[:, 1:]) / sensor.length
    if sensor.transform == "spectrum":
        return amplitudes
    edges = np.linspace(0, amplitudes.shape[1], BANDS, endpoint=False).astype(int)
    energies = np.add.reduceat(amplitudes**2, edges, axis=1) + TINY
    level = samples.mean(axis=1, keepdims=True) / np.sqrt(energies.sum(axis=1, keepdims=True))
    return np.hstack([np.log(energies), envelope_spectrum(samples), np.arcsinh(level)])


def envelope_spectrum(samples: Floats) -> Floats:
    """How deeply the high frequencies are modulated at each rate, whatever their strength.

    A damaged bearing or gear rings at each impact, and the impacts' rate says which part it is.
    """
    length = samples.shape[1]
    envelope = np.abs(np.diff(samples, append=samples[:, -1:]))
    envelope /= envelope.mean(axis=1, keepdims=True) + TINY
    edges = envelope_edges(length)
    power = np.abs(np.fft.rfft(envelope)[:, : edges[-1]]) ** 2 / length
    return np.log1p(np.add.reduceat(power, edges[:-1], axis=1) / np.diff(edges))


@cache
def envelope_edges(length: int) -> Ints:
    """Bands that widen with frequency, so a small change of speed keeps a rate in its band."""
    widening = np.geomspace(1, max(length // 8 - ENVELOPE_BANDS, 1), ENVELOPE_BANDS + 1)
    return np.arange(ENVELOPE_BANDS + 1) + widening.astype(np.int64)
