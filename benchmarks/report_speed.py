"""What a page costs beside `score` on the same recording: CPU time, peak memory and size."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table, quick_requested
from faultlore_edge.export import Export
from faultlore_trainer.demo.plant import write_plant, write_shift
from faultlore_trainer.demo.rig import FAULTS, Injection, simulate_schedule, write_recording
from faultlore_trainer.report.validation import write_validation_page


def faultlore(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of one command."""
    command = [sys.executable, "-m", "faultlore_edge", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def long_recording(folder: Path, rows: int) -> Path:
    starts = range(1500, rows, 2600)
    faults = [Injection(fault, at, at + 600) for fault, at in zip(cycle(FAULTS), starts)]
    return write_recording(folder / "long.csv", simulate_schedule(rows, faults))


def wide_plant(folder: Path, sensors: int) -> tuple[Path, Path]:
    values = np.random.default_rng(0).standard_normal((5600, sensors))
    values[2000:2300, : sensors // 10] *= 5
    frame = pd.DataFrame(values).add_prefix("sensor-")
    frame[:600].to_parquet(folder / "quiet.parquet", index=False)
    frame[600:].to_parquet(recording := folder / "wide.parquet", index=False)
    (plant := folder / "wide.toml").write_text('name = "wide"\nhealthy = ["quiet.parquet"]')
    return plant, recording


def measured(export: Path, recording: Path, page: Path) -> list[str]:
    baseline, _ = faultlore("score", export, recording)
    seconds, memory = faultlore("report", export, recording, "--out", page)
    return [
        f"{baseline:.1f}",
        f"{seconds:.1f}",
        f"{memory:.0f}",
        f"{page.stat().st_size / 1e6:.1f}",
    ]


def main() -> None:
    rows, sensors = (20_000, 50) if quick_requested(__doc__) else (525_600, 500)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rig, wide, page = folder / "rig", folder / "wide", folder / "page.html"
        plant, wide_recording = wide_plant(folder, sensors)
        faultlore("train", write_plant(folder), "--no-key", "--out", rig)
        faultlore("train", plant, "--no-key", "--out", wide)
        cases = {
            "8 sensors, 14,400 rows": (rig, write_shift(folder)),
            f"8 sensors, {rows:,} rows": (rig, long_recording(folder, rows)),
            f"{sensors} sensors, 5,000 rows": (wide, wide_recording),
        }
        header = "recording", "`score`, s", "`report`, s", "its memory, MB", "page, MB"
        print_table(header, ([name, *measured(*inputs, page)] for name, inputs in cases.items()))
        export, started = Export.open(wide), time.process_time()
        write_validation_page(export, page)
        print(f"validation page, {sensors} sensors: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    main()
