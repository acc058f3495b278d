"""Files and live feeds give the same steps, however either is cut up."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlore_edge.core.intake import Intake
from faultlore_trainer.replaying import row_messages
from tests.intake.support import NAMES, Live, Plant, assert_same, noise, recording

SOON_STUCK = {name: {"stuck_after_samples": 3} for name in ("flow", "temp")}
RULE = {"running": "speed > 10", "settle_steps": 3, "sensors": SOON_STUCK}
SEEDS = st.integers(0, 10**6)


def messy(seed, rows=80):
    """Jitter, bunches, gaps, blanks, bad cells, stops, spikes and frozen values."""
    rng = np.random.default_rng(seed)
    waits = rng.choice([1, 0.9, 1.1, 0.2, 0.45, 3, 20, 1e6], rows, p=[0.7, *[0.048] * 6, 0.012])
    values = noise(rows, seed=seed)
    values[:, 2] = values[np.arange(rows) // 7 * 7, 2]
    values[rng.integers(rows) :, 1][:9] = 0
    values[rng.integers(rows) :, 0][:40] = 0
    values[rng.random(values.shape) < 0.02] = 1e6
    blank = rng.random(values.shape) < rng.choice([0, 0.1, 0.6])
    blank[np.arange(rows), rng.integers(3, size=rows)] = False
    bad = rng.random(values.shape) < 0.03
    return recording(np.where(blank | bad, np.nan, values), waits.cumsum(), bad=bad)


def plant_for(seed):
    return Plant(messy(seed + 1, 200), step_seconds=1, **RULE) if seed % 2 else Plant(**RULE)


def replayed(plant, scored, **how):
    live = Live(plant)
    for _, payloads in row_messages(scored):
        for payload in payloads:
            live.send(payload, **how)
    return live


@given(SEEDS, st.integers(1, 200))
def test_the_size_of_a_files_blocks_changes_nothing(seed, block):
    plant, scored = plant_for(seed), messy(seed)
    whole = plant.steps(scored)
    with patch("faultlore_trainer.gridding.BLOCK_VALUES", block):
        cut = plant.steps(scored)
    assert_same(whole, cut)
    assert np.array_equal(whole.rows, cut.rows)


@given(SEEDS, st.booleans(), st.integers(1, 100))
def test_whole_rows_live_equal_the_file(seed, promptly, batch):
    plant, scored = plant_for(seed), messy(seed)
    assert_same(replayed(plant, scored, take=promptly).wait(100, batch), plant.steps(scored))


@given(SEEDS)
def test_one_value_a_message_in_any_order_equals_the_file(seed):
    plant, scored, rng = plant_for(seed), messy(seed), np.random.default_rng(seed)
    live = Live(plant)
    for stamp, (payload,) in row_messages(scored):
        row = json.loads(payload)
        for name in rng.permutation([name for name in NAMES if name in row]):
            live.send({"value": row[name], "time": stamp}, f"sensors/pump/{name}")
    assert_same(live.wait(100), plant.steps(scored))


@given(SEEDS, st.integers(1, 79))
def test_a_swap_of_exports_at_any_moment_changes_nothing(seed, moment):
    plant, scored = plant_for(seed), messy(seed)
    live = Live(plant)
    for row, (_, (payload,)) in enumerate(row_messages(scored)):
        if row == moment:
            live.wait()
            old, live.intake = live.intake, Intake(plant.layout, plant.settings, live.now)
            live.intake.continue_from(old)
            live.router.attach("pump", live.intake)
        live.send(payload)
    assert_same(live.wait(100), plant.steps(scored))


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("split", [True, False])
@given(seed=SEEDS)
def test_cycles_live_equal_the_file(timed, split, seed):
    rng = np.random.default_rng(seed)
    seconds = rng.choice([10, 10, 11, 500], 20).cumsum() if timed else None
    cycles = recording(noise(20, 11, seed), seconds, ("a", "b", "c"), (1, 6, 4))
    plant = Plant(cycles)
    cycles.values[rng.random(cycles.values.shape) < 0.05] = np.nan
    cycles.bad[rng.random(cycles.bad.shape) < 0.05] = True
    with patch("faultlore_trainer.replaying.MAX_MESSAGE_BYTES", 0 if split else 10**6):
        assert_same(replayed(plant, cycles).wait(100), plant.steps(cycles))


@given(SEEDS, st.booleans())
def test_a_file_without_times_live_equals_the_file(seed, trained_with_times):
    plant = Plant() if trained_with_times else Plant(recording(noise(99), None))
    scored = recording(messy(seed).values, None)
    assert_same(replayed(plant, scored).wait(), plant.steps(scored))
