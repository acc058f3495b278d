"""A machine with two vibration sensors. A fault is named for the tones that it adds."""

import numpy as np

SENSORS = "drive", "fan"
TONES = {"hum": ("drive", 8), "rattle": ("drive", 90), "whine": ("fan", 170)}
CONVOLUTIONAL = """[train.autoencoder]
kind = "convolutional"
convolutional = { members = 3, epochs = 30, depth = 1, capacity = 0.5 }"""


def cycles(fault, count, seed=0):
    rng = np.random.default_rng([seed, *fault.encode()])
    phases = np.arange(512) * 2 * np.pi / 512 + rng.uniform(0, 7, (count, 1))
    waves = {name: np.sin(30 * phases) + rng.normal(0, 0.3, phases.shape) for name in SENSORS}
    for tone, (sensor, frequency) in TONES.items():
        waves[sensor] += (tone in fault) * np.sin(frequency * phases)
    return waves


def recording(folder, *stretches, seed=0):
    """`stretches` are (fault, count) pairs, in time order."""
    parts = [cycles(fault, count, seed) for fault, count in stretches]
    path = folder / f"{stretches[-1][0]}-{seed}.npz"
    np.savez(path, **{name: np.vstack([part[name] for part in parts]) for name in SENSORS})
    return path


def sheet(faults):
    return [["fault", *TONES], *([fault, *(int(t in fault) for t in TONES)] for fault in faults)]
