"""Floors under the benchmarks' figures."""

import numpy as np
import pytest

from benchmarks import (
    awkward_plants,
    detection_hydraulic,
    detection_plants,
    detection_shift,
    detection_suspects,
    detection_tep,
    shift_protocol,
)


def test_tennessee_eastman_is_detected_better_than_by_pca(tep):
    ours = detection_tep.figures(detection_tep.alarms_of(tep))
    pca = detection_tep.figures(detection_tep.peer(detection_tep.pca))
    assert ours.detected >= 95
    assert ours.false_alarms <= 1
    assert ours.median_delay_minutes <= 30
    assert 70 < pca.detected < ours.detected - 10


def test_scores_blame_the_drifting_bearing_sensor(data_dir):
    seqi = detection_shift.measure(shift_protocol.bearings(data_dir).values())
    assert seqi[detection_shift.PUBLISHED][:, 2].mean() >= 0.93
    assert seqi[detection_shift.UNFLOORED][:, 2].mean() >= 0.9


@pytest.mark.parametrize("failure", ["drifts to 8", "sticks", "gains noise of 3"])
def test_a_broken_sensor_comes_first_and_is_named(tep, failure):
    blame = detection_suspects.injected(tep, detection_suspects.FAILURES[failure], range(52))
    assert min(blame.first, blame.alarm, blame.suspected) >= 95
    assert blame.other_suspected <= 1


@pytest.mark.parametrize("fault", ["d01", "d05", "d07", "d14"])
def test_a_process_fault_is_not_put_down_to_a_sensor(tep, fault):
    assert detection_suspects.called_process(tep, fault) >= 98


@pytest.mark.parametrize("dead", [1, 10, 26])
def test_silent_sensors_raise_no_alarm(tep, dead):
    assert detection_suspects.false_alarms_without(tep, dead, draws=2) <= 1


def test_real_cycles_are_quiet_in_a_later_session_and_alarm_on_faults(data_dir):
    alarms = {condition: share for condition, _, share in detection_hydraulic.alarms()}
    assert max(alarms["unchanged, same session"], alarms["unchanged, later"]) <= 2
    assert min(alarms[fault] for fault in ("cooler 20", "valve 80", "pump 1")) >= 80


@pytest.mark.parametrize("plant", awkward_plants.PLANTS, ids=lambda plant: plant.__name__)
def test_an_awkward_plant_is_quiet_until_it_fails(plant):
    """By the median seed: now and then a drift outgrows all that a short record suggested."""
    seeds = 1 if plant is awkward_plants.more_sensors_than_rows else 3
    found = [detection_plants.figures(plant, [seed]) for seed in range(seeds)]
    assert np.median([figures.false_alarms for figures in found]) <= 1
    assert np.median([figures.detected for figures in found]) >= 85
