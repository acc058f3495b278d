"""The statistics behind the limits."""

import numpy as np
import pytest

from faultlore_trainer.demo import rig
from faultlore_trainer.detection.limits import Limits, independent_steps
from faultlore_trainer.detection.relations import fit_relations
from faultlore_trainer.detection.wander import LEVEL_STRIDE, unseen_variance

STEPS = 2000
ONE_STRETCH = np.zeros(STEPS, int)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def unseen_share(series, stretch=ONE_STRETCH):
    return unseen_variance(series, stretch, LEVEL_STRIDE, 1e-9) / series.var()


def test_autocorrelation_leaves_fewer_independent_steps(rng):
    assert independent_steps(rng.standard_normal(20_000)) == pytest.approx(20_000, rel=0.05)
    assert independent_steps(rig.wander(rng, 20_000, 20)) == pytest.approx(1000, rel=0.3)


def test_an_energy_limit_holds_its_rate_on_later_time(rng):
    limits, energies = Limits(rate=0.01, newest=0.1), rig.wander(rng, 60_000, 5) ** 2
    beyond = limits.smoothed(energies[STEPS:, None]) > limits.energy(energies[:STEPS])
    assert 0.0005 < beyond.mean() < 0.01


def test_a_steady_sensor_is_allowed_little_and_a_drifting_one_much(rng):
    noise = 0.05 * rng.standard_normal(STEPS)
    assert unseen_share(noise) < 0.1
    assert unseen_share(rig.wander(rng, STEPS, 15)) < 1
    assert unseen_share(noise + np.linspace(0, 1, STEPS)) > 30


def test_a_change_of_mode_is_not_taken_for_drift(rng):
    assert unseen_share(rng.standard_normal(STEPS) + np.repeat([0, 20, 40, 60], STEPS // 4)) < 0.1


def test_nor_is_a_small_step_between_recordings(rng):
    stretch = np.repeat(np.arange(5), STEPS // 5)
    series = rig.wander(rng, STEPS, 15) + 2 * stretch
    assert unseen_share(series, stretch) < 1 < unseen_share(series)


def test_a_drift_through_several_recordings_is_still_a_drift(rng):
    series = 0.05 * rng.standard_normal(STEPS) + np.linspace(0, 1, STEPS)
    assert unseen_share(series, np.repeat(np.arange(5), STEPS // 5)) > 10


def test_absent_sensors_are_marginalised_exactly(rng):
    levels = rng.standard_normal((STEPS, 3)) @ rng.standard_normal((3, 6))
    levels += 0.3 * rng.standard_normal(levels.shape)
    relations = fit_relations(levels, ONE_STRETCH, np.zeros(6), Limits(1e-4, 0.1), cyclic=False)
    kept, row = [0, 2, 3, 5], 0.3 * levels[:1]
    precision = np.linalg.inv(np.linalg.inv(relations.precision)[np.ix_(kept, kept)])
    residuals = ((row - relations.centre) * relations.gain)[0, kept] @ precision
    row[0, [1, 4]] = np.nan
    misfit = relations.misfit(row)
    np.testing.assert_allclose(misfit[kept], residuals**2 / precision.diagonal())
    assert not misfit[[1, 4]].any()
