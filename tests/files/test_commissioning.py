"""`init` and `check`, and the grades that `check` gives."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from benchmarks import reading, scale
from faultlore_edge.sheets import read_sheet
from faultlore_schemas.files import FileOptions
from faultlore_trainer.drafting import Survey, draft
from faultlore_trainer.grades import grade_recording, resting_rule
from faultlore_trainer.recordings.plant_data import load_plant
from faultlore_trainer.recordings.recording import Recording
from tests.files.samples import text

ROWS = 1000
NOISE = np.random.default_rng(0).normal(50, 1, ROWS)
STEPS = np.arange(ROWS)
OFF = STEPS % 400 < 100


def kinds(values, seconds=None, running=None):
    values = np.c_[values, np.where(OFF, 0, 1500)[: len(values)]]
    times = (STEPS[: len(values)] if seconds is None else seconds) * 10**9
    recording = Recording(Path("a"), ("a", "speed"), (1, 1), times, values, np.isnan(values))
    grade = grade_recording(recording, running)[0]
    return grade.grade, [str(finding) for finding in grade.findings]


@pytest.mark.parametrize(
    ("values", "grade", "findings"),
    [
        (NOISE, "good", []),
        (NOISE.round(), "good", []),
        (NOISE[::5].repeat(5), "good", []),
        (np.sin(STEPS / 40), "good", []),
        (np.where(STEPS % 3, np.nan, NOISE), "good", []),
        (np.where(STEPS % 20 == 7, np.nan, NOISE), "fair", ["missing: 5%"]),
        (np.where(STEPS < 500, NOISE, np.nan), "poor", ["missing: 50%"]),
        (np.full(ROWS, np.nan), "poor", ["missing: 100%"]),
        (
            np.where(STEPS // 30 == 9, np.nan, NOISE),
            "fair",
            ["missing: 3%", "gaps: 1, the longest 31 s"],
        ),
        (np.full(ROWS, 7.0), "poor", ["constant: always 7"]),
        (NOISE.cumsum(), "fair", ["monotonic: only ever rises"]),
        (np.where(OFF, 0, 50.0), "fair", ["several modes: around 0 and 50"]),
        (np.where(STEPS % 100, NOISE, -9999), "fair", ["error codes: 10 × -9999"]),
        (np.where(STEPS // 100 == 3, 50, NOISE), "fair", ["frozen: at 50 for 100 values"]),
        (NOISE[:40], "poor", ["too short: 40 values, where 300 or more are wanted"]),
    ],
)
def test_grades(values, grade, findings):
    assert kinds(values) == (grade, findings)


def test_a_pause_of_the_whole_file_is_a_gap_and_nothing_is_missing():
    assert kinds(NOISE, STEPS + 599 * (STEPS > 500)) == ("fair", ["gaps: 1, the longest 10 min"])


def test_a_running_rule_takes_the_stops_out_of_the_grades():
    values = np.where(OFF, NOISE - 30, NOISE)
    assert "several modes" in kinds(values)[1][0]
    assert kinds(values, running="speed > 100") == ("good", [])


@pytest.mark.parametrize(
    ("name", "at_rest", "rule"),
    [("P3 Speed", 2, "'P3 Speed' > 400"), ("speed", 900, None), ("valve", 0, None)],
)
def test_a_running_rule_is_suggested_for_a_drive_that_stops(name, at_rest, rule):
    values = (np.where(OFF, at_rest, 1500) + NOISE - NOISE.mean())[:, None]
    assert resting_rule([Recording(Path(), (name,), (1,), None, values, np.isnan(values))]) == rule


@pytest.fixture
def history(tmp_path):
    """A historian's export, untouched."""
    header = ["Zeit", "Nr", "Durchfluß", "Soll", "tot", "fault"]
    rows = [
        [
            f"03/04/2026 08:{i // 60:02}:{i % 60:02}",
            i,
            f"{value:.2f}".replace(".", ","),
            7,
            "Bad",
            0,
        ]
        for i, value in enumerate(NOISE[:400])
    ]
    path = tmp_path / "june [1], north.csv"
    path.write_text(text([header, *rows], ";"), encoding="cp1252")
    return path


