"""`faultlore check plant.toml`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from faultlore_edge.core.layout import Layout
from faultlore_edge.durations import duration
from faultlore_edge.sheets import sheet_warnings
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import HEALTHY, name_key, printable
from faultlore_trainer.grades import GRADES, Finding, Kind, SensorGrade, grade_sensors, resting_rule
from faultlore_trainer.preparing import Prepared, prepare_loaded
from faultlore_trainer.recordings.plant_data import PlantData, load_plant

ADVICE: dict[Kind, str] = {
    "missing": "export it again without the holes, or list it under `ignore` if it is no sensor",
    "constant": "a dead sensor or a set point; any change will alarm, unless it is under `ignore`",
    "gaps": "harmless if few: windows start again after each gap",
    "monotonic": "a counter or a total; list it under `ignore` unless its rate matters",
    "several modes": "several loads or products; fine if the healthy data covers each of them",
    "frozen": "so long a freeze will pass as normal; leave that stretch out, or set "
    "stuck_after_samples under [intake.sensors.NAME]",
    "error codes": "they count as out of range, and are not learned from",
    "too short": "add healthy data that covers every load, or alarm limits will be wide",
}
FEW_STEPS, FEW_CYCLES = 50, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plant", type=Path, metavar="plant.toml")


def run(args: argparse.Namespace) -> None:
    """Fails only where the data could not be prepared for training."""
    if args.plant.is_dir():
        raise FaultloreError(f"{args.plant}: give a plant.toml, or an export with --broker")
    loaded = load_plant(args.plant)
    prepared = prepare_loaded(args.plant, loaded)
    grades = graded(loaded, prepared.data.layout)
    sections = summary(loaded, prepared), sensor_lines(grades), sheet_lines(loaded, prepared)
    print("\n\n".join("\n".join(map(printable, lines)) for lines in sections))


def graded(loaded: PlantData, layout: Layout) -> list[SensorGrade]:
    """On the healthy rows, where there are any."""
    parts = []
    for source in loaded.sources:
        recording = source.recording.arranged(layout)
        parts += [(x.fault, recording, slice(x.start, x.stop)) for x in source.stretches]
    chosen = [part for part in parts if part[0] == HEALTHY] or parts
    grades = grade_sensors(layout, [part[1:] for part in chosen], loaded.plant.intake.running)
    recordings = [source.recording for source in loaded.sources]
    found = {name_key(name): name for r in recordings for name in r.sensors + r.unusable}
    nothing = (Finding("missing", "poor", "no usable number to learn from, so it is left out"),)
    return grades + [SensorGrade(n, nothing) for n in found.values() if layout.position(n) is None]


def summary(loaded: PlantData, prepared: Prepared) -> Iterator[str]:
    data = prepared.data
    unit = "cycles" if data.layout.cyclic else "steps"
    pace = f", one step every {duration(data.step_seconds)}" if data.step_seconds else ", no times"
    files = f"{len(loaded.sources)} recording{'s' * (len(loaded.sources) > 1)}"
    yield f"{loaded.plant.name}: {files}, {len(data.layout)} sensors{pace}"
    if data.healthy:
        yield f"healthy: {sum(map(len, data.healthy)):,} {unit} to learn from"
    else:
        yield "no healthy data: the export will rank faults, but never alarm"
    if not loaded.plant.intake.running and (
        rule := resting_rule(s.recording for s in loaded.sources)
    ):
        yield f'the machine seems to stop at times; if so, set running = "{rule}" under [intake]'


def sensor_lines(grades: Sequence[SensorGrade]) -> Iterator[str]:
    ordered = sorted(grades, key=lambda sensor: -GRADES.index(sensor.grade))
    rows = [(s.name, s.grade, "; ".join(map(str, s.findings))) for s in ordered]
    yield from table([("sensor", "grade", "findings"), *rows])
    counts = Counter(sensor.grade for sensor in grades)
    yield ", ".join(f"{counts[grade]} {grade}" for grade in GRADES)
    kinds = {finding.kind for sensor in grades for finding in sensor.findings}
    yield from (f"  {kind}: {advice}" for kind, advice in ADVICE.items() if kind in kinds)


def sheet_lines(loaded: PlantData, prepared: Prepared) -> Iterator[str]:
    data, sheet = prepared.data, prepared.data.sheet
    if not sheet.faults:
        yield "no faults are labelled or described: alarms will name sensors, but no fault"
        return
    unit, few = ("cycles", FEW_CYCLES) if data.layout.cyclic else ("steps", FEW_STEPS)
    rows, problems = [("fault", "labelled data", "description")], []
    for fault in sheet.faults:
        sizes = [len(x.frames) - x.onset for x in data.episodes if x.fault == fault.name]
        evidence = f"{sum(sizes):,} {unit}, episodes: {len(sizes)}" if sizes else "none (unseen)"
        cells = (
            f"{len(fault.cells)} of {len(sheet.attributes)} attributes, signs: {len(fault.signs)}"
        )
        rows.append((fault.name, evidence, "retired" if fault.retired else cells))
        if fault.name in loaded.seen and sum(sizes) < few:
            problems.append(f"{fault.name!r} has only {sum(sizes)} usable labelled {unit}")
    yield from table(rows)
    problems += sheet_warnings(sheet, {x.fault for x in data.episodes}, data.layout.names)
    yield from (f"  {problem}" for problem in problems or ["nothing to improve in the sheet"])


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
