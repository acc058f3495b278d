from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultlore_edge.core.engine import Engine
from faultlore_edge.core.steps import Status, Steps
from faultlore_edge.export import Export
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.scoring import read_for


@pytest.fixture(scope="module")
def export(rig_export):
    return Export.open(rig_export)


@pytest.fixture(scope="module")
def steps(export, shift):
    recording = read_for(export, shift).arranged(export.layout)
    return Steps.join(list(recording_steps(export.layout, export.manifest.intake, recording)))


def blanked(steps, rows, sensors=slice(None)):
    values, status = steps.values.copy(), steps.status.copy()
    values[rows, sensors], status[rows, sensors] = np.nan, Status.MISSING
    return replace(steps, values=values, status=status)


def stopped(steps, rows):
    running = steps.running.copy()
    running[rows] = False
    return replace(steps, running=running)


def run(export, steps, cuts=()):
    engine = Engine(export, export.knowledge, top=8)
    parts = [engine.process(steps[a:b]) for a, b in pairwise([0, *sorted(cuts), len(steps)])]
    return [r for results, _ in parts for r in results], [e for _, events in parts for e in events]


@pytest.fixture(scope="module")
def rough(export, steps):
    """A short gap, a long one, a dead sensor and a stop; and what one batch makes of them."""
    steps = blanked(blanked(steps, slice(60, 63)), slice(180, 200))
    steps = stopped(blanked(steps, slice(300, 500), 2), slice(380, 390))
    return steps, run(export, steps)


@settings(max_examples=15)
@given(cuts=st.lists(st.integers(0, 600), max_size=40))
def test_any_chunking_gives_the_same_results(export, rough, cuts):
    steps, whole = rough
    assert run(export, steps, cuts) == whole


def test_one_row_at_a_time_gives_the_same_results(export, rough):
    steps, whole = rough
    assert run(export, steps, range(600)) == whole


def test_one_sensor_never_moves_the_score_of_another(export, steps):
    values = steps.values.copy()
    values[50:, 0] += np.linspace(0, 30, 550)

    def scores(steps):
        sensors = [result["sensors"] for result in run(export, steps)[0]]
        return [{s["name"]: (s["score"], s["uncertainty"]) for s in row} for row in sensors]

    pairs = zip(scores(steps), scores(replace(steps, values=values)), strict=True)
    moved = {name for before, after in pairs for name in before if before[name] != after[name]}
    assert moved == {export.layout.names[0]}


def test_a_gap_neither_raises_nor_clears_the_alarm(export, steps):
    results, events = run(export, blanked(blanked(steps, slice(60, 80)), slice(180, 200))[:250])
    assert {(r["state"], r["alarm"]) for r in results[60:80]} == {("no_data", False)}
    assert {(r["state"], r["alarm"]) for r in results[180:200]} == {("no_data", True)}
    assert all(result["alarm"] for result in results[200:])
    assert [event["kind"] for event in events if event["kind"] != "changed"] == ["began"]


def test_a_stop_ends_the_episode(export, steps):
    results, events = run(export, stopped(steps, slice(200, 250))[:250])
    assert {(r["state"], r["alarm"], r["fault"]) for r in results[200:]} == {("off", False, None)}
    assert (events[-1]["kind"], events[-1]["time"]) == ("ended", results[200]["time"])


def test_a_broken_relation_names_its_sensors(export, steps):
    values, flow = steps.values[:100].copy(), export.layout.position("flow")
    values[40:, flow] += 1.5  # well within what other loads give
    results, _ = run(export, replace(steps[:100], values=values))
    assert results[30]["showing"] == []
    assert results[-1]["showing"][0] == "flow"
