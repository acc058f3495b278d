"""What the detection benchmarks share: an export from healthy arrays, and the engine's verdicts."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import TEP, tep_plant, write_plant
from benchmarks.diagnosis_common import recorded, results_of
from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.export import Export
from faultlore_schemas.results import Result
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.training import train


class Watch(NamedTuple):
    """One recording's results."""

    results: list[Result]

    @property
    def alarm(self) -> Bools:
        return np.array([result["alarm"] for result in self.results])

    def scores(self, names: Sequence[str]) -> Floats:
        """(steps, names), NaN where a result gives none."""
        found = [{s["name"]: s["score"] for s in result["sensors"]} for result in self.results]
        return np.array([[step.get(name) for name in names] for step in found], float)


def trained(healthy: Sequence[Floats], samples: int = 1, extra: str = "") -> Export:
    """`train` on recordings of (steps, sensors * samples). The sensors are s000, s001, ..."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"healthy-{number}.npz") for number in range(len(healthy))]
        for file, values in zip(files, healthy, strict=True):
            sensors = np.hsplit(values, values.shape[1] // samples)
            np.savez(file, **{f"s{number:03}": part for number, part in enumerate(sensors)})
        plant = write_plant(Path(folder), healthy=files, extra=extra)
        return train(plant, Path(folder, "export"), keys=())


def trained_on_tep(extra: str = "") -> Export:
    """The healthy training run and nothing else."""
    with tempfile.TemporaryDirectory() as folder:
        plant = tep_plant(Path(folder), sheet=(), extra=extra)
        return train(plant, Path(folder, "export"), keys=())


def tep_run(name: str, part: str = "test") -> Floats:
    return recorded(TEP / part / f"{name}.csv").values


def watched(export: Export, values: Floats, top: int = 1) -> Watch:
    """What `faultlore score` says of (steps, raw samples) in the export's order of sensors."""
    layout = export.layout
    lengths = tuple(sensor.length for sensor in layout.sensors)
    bad = np.zeros((len(values), len(layout)), bool)
    recording = Recording(Path("values"), layout.names, lengths, None, values, bad)
    return Watch(results_of(export, recording, top=top))


def episodes(alarm: Bools) -> int:
    return int(np.count_nonzero(np.diff(alarm, prepend=False) & alarm))


def delay(alarm: Bools) -> float:
    """Steps before the first one in alarm; infinite if there is none."""
    return float(alarm.argmax()) if alarm.any() else np.inf
