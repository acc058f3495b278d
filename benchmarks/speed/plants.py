"""Simulated plants of any size: coupled sensors, and faults that are sums of their attributes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.common import write_plant
from faultlore_edge.core.steps import iso_times

START = np.datetime64("2026-01-01", "ns").astype(np.int64)
SECOND = 10**9
WAVEFORM_RATE = 25_600


def times(first: int, count: int) -> np.ndarray:
    return START + SECOND * np.arange(first, first + count)


@dataclass(frozen=True)
class Simulated:
    """By default the size of Tennessee Eastman."""

    sensors: int = 52
    seen: int = 12
    described: int = 15
    attributes: int = 20
    healthy_rows: int = 1000
    episode_rows: int = 480

    @cached_property
    def names(self) -> list[str]:
        return [f"sensor_{number:03}" for number in range(self.sensors)]

    @cached_property
    def flags(self) -> np.ndarray:
        return np.random.default_rng(1).random((self.described, self.attributes)) < 0.25

    def values(self, count: int, fault: int | None = None, seed: int = 0) -> np.ndarray:
        plant, run = np.random.default_rng(0), np.random.default_rng(seed + 2)
        mixing = plant.normal(size=(1 + self.sensors // 5, self.sensors))
        effects = plant.normal(size=(self.attributes, self.sensors))
        drivers = lfilter([0.3], [1, -0.9], run.normal(size=(count, len(mixing))), axis=0)
        values = 50 + drivers @ mixing + run.normal(0, 0.3, (count, self.sensors))
        return (values + (0 if fault is None else self.flags[fault] @ effects)).round(4)

    def write_recording(self, path: Path, values: np.ndarray) -> Path:
        index = pd.Index(iso_times(times(0, len(values))), name="time")
        pd.DataFrame(values, index, self.names).to_csv(path)
        return path

    def sheet(self) -> list[list[object]]:
        header = ["fault", *(f"attribute {number}" for number in range(self.attributes))]
        return [header, *([f"fault {i}", *row] for i, row in enumerate(self.flags.astype(int)))]

    def wider_sheet(self) -> list[list[object]]:
        """The sheet with one more fault and one more attribute."""
        wider = replace(self, described=self.described + 1, attributes=self.attributes + 1).sheet()
        known = [[*row, new[-1]] for row, new in zip(self.sheet(), wider, strict=False)]
        return [*known, wider[-1]]

    def write(self, folder: Path, extra: str = "") -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        healthy = self.write_recording(folder / "healthy.csv", self.values(self.healthy_rows))
        labels = []
        for fault in range(self.seen):
            values = self.values(self.episode_rows, fault, seed=100 + fault)
            path = self.write_recording(folder / f"fault-{fault}.csv", values)
            labels.append((path, "", "", f"fault {fault}"))
        return write_plant(
            folder, healthy=[healthy], labels=labels, sheet=self.sheet(), extra=extra
        )

    def rows(self, first: int, count: int, fault: int | None = None) -> Iterator[bytes]:
        """JSON payloads of whole rows, a second apart."""
        values = self.values(count, fault, seed=first + 1000).tolist()
        for time, row in zip(iso_times(times(first, count)), values, strict=True):
            yield json.dumps({"time": time, **dict(zip(self.names, row, strict=True))}).encode()


def waveforms(cycles: int, seed: int = 0) -> np.ndarray:
    """(cycles, 2 axes, one second at 25.6 kHz): a shaft's harmonics in noise."""
    rng = np.random.default_rng(seed)
    turns = 2 * np.pi * (30 * np.arange(WAVEFORM_RATE) / WAVEFORM_RATE + rng.random((cycles, 1, 1)))
    noise = rng.normal(size=(cycles, 2, WAVEFORM_RATE))
    return (np.sin(turns) + 0.3 * np.sin(3 * turns) + noise).astype(np.float32)


def write_waveform_plant(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    cycles = waveforms(100)
    np.savez(folder / "healthy.npz", x=cycles[:, 0], y=cycles[:, 1])
    return write_plant(folder, healthy=[folder / "healthy.npz"])
