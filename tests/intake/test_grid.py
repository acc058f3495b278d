"""Recordings on the time grid."""

import numpy as np
import pytest

from faultlore_edge.core.grid import GAP_MARKERS
from faultlore_edge.core.steps import NO_TIME
from faultlore_edge.core.windows import Phase, phases, unbroken_runs
from tests.intake.support import Plant, noise, recording, seconds_of, statuses

JITTER = np.random.default_rng(1).uniform(-0.24, 0.24, 2000)


@pytest.mark.parametrize(
    "seconds",
    [
        np.arange(2000),
        np.arange(2000) + JITTER,
        np.arange(2000) * 1.04 + JITTER / 2,
        np.cumsum(1 + JITTER),
    ],
    ids=["exact", "jitter", "drift", "sleep loop"],
)
def test_a_regular_file_gives_one_step_for_each_row(seconds):
    scored = recording(noise(2000), seconds)
    for plant in Plant(), Plant(scored):
        steps = plant.steps(scored)
        assert steps.rows.tolist() == list(range(2000))
        assert np.array_equal(steps.times, scored.times)
        assert np.array_equal(steps.values, scored.values)
        assert not steps.status.any()


@pytest.mark.parametrize("step", [0.02, 1, 180, 86400])
def test_the_step_is_found_despite_jitter_and_gaps(step):
    seconds = np.delete(np.arange(2000) + JITTER / 2, np.s_[500:900]) * step
    assert Plant(recording(noise(1600), seconds)).settings.step_seconds == step


def test_rows_without_times_are_steps_without_times():
    untimed = recording(noise(50), None)
    assert Plant(untimed).settings.step_seconds is None
    for plant in Plant(), Plant(untimed):
        assert plant.steps(untimed).times.tolist() == [NO_TIME] * 50


def test_a_gap_is_filled_with_steps_that_repeat_the_row_before():
    steps = Plant().steps(recording(noise(5), [0, 1, 2, 6, 7]))
    assert seconds_of(steps) == list(range(8))
    assert steps.rows.tolist() == [0, 1, 2, 2, 2, 2, 3, 4]
    assert (phases(steps) == Phase.NO_DATA).tolist() == [False] * 3 + [True] * 3 + [False] * 2


def test_a_gap_of_years_is_a_few_steps_and_restarts_the_windows():
    steps = Plant().steps(recording(noise(4), [0, 1, 1e8, 1e8 + 1]))
    assert len(steps) <= 4 + GAP_MARKERS + 1
    assert [steps.rows[run].tolist() for run in unbroken_runs(steps)] == [[0, 1], [2, 3]]


def test_a_slow_sensor_is_held_between_its_samples():
    values = noise(300)
    values[np.arange(300) % 10 > 0, 2] = np.nan
    steps = Plant(mixed := recording(values)).steps(mixed)
    assert not steps.status.any()
    assert np.array_equal(steps.values[:, 2], values[::10, 2].repeat(10))


def test_sensors_polled_one_after_another_share_a_step():
    whole = noise(200)
    values = np.where(np.tile(np.eye(3, dtype=bool), (200, 1)), whole.repeat(3, axis=0), np.nan)
    seconds = (np.arange(200)[:, None] + [0, 0.1, 0.3]).ravel()
    steps = Plant(polled := recording(values, seconds)).steps(polled)
    assert np.array_equal(steps.values, whole)
    assert steps.rows.tolist() == list(range(2, 600, 3))


def test_a_file_of_changes_only_is_held_through_its_silences():
    values = noise(3000)
    values[1:][np.random.default_rng(2).random((2999, 3)) > 0.3] = np.nan
    kept = ~np.isnan(values).all(axis=1)
    changes = recording(values[kept], np.flatnonzero(kept))
    steps = Plant(changes).steps(changes)
    assert seconds_of(steps) == list(range(np.flatnonzero(kept)[-1] + 1))
    assert not steps.status.any()


def test_a_faster_file_is_sampled_once_a_step():
    steps = Plant().steps(recording(noise(1000), np.arange(1000) / 10))
    assert set(np.diff(seconds_of(steps)[1:]).round(3)) == {1.0}
    assert not steps.status.any()


def test_each_cycle_is_a_step_however_they_are_spaced():
    cycles = recording(noise(40, 9), np.arange(40) ** 2, ("shake", "temp"), (8, 1))
    plant = Plant(cycles)
    cycles.values[5, 3] = cycles.values[7, 8] = np.nan
    steps = plant.steps(cycles)
    assert np.array_equal(steps.times, cycles.times)
    assert statuses(steps, 0)[4:7] == ["ok", "missing", "ok"]
    assert np.isnan(steps.values[5, :8]).all()
    assert steps.values[7, 8] == cycles.values[6, 8]
