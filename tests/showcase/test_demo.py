import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from faultlore_edge.cli import dispatch
from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo import story
from faultlore_trainer.demo.rig import simulate, write_recording

COMMITTED = Path(__file__).parents[2] / "exports/demo-rig"


@pytest.fixture
def stranger(tmp_path):
    """Options for a process whose home, temporary and current folder are one empty folder."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")}
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "FAULTLORE_PASSWORD": "unused"}
    return {"env": environment, "cwd": tmp_path, "stdin": subprocess.DEVNULL}


def test_the_story_happens_and_leaves_nothing_behind(faultlore, stranger, tmp_path):
    told = faultlore("demo", **stranger).stdout
    beats = [
        *("is simulated", "is online", "healthy", "ALARM: worn bearing", "vibration", "ended"),
        *("ALARM: unknown (knowledge version 0)", "$ faultlore teach"),
        *("ALARM: cavitation (knowledge version 1)", "never seen"),
    ]
    rest = told
    for beat in beats:
        _, found, rest = rest.partition(beat)
        assert found, f"{beat!r} is missing or out of order in:\n{told}"
    assert not list(tmp_path.iterdir())


def test_a_stopped_demo_takes_its_processes_and_files_with_it(stranger, tmp_path):
    command = [sys.executable, "-m", "faultlore_edge", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **stranger) as demo:
        assert any("is online" in line for line in demo.stdout)
        [gateway] = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGTERM)
        demo.communicate()
    assert demo.returncode == 128 + signal.SIGTERM
    assert not gateway.is_running()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "announced", "worst", "problem"),
    [
        (None, "worn bearing", "vibration", "said healthy, not worn bearing"),
        ("pipe leak", "worn bearing", "vibration", "said pipe leak, not worn bearing"),
        ("worn bearing", "unknown", "vibration", "announced unknown"),
        ("worn bearing", "worn bearing", "speed", "speed.* first"),
    ],
)
def test_a_scene_that_did_not_happen_fails_the_demo(fault, announced, worst, problem):
    sensors = [{"name": worst}, {"name": "bearing_temp"}]
    result = {"state": "fault" if fault else "healthy", "fault": fault, "sensors": sensors}
    with pytest.raises(FaultloreError, match=problem):
        story.verify(story.BEFORE_TEACHING[1], [result], [{"kind": "began", "fault": announced}])


def test_the_rigs_files_never_replace_the_users(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(FaultloreError, match="not empty"):
        dispatch(["demo", "--files", str(tmp_path)])
    assert dispatch(["demo", "--files", str(tmp_path / "rig")]) == 0
    assert (tmp_path / "rig/shift.csv").is_file()


def test_the_committed_export_opens_carries_no_key_and_diagnoses(faultlore, tmp_path):
    assert Export.open(COMMITTED).manifest.keys == ()
    run = write_recording(tmp_path / "run.csv", simulate(300, fault="worn bearing", onset=100))
    last = faultlore("score", COMMITTED, run).stdout.splitlines()[-1]
    assert json.loads(last)["fault"] == "worn bearing"
