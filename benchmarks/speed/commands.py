"""Wall time of each command as a user runs it, beside what Python alone would take."""

import subprocess
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, quick_requested, run_python, write_csv
from benchmarks.gateway_rig import variant
from benchmarks.speed.bench import RUNTIME_IMPORTS, Bench, keep_up, new_bench, row_messages
from benchmarks.speed.plants import Simulated, times
from faultlore_edge.core.steps import iso_times

HEALTHY_ROWS, FAULT_ROWS, CONFIRMED_ROWS = 2000, 600, 300
READ_CSV = "import pandas, sys; pandas.read_csv(sys.argv[1], parse_dates=['time'])"


def timed(*arguments: object) -> str:
    began = time.perf_counter()
    usage = run_python(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - began
    # A child's peak starts from this process's size, so it tells nothing of a light command.
    memory = f" ({usage.ru_maxrss / 1e6:.1f} GB)" if usage.ru_maxrss > 1e6 else ""
    return f"{seconds:.2f}{memory}"


def faultlore(*arguments: object) -> str:
    return timed("-m", "faultlore_edge", *arguments)


def eventful(plant: Simulated, path: Path) -> Path:
    """As long as the healthy record, with a fault in every 2,600 rows."""
    count = 1 + plant.healthy_rows // (HEALTHY_ROWS + FAULT_ROWS)
    parts = [
        part
        for seed, fault in enumerate(islice(cycle(range(plant.described)), count), 500)
        for part in (plant.values(HEALTHY_ROWS, None, seed), plant.values(FAULT_ROWS, fault, seed))
    ]
    return plant.write_recording(path, np.vstack(parts)[-plant.healthy_rows :])


def timings(bench: Bench, plant: Simulated) -> Iterator[tuple[str, str]]:
    folder = bench.new_path("plant")
    toml, export = plant.write(folder), folder / "export"
    recording = eventful(plant, folder / "eventful.csv")
    yield "baseline: Python starts", timed("-c", "pass")
    yield "`--help`", faultlore("--help")
    yield "baseline: pandas reads the CSV", timed("-c", READ_CSV, recording)
    yield "`init`", faultlore("init", folder / "healthy.csv", "--out", folder / "draft")
    yield "`check`", faultlore("check", toml)
    yield "baseline: torch is imported", timed("-c", "import torch")
    yield "`train`", faultlore("train", toml, "--out", export)
    yield "`score`", faultlore("score", export, recording)
    yield "`report`", faultlore("report", export, recording, "--out", folder / "page.html")
    yield "baseline: the gateway's libraries are imported", timed("-c", RUNTIME_IMPORTS)
    bench.exports[plant] = export
    yield from lesson_timings(bench, plant)


def lesson_timings(bench: Bench, plant: Simulated) -> Iterator[tuple[str, str]]:
    where = "--broker", bench.broker.url, "--asset", "plant"
    sheet = write_csv(bench.new_path("sheet.csv"), plant.wider_sheet())
    first, last = iso_times(times(CONFIRMED_ROWS, CONFIRMED_ROWS)[[0, -1]])
    with bench.gateway(plant), bench.wire() as wire:
        keep_up(wire, row_messages(plant, 0, 2 * CONFIRMED_ROWS))
        yield "`teach`", faultlore("teach", sheet, "--yes", *where)
        yield "`confirm`", faultlore("confirm", "new", "--from", first, "--to", last, *where)
        other = variant(bench.export(plant), bench.new_path("export"))
        yield "`deploy`", faultlore("deploy", other, *where)


def main() -> None:
    with new_bench(quick_requested(__doc__)) as bench:
        plants = [
            Simulated(sensors=8, seen=5, described=7, healthy_rows=2600),
            Simulated(sensors=20, healthy_rows=bench.sized(525_600)),
            Simulated(sensors=bench.sized(500), described=bench.sized(1000), healthy_rows=10_000),
        ]
        columns = [dict(timings(bench, plant)) for plant in plants]
    sizes = [f"{p.sensors} sensors, {p.healthy_rows:,} rows, {p.described} faults" for p in plants]
    print_table(["seconds", *sizes], ([name, *(c[name] for c in columns)] for name in columns[0]))


if __name__ == "__main__":
    main()