def test_from_an_untouched_export_to_results(faultlore, history):
    folder = history.parent
    refused = faultlore("init", history.name, cwd=folder, check=False)
    assert refused.returncode == 1
    assert "--date-order" in refused.stderr
    assert list(folder.iterdir()) == [history]

    faultlore("init", history.name, "--date-order", "day-first", "--name", "p7", cwd=folder)
    plant = tomllib.loads((folder / "plant.toml").read_text(encoding="utf-8"))
    assert (plant["name"], plant["healthy"], plant["ignore"]) == (
        "p7",
        [history.name],
        ["Nr", "fault"],
    )

    lines = faultlore("check", folder / "plant.toml").stdout.splitlines()
    graded = {line.split()[0]: line.split()[1:3] for line in lines if line}
    assert graded["Durchfluß"] == ["good"]
    assert graded["Soll"] == ["poor", "constant:"]
    assert graded["tot"] == ["poor", "missing:"]

    faultlore("train", folder / "plant.toml", "--out", folder / "export")
    results = faultlore("score", folder / "export", history).stdout.splitlines()
    assert len(results) == 400
    assert json.loads(results[-1])["time"] == "2026-04-03T08:06:39Z"
    assert "runs hot" not in results[-1]

    american = faultlore("score", folder / "export", history, "--date-order", "month-first")
    assert json.loads(american.stdout.splitlines()[-1])["time"] == "2026-03-04T08:06:39Z"


def test_the_drafts_examples_are_read_once_uncommented(faultlore, history):
    folder = history.parent / "plant"
    faultlore("init", history, "--date-order", "day-first", "--out", folder)
    for name, count in (("labels.csv", 1), ("faults.csv", 4)):
        header, *lines = (folder / name).read_text(encoding="utf-8-sig").splitlines()
        rows = [line.removeprefix("# ") for line in lines[-count:]]
        (folder / name).write_text("\n".join([header, *rows]))
    data = load_plant(folder / "plant.toml")
    assert data.seen == {"name of the fault"}
    assert data.sheet.find("open bypass").cells["runs hot"] == "1"


def test_a_column_of_faults_is_drafted_as_labels(faultlore, tmp_path):
    rows = zip(NOISE[:9], [0, 0, 3, 3, 0, 1, 1, 1, 0], strict=True)
    (tmp_path / "a.csv").write_text(text([["flow", "Fault"], *rows]))
    assert "marked as faulty" in faultlore("init", "a.csv", cwd=tmp_path).stdout
    drafted = (tmp_path / "labels.csv").read_text().splitlines()
    assert drafted[-2:] == ["# a.csv,2,3,fault 3", "# a.csv,5,7,fault 1"]


@pytest.mark.parametrize("separator", ",;\t")
def test_the_drafted_sheet_survives_a_spreadsheet(tmp_path, separator):
    recording = Recording(tmp_path / "a.csv", ("a",), (1,), None, NOISE[:, None], OFF[:, None])
    draft(tmp_path, "p", [Survey.of(recording)], FileOptions())
    path = tmp_path / "faults.csv"
    rows = [*csv.reader(path.read_text().splitlines())]
    rows.append(["leak", "pipe", "", "yes", "no", "no", "a falls; a noisy"])
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(row + [""] * (9 - len(row)) for row in rows)
    (leak,) = read_sheet(path).faults
    assert (leak.cells["part"], len(leak.signs)) == ("pipe", 2)


def test_init_never_overwrites(faultlore, history):
    folder = history.parent
    (folder / "faults.csv").write_text("fault,mine\n")
    arguments = ("init", *folder.glob("*.csv"), "--date-order", "day-first", "--out", folder)
    assert "kept" in faultlore(*arguments).stdout
    assert (folder / "faults.csv").read_text() == "fault,mine\n"
    (folder / "plant.toml").write_text("# mine")
    assert "never overwritten" in faultlore(*arguments, check=False).stderr
    assert (folder / "plant.toml").read_text() == "# mine"


def test_check_grades_the_sheet(faultlore, rig_plant):
    report = faultlore("check", rig_plant).stdout
    assert "8 good, 0 fair, 0 poor" in report
    assert "none (unseen)" in next(
        line for line in report.splitlines() if line.startswith("pipe leak")
    )


def test_check_fails_on_what_would_stop_training(faultlore, rig_plant, tmp_path):
    plant = tmp_path / "plant.toml"
    healthy = rig_plant.parent / "healthy-1.csv"
    plant.write_text(f'name = "p"\nhealthy = ["{healthy}"]\n[intake]\nrunning = "sped > 1"')
    done = faultlore("check", plant, check=False)
    assert done.returncode == 1
    assert "no sensor 'sped'" in done.stderr


def test_the_reading_benchmark_agrees_with_pandas(tmp_path):
    assert [row[1] for row in reading.measure(tmp_path, 500)] == [
        "25,000",
        "25,000",
        "5,000",
        "25,000",
        "500",
    ]


def test_the_scale_benchmark_trains_in_little_memory(tmp_path):
    _, training = scale.measure(tmp_path, sensors=5, rows=2000)
    assert (tmp_path / "export/manifest.json").exists()
    assert training.peak_gigabytes < 2
