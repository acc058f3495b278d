"""First drafts of plant.toml, the labels and the fault sheet, which train as they are."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from faultlore_edge.core.steps import iso_times
from faultlore_edge.core.windows import equal_runs
from faultlore_edge.tables import listed, write_rows
from faultlore_schemas.errors import blaming
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import name_key
from faultlore_trainer.grades import resting_rule
from faultlore_trainer.recordings.labels import COLUMNS
from faultlore_trainer.recordings.recording import Recording

ANSWER_COLUMN = re.compile(r"(is[ _]?)?(fault|failure|anomaly|label|class)([ _]?(id|code|number))?")
"""Such a column holds what is to be found, and no live feed will have it."""
EXAMPLE_FILES, MOST_MARKED = 10, 200

Example = tuple[str, str, str]
"""A label's start, end and fault."""

SHEET_COLUMNS = ("fault", "part", "onset", "less output", "runs hot", "shakes", "signs", "notes")
SHEET_GUIDE = """\
Write one row for each fault. Lines that start with "# " are not read.
Until there is a row, alarms name sensors but no fault.

1. Begin with signs: which sensors the fault moves, and how (rises, falls, noisy, sticks).
   Signs need no recording of the fault. Separate them with semicolons, such as:
   {signs}
   The sensors here are {sensors}.
2. Then make the other columns fit this machine. Each is one question that you can answer
   for every fault: which part, what changes, how it begins. Answer with yes or no, or
   with one of a few words. Leave a cell blank if you do not know. Blank is not "no".
3. A good column is shared: yes for some faults and no for others. A fault never recorded
   is then recognised as a new mix of what the recorded ones showed. "runs hot" is good.
   "is bearing wear" fits one fault only, and "costly" is nothing a sensor can feel.
4. Give no two faults the same row. `faultlore check plant.toml` finds such rows.

A worked example for a pump. With recordings of the first three, the last can be named too:
it has the impeller's lost output and the cooler's heat.
worn impeller,pump,gradual,yes,no,yes,flow falls; vibration rises,
worn bearing,pump,gradual,no,yes,yes,vibration rises; bearing temp rises,
fouled cooler,piping,gradual,no,yes,no,fluid temp rises,
open bypass,piping,,yes,yes,no,flow falls; fluid temp rises,never recorded here"""

LABELS_GUIDE = """\
Write one row for each stretch in which a fault was present. Lines that start with "# " are
not read. start and end are inclusive: time stamps, or row numbers from 0, or blank for the
file's start or end. Labelled rows no longer count as healthy. Use the names in faults.csv.
To label one of your files, remove the "# " and correct the rest:"""

PLANT = """\
name = {name}  # the asset's name in MQTT topics

# Every row of these is learned as normal, unless labels.csv gives it a fault.
healthy = [
{healthy}
]
labels = "labels.csv"
faults = "faults.csv"
ignore = {ignore}  # columns that are not sensors

[files]
{files}

[intake]
# If the machine is sometimes off, say when it runs and how long a start-up lasts.
# running = {running}
# settle_steps = 10
"""


@dataclass(frozen=True)
class Survey:
    """What the drafts need of a recording, so that only one is in memory at a time."""

    path: Path
    sensors: tuple[str, ...]
    not_sensors: frozenset[str]
    rows: int
    cyclic: bool
    span: tuple[str, str] | None
    running: str | None
    marked: tuple[Example, ...]
    """The stretches in which a column of answers is not zero."""

    @classmethod
    def of(cls, recording: Recording) -> Self:
        names = recording.sensors
        answers = [i for i, name in enumerate(names) if ANSWER_COLUMN.fullmatch(name_key(name))]
        odd = {name for i, name in enumerate(names) if i in answers or _numbers_rows(recording, i)}
        return cls(
            recording.path,
            names,
            frozenset(odd),
            len(recording),
            cyclic=max(recording.lengths) > 1,
            span=None if recording.times is None else _ends(recording, slice(0, len(recording))),
            running=resting_rule([recording]),
            marked=tuple(islice(_marked(recording, answers[0]), MOST_MARKED)) if answers else (),
        )

    def __str__(self) -> str:
        rows = f"{self.rows:,} {'cycles' if self.cyclic else 'rows'}"
        span = "from {} to {}".format(*self.span) if self.span else "without times"
        return f"{self.path.name}: {len(self.sensors)} sensors, {rows} {span}"


