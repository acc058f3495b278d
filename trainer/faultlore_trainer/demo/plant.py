"""The rig's history and fault sheet, written out as a user would bring them."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from faultlore_edge.sheets import write_sheet
from faultlore_schemas.sheet import NO, YES, Behaviour, Description, FaultSheet, Sign
from faultlore_trainer.demo.rig import (
    FAULTS,
    START_NS,
    STEP_NS,
    Injection,
    simulate,
    simulate_schedule,
    write_recording,
)

ASSET = "demo-rig"
DESCRIBED_ONLY = "pipe leak"
"""In the sheet, but in no recording."""
UNDESCRIBED = "cavitation"
"""In neither the sheet nor a recording."""
SEEN = tuple(fault for fault in FAULTS if fault not in (DESCRIBED_ONLY, UNDESCRIBED))

HEALTHY_STEPS, HEALTHY_LOADS = 1000, (1.0, 0.9, 1.1, 0.95, 1.05)
EPISODE_STEPS, ONSET = 300, 100
EPISODES = ((0.92, 1.2), (1.0, 1.0), (1.08, 0.7))
"""The load and the severity of each recording of a seen fault."""
HOUR_NS = 3600 * STEP_NS
FIRST_SEED = 1000
"""Smaller seeds are left for runs that training has not seen."""
SHIFT_STEPS = 4 * 3600
SHIFT = (
    Injection("worn bearing", 1500, 2700, 0.8),
    Injection("clogged strainer", 4400, 5300),
    Injection(DESCRIBED_ONLY, 7000, 8100),
    Injection("fouled cooler", 9600, 10800, 0.9),
    Injection(UNDESCRIBED, 12300, 13200),
)

ATTRIBUTES = (
    "less flow",
    "less suction",
    "less discharge",
    "more current",
    "shakes",
    "runs hot",
    "unsteady",
)


def described(name: str, *flags: str, **signs: Behaviour) -> Description:
    return Description(
        name=name,
        cells={attribute: YES if attribute in flags else NO for attribute in ATTRIBUTES},
        signs=tuple(Sign(sensor=sensor, behaviour=how) for sensor, how in signs.items()),
    )


DESCRIPTIONS = (
    described(
        "clogged strainer",
        *("less flow", "less suction", "less discharge"),
        flow="falls",
        suction_pressure="falls",
        discharge_pressure="falls",
    ),
    described("throttled valve", "less flow", flow="falls", discharge_pressure="rises"),
    described(
        "worn impeller",
        *("less flow", "less discharge", "shakes"),
        flow="falls",
        discharge_pressure="falls",
        vibration="rises",
    ),
    described(
        "worn bearing",
        *("more current", "shakes", "runs hot"),
        motor_current="rises",
        vibration="rises",
        bearing_temp="rises",
    ),
    described("fouled cooler", "runs hot", fluid_temp="rises", bearing_temp="rises"),
    described(
        "pipe leak",
        *("less flow", "less suction", "less discharge", "more current"),
        flow="falls",
        suction_pressure="falls",
        discharge_pressure="falls",
        motor_current="rises",
    ),
    described(
        "cavitation",
        *("less flow", "less discharge", "shakes", "unsteady"),
        flow="noisy",
        discharge_pressure="noisy",
        vibration="rises",
    ),
)
FULL_SHEET = FaultSheet(attributes=ATTRIBUTES, faults=DESCRIPTIONS)
FIRST_SHEET = FaultSheet(
    attributes=ATTRIBUTES, faults=tuple(row for row in DESCRIPTIONS if row.name != UNDESCRIBED)
)

PLANT_TOML = f"""\
name = "{ASSET}"
healthy = ["healthy-*.csv"]
labels = "labels.csv"
faults = "faults.csv"
"""


def write_plant(folder: Path) -> Path:
    """Write the rig's plant into `folder` and return its plant.toml.

    Beside it lies faults-full.csv: the sheet with the row that training does not get.
    """
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count()

    def record(name: str, steps: int, fault: str | None, load: float, severity: float) -> None:
        number = next(numbers)
        run = simulate(
            steps,
            fault=fault,
            onset=ONSET,
            severity=severity,
            load=load,
            seed=FIRST_SEED + number,
            start_ns=START_NS + (number - 24) * HOUR_NS,
        )
        write_recording(folder / name, run)

    for i, load in enumerate(HEALTHY_LOADS, 1):
        record(f"healthy-{i}.csv", HEALTHY_STEPS, None, load, 0.0)
    labels = []
    for fault in SEEN:
        for i, (load, severity) in enumerate(EPISODES, 1):
            name = f"{fault.replace(' ', '-')}-{i}.csv"
            record(name, EPISODE_STEPS, fault, load, severity)
            labels.append((name, ONSET, "", fault))
    write_labels(folder / "labels.csv", labels)
    write_sheet(FIRST_SHEET, folder / "faults.csv")
    write_sheet(FULL_SHEET, folder / "faults-full.csv")
    plant = folder / "plant.toml"
    plant.write_text(PLANT_TOML, encoding="utf-8")
    return plant


def write_shift(folder: Path) -> Path:
    """Write shift.csv, four hours that training does not see, and shift-labels.csv for it."""
    path = write_recording(folder / "shift.csv", simulate_schedule(SHIFT_STEPS, SHIFT))
    write_labels(
        folder / "shift-labels.csv", [(path.name, x.start, x.stop - 1, x.fault) for x in SHIFT]
    )
    return path


def write_labels(path: Path, rows: Iterable[tuple[str, int, int | str, str]]) -> None:
    lines = [",".join(map(str, row)) for row in [("file", "start", "end", "fault"), *rows]]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
