"""CPU time to read a recording in each form, beside pandas told exactly how to read it."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.common import print_table, quick_requested
from benchmarks.plant_files import write_wide
from faultlore_trainer.recordings.reader import read_recording

SENSORS, REPEATS = 50, 3
GERMAN_TIME = "%d.%m.%Y %H:%M:%S"
FRESH = {
    "faultlore": "from faultlore_trainer.recordings.reader import read_recording as read",
    "pandas": "import pandas; read = lambda path: pandas.read_csv(path, parse_dates=['time'])",
}


def forms(folder: Path, rows: int) -> dict[str, tuple[Path, Callable[[Path], pd.DataFrame]]]:
    """Each form's file, and how pandas turns it into a wide frame."""
    wide = write_wide(folder / "wide.csv", SENSORS, rows)
    frame = pd.read_csv(wide, parse_dates=["time"])
    german = {"sep": ";", "decimal": ","}
    frame.to_csv(folder / "german.csv", index=False, date_format=GERMAN_TIME, **german)
    frame[: rows // 5].melt("time", var_name="tag").to_csv(folder / "long.csv", index=False)
    frame.to_parquet(folder / "wide.parquet")
    frame[: rows // 50].to_excel(folder / "wide.xlsx", index=False)
    return {
        "CSV": (wide, lambda path: pd.read_csv(path, parse_dates=["time"])),
        "CSV, German dates and decimals": (
            folder / "german.csv",
            lambda path: pd.read_csv(path, parse_dates=["time"], date_format=GERMAN_TIME, **german),
        ),
        "CSV, long": (
            folder / "long.csv",
            lambda path: pd.read_csv(path, parse_dates=["time"]).pivot(index="time", columns="tag"),
        ),
        "Parquet": (folder / "wide.parquet", pd.read_parquet),
        "xlsx": (folder / "wide.xlsx", lambda path: pd.read_excel(path, engine="calamine")),
    }


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    spent = []
    for _ in range(REPEATS):
        start = time.process_time()
        read(path)
        spent.append(time.process_time() - start)
    return min(spent)


def fresh_seconds(imports: str, path: Path) -> float:
    timed = "import pathlib, sys, time; read(pathlib.Path(sys.argv[1])); print(time.process_time())"
    command = [sys.executable, "-c", f"{imports}; {timed}", path]
    return min(float(subprocess.check_output(command)) for _ in range(REPEATS))


def measure(folder: Path, rows: int) -> list[list[object]]:
    """Raises if a form's values are not those that pandas reads."""
    table: list[list[object]] = []
    for name, (path, with_pandas) in forms(folder, rows).items():
        values = read_recording(path).values
        np.testing.assert_allclose(values, with_pandas(path).select_dtypes("number"), rtol=1e-15)
        seconds = [cpu_seconds(read, path) for read in (read_recording, with_pandas)]
        table.append([name, f"{values.size:,}", *seconds])
    return table


def main() -> None:
    rows = 2000 if quick_requested(__doc__) else 100_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_wide(folder / "small.csv", SENSORS, 1000)
        fresh = [fresh_seconds(imports, small) for imports in FRESH.values()]
        table = [["CSV, in a new process", f"{SENSORS * 1000:,}", *fresh], *measure(folder, rows)]
        print_table(["form", "values", "faultlore, s", "pandas, s"], table)
        arrow = cpu_seconds(pyarrow.csv.read_csv, folder / "wide.csv")
        print(f"Arrow alone on the CSV: {arrow:.2f} s")


if __name__ == "__main__":
    main()
