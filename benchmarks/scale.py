"""Time and memory of `faultlore train` on 300 sensors by 1.5 million rows, and on a tenth of it.

Needs 3.2 GB in the temporary folder.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table, quick_requested, run_python, write_plant
from benchmarks.plant_files import fault_spans, write_wide

SHEET = [("fault", "x", "y"), ("f0", 1, 0), ("f1", 0, 1), ("f2", 1, 1)]
READ = """import pathlib, sys
from faultlore_trainer.recordings.reader import read_recording
read_recording(pathlib.Path(sys.argv[1]))"""


class Cost(NamedTuple):
    cpu_seconds: float
    peak_gigabytes: float


def cost(*arguments: object) -> Cost:
    usage = run_python(*arguments, stdout=sys.stderr)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def measure(folder: Path, sensors: int, rows: int) -> tuple[Cost, Cost]:
    """Of reading alone, and of the whole command."""
    recording = write_wide(folder / "history.csv", sensors, rows)
    spans = enumerate(fault_spans(rows))
    labels = [(recording, span[0], span[-1], f"f{i % 3}") for i, span in spans]
    plant = write_plant(folder, healthy=[recording], labels=labels, sheet=SHEET)
    train = ("-m", "faultlore_edge", "train", plant, "--out", folder / "export", "--no-key")
    return cost("-c", READ, recording), cost(*train)


def main() -> None:
    sensors, most = (10, 20_000) if quick_requested(__doc__) else (300, 1_500_000)
    table = []
    for rows in (most // 10, most):
        with tempfile.TemporaryDirectory() as folder:
            reading, training = measure(Path(folder), sensors, rows)
            size = Path(folder, "history.csv").stat().st_size / 1e9
        table.append([f"{sensors} × {rows:,}", size, *reading, *training])
    print_table(["values", "CSV, GB", "read, s", "read, GB", "train, s", "train, GB"], table)


if __name__ == "__main__":
    main()