def _ends(recording: Recording, rows: slice) -> tuple[str, str]:
    """As a label gives them."""
    ends = [rows.start, rows.stop - 1]
    first, last = ends if recording.times is None else iso_times(recording.times[ends])
    return str(first), str(last)


def _marked(recording: Recording, sensor: int) -> Iterator[Example]:
    codes = np.nan_to_num(recording.samples(sensor)[:, 0])
    for run in equal_runs(codes):
        if codes[run.start]:
            yield (*_ends(recording, run), f"fault {codes[run.start]:g}")


def _numbers_rows(recording: Recording, sensor: int) -> bool:
    samples = recording.samples(sensor)
    return (
        len(samples) > 2 and samples.shape[1] == 1 and bool((np.diff(samples[:1000, 0]) == 1).all())
    )


def draft(folder: Path, name: str, surveys: Sequence[Survey], options: FileOptions) -> list[str]:
    """Write the drafts that do not exist yet, and say what was done."""
    found = sorted({sensor for survey in surveys for sensor in survey.sensors})
    odd = {sensor for survey in surveys for sensor in survey.not_sensors}
    sensors = [sensor for sensor in found if sensor not in odd] or found
    ignore = [sensor for sensor in found if sensor not in sensors]
    paths = [_as_written(survey.path, folder) for survey in surveys]
    running = next((survey.running for survey in surveys if survey.running), None)
    signs = "; ".join(map("{} {}".format, sensors, ("rises", "falls")))
    guide = SHEET_GUIDE.format(signs=signs, sensors=listed(sensors, most=60))
    tables = {
        "labels.csv": (COLUMNS, [*LABELS_GUIDE.split("\n"), *_label_examples(paths, surveys)]),
        "faults.csv": (SHEET_COLUMNS, guide.split("\n")),
    }
    done = [f"ignoring {listed(ignore, most=20)}: row numbers or labels"] if ignore else []
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for file, (header, comments) in tables.items():
            if os.path.lexists(folder / file):
                done.append(f"kept {folder / file} as it is")
            else:
                write_rows(folder / file, [header], comments)
                done.append(f"wrote {folder / file}")
        with (folder / "plant.toml").open("x", encoding="utf-8") as plant:
            plant.write(_plant_text(name, paths, ignore, running or "speed > 100", options))
    done.append(f"wrote {folder / 'plant.toml'}, which takes every recording as healthy")
    if any(survey.marked for survey in surveys):
        done.append('some rows are marked as faulty; in labels.csv, remove their "# " to use them')
    if running:
        done.append(
            f"the machine seems to stop at times; if so, switch on its rule there: {running}"
        )
    return done


def _as_written(path: Path, folder: Path) -> str:
    """Relative if the file lies in or near the folder, so that they can move together."""
    near = path.resolve().is_relative_to(folder.resolve().parent)
    return Path(os.path.relpath(path, folder.resolve()) if near else path).as_posix()


def _label_examples(paths: Sequence[str], surveys: Sequence[Survey]) -> Iterator[str]:
    for number, (path, survey) in enumerate(zip(paths, surveys, strict=True)):
        whole = (*(survey.span or ("0", str(survey.rows - 1))), "name of the fault")
        cell = '"{}"'.format(path.replace('"', '""')) if re.search('[,"]', path) else path
        for example in survey.marked or ([whole] if number < EXAMPLE_FILES else []):
            yield ",".join([cell, *example])


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _plant_text(
    name: str,
    paths: Sequence[str],
    ignore: Sequence[str],
    running: str,
    options: FileOptions,
) -> str:
    given = options.model_dump(exclude_unset=True)
    settings = [f"{key} = {_toml(value)}" for key, value in given.items()]
    if "timezone" not in given:
        settings.append('# timezone = "Europe/Berlin"  # otherwise times without a zone are UTC')
    return PLANT.format(
        name=_toml(name),
        healthy="\n".join(f"    {_toml(path)}," for path in paths),
        ignore=_toml(ignore),
        files="\n".join(settings),
        running=_toml(running),
    )
