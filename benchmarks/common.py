"""What the benchmarks share: the public data as plants, scoring, and tables."""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path

DATA = Path(os.environ.get("FAULTLORE_DATA", Path(__file__).parents[2] / "shared/data")).resolve()
TEP = DATA / "tep"
TEP_ONSET = 160
TEP_DESCRIBED = [f"d{number:02}" for number in range(1, 16)]


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, as the tests use")
    return parser


def quick_requested(description: str | None) -> bool:
    return command_line(description).parse_args().quick


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def write_plant(
    folder: Path,
    *,
    name: str = "plant",
    healthy: Iterable[Path] = (),
    labels: Sequence[Sequence[object]] = (),
    sheet: Sequence[Sequence[object]] = (),
    extra: str = "",
) -> Path:
    """`labels` are (file, start, end, fault) rows; `sheet` has its header; `extra` is TOML."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f'name = "{name}"', f"healthy = {json.dumps([str(path) for path in healthy])}"]
    if labels:
        write_csv(folder / "labels.csv", [("file", "start", "end", "fault"), *labels])
        lines.append('labels = "labels.csv"')
    if sheet:
        write_csv(folder / "faults.csv", sheet)
        lines.append('faults = "faults.csv"')
    path = folder / "plant.toml"
    path.write_text("\n".join([*lines, extra, ""]))
    return path


def tep_sheet(
    faults: Collection[str] = TEP_DESCRIBED, attributes: Collection[str] | None = None
) -> list[list[str]]:
    """The published sheet with its header, cut down to some faults and attributes."""
    with (TEP / "faults.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    kept = [0, *(i for i in range(1, len(header)) if attributes is None or header[i] in attributes)]
    return [[row[i] for i in kept] for row in [header, *(r for r in rows if r[0] in faults)]]


def tep_plant(
    folder: Path,
    seen: Iterable[str] = (),
    sheet: Sequence[Sequence[object]] | None = None,
    extra: str = "",
) -> Path:
    """Healthy train/d00, the training runs of `seen`, and by default the whole sheet."""
    return write_plant(
        folder,
        name="tep",
        healthy=[TEP / "train/d00.csv"],
        labels=[(TEP / f"train/{fault}.csv", "", "", fault) for fault in seen],
        sheet=tep_sheet() if sheet is None else sheet,
        extra=extra,
    )


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("|", " | ".join(cells), "|", flush=True)


def run_python(*arguments: object, **streams: object) -> resource.struct_rusage:
    """What one Python process used. Raises if it fails."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], **streams)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage
