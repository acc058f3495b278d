"""Alarms that a crew can live with."""

import numpy as np
import pytest

from benchmarks.detection_common import episodes, trained, watched
from faultlore_edge.core.alarms import Alarm
from faultlore_schemas.detection import DetectionSettings
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo import rig

FLOW, VIBRATION, BEARING = (rig.SENSORS.index(x) for x in ("flow", "vibration", "bearing_temp"))


def states(levels, on_delay=1, off_delay=1):
    settings = DetectionSettings(
        window=1, sensors=(), false_alarm_rate=0.001, on_delay=on_delay, off_delay=off_delay
    )
    return Alarm(settings).update(np.array(levels)).astype(int).tolist()


def test_the_on_delay_counts_steps_in_a_row():
    assert states([2, 2, 0, 2, 2, 2, 2], on_delay=3) == [0, 0, 0, 0, 0, 1, 1]


def test_a_level_that_hovers_at_the_limit_is_one_alarm():
    assert states([0.9, 1.1, 0.9, 1.1, 0.8, 0.6, 0.9]) == [0, 1, 1, 1, 1, 0, 0]


def test_the_off_delay_bridges_a_lull():
    assert states([2, 0, 0, 2, 0, 0, 0], off_delay=3) == [1, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("load", [0.9, 0.97, 1.1])
def test_every_healthy_load_is_quiet_and_scores_about_1(healthy_rig, load):
    seen = watched(healthy_rig, rig.simulate(2000, load=load, seed=1).values, top=8)
    assert not seen.alarm.any()
    assert np.nanmedian(seen.scores(healthy_rig.layout.names), axis=0).max() < 2


@pytest.mark.parametrize("sensor", range(len(rig.SENSORS)), ids=rig.SENSORS)
def test_a_sustained_shift_of_level_stays_in_the_sensors_own_score(healthy_rig, sensor):
    values = rig.simulate(600, seed=2).values
    loads = np.array([rig.simulate(200, load=x).values.mean(axis=0) for x in (0.9, 1.1)])
    values[100:, sensor] += 3 * np.ptp(loads[:, sensor])
    scores = watched(healthy_rig, values, top=8).scores(healthy_rig.layout.names)[200:]
    assert (scores.argmax(axis=1) == sensor).all()
    assert scores[:, sensor].min() > 3


def test_a_worn_bearing_shows_in_both_its_sensors_and_blames_neither(healthy_rig):
    seen = watched(healthy_rig, rig.simulate(400, fault="worn bearing", onset=100).values, top=8)
    scores = seen.scores(healthy_rig.layout.names)[-1]
    assert set(np.flatnonzero(scores > 3)) == {VIBRATION, BEARING}
    assert {result["cause"] for result in seen.results if result["alarm"]} == {"process"}


def test_a_lasting_fault_never_becomes_normal(healthy_rig):
    run = rig.simulate(10_000, fault="throttled valve", onset=100, severity=0.5)
    alarm = watched(healthy_rig, run.values).alarm
    assert alarm[120:].all()
    assert episodes(alarm) == 1


def test_a_broken_relation_alarms_while_every_sensor_is_in_its_range(healthy_rig):
    values = rig.simulate(300, load=0.95).values
    values[100:, FLOW] *= 1.1
    last = watched(healthy_rig, values).results[-1]
    assert last["alarm"]
    assert last["sensors"][0]["score"] < 3
    assert last["suspect"] == healthy_rig.layout.names[FLOW]


def test_sensors_that_die_together_are_a_sensor_fault(healthy_rig):
    values = rig.simulate(300).values
    values[100:, [FLOW, VIBRATION]] = values[100, [FLOW, VIBRATION]]
    assert watched(healthy_rig, values).results[-1]["cause"] == "sensor"


def test_a_glitch_in_the_record_blinds_no_limit():
    record, later = np.vsplit(np.random.default_rng(0).normal(20, 1, (2200, 3)), [2000])
    record[700, 0] = -9999
    later[100:, 0] += 5
    alarm = watched(trained([record]), later).alarm
    assert not alarm[:100].any()
    assert alarm[120:].all()


def test_one_wild_sample_raises_no_alarm(healthy_rig):
    values = rig.simulate(200).values
    values[100, FLOW] *= 3
    assert not watched(healthy_rig, values).alarm.any()


def test_the_tolerated_rate_bounds_false_alarms_and_buys_sensitivity():
    rng = np.random.default_rng(0)
    values = np.column_stack([rig.wander(rng, 13_000, memory) for memory in (1, 2, 5, 10)])
    record, later = np.vsplit(values, [3000])
    mild = later[:2000] + np.array([1.2, 0, 0, 0])
    detected = []
    for rate in 0.1, 0.001:
        export = trained([record], extra=f"[alarm]\nfalse_alarm_rate = {rate}")
        assert watched(export, later).alarm.mean() <= rate
        detected.append(watched(export, mild).alarm.mean())
    assert detected[0] > detected[1] + 0.1


def test_a_new_tone_in_a_waveform_alarms_and_a_slightly_louder_machine_does_not():
    rng, turns = np.random.default_rng(0), 2 * np.pi * np.arange(2048)

    def waveforms(cycles, tone=0.0):
        phases = 2 * np.pi * rng.random((2, cycles, 1))
        hum = np.sin(0.02 * turns + phases[0]) + tone * np.sin(0.15 * turns + phases[1])
        return hum + rng.standard_normal(hum.shape)

    export = trained([waveforms(60)], samples=len(turns))
    assert not watched(export, 1.3 * waveforms(30)).alarm.any()
    assert watched(export, waveforms(30, tone=1.0)).alarm[5:].all()


def test_too_short_a_record_is_refused():
    with pytest.raises(FaultloreError, match="only 6 healthy steps"):
        trained([np.random.default_rng(0).standard_normal((6, 2))])
