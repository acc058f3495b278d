"""Sensor statuses and the running rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlore_edge.core.running import Rule
from faultlore_edge.core.steps import Status
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.recordings.reader import read_recording
from tests.intake.support import Plant, noise, recording, statuses


def test_the_five_statuses_are_distinct():
    values, bad = noise(60), np.zeros((60, 3), bool)
    values[:2, 0] = values[5:11, 0] = values[15, 0] = np.nan
    bad[15, 0] = True
    values[20, 0], values[22, 0], values[30:50, 0] = -9999, 3.4e38, values[30, 0]
    steps = Plant().steps(recording(values, bad=bad))
    expected = dict.fromkeys([0, 1], "missing") | dict.fromkeys([8, 9, 10], "stale")
    expected |= {15: "bad", 20: "out_of_range", 22: "bad"} | dict.fromkeys(range(40, 50), "stuck")
    assert {i: s for i, s in enumerate(statuses(steps, 0)) if s != "ok"} == expected
    unread = np.isin(steps.status[:, 0], [Status.MISSING, Status.BAD, Status.STALE])
    assert np.array_equal(np.isnan(steps.values[:, 0]), unread)
    assert not steps.status[:, 1:].any()


def test_values_frozen_with_good_quality_are_stuck():
    values = noise(60)
    values[30:] = values[30]
    assert (Plant().steps(recording(values)).status[40:] == Status.STUCK).all()


def test_an_analyser_that_holds_its_value_is_stuck_only_when_it_stops():
    def held(seed):
        return noise(40, seed=seed).repeat(30, axis=0)

    plant, values = Plant(recording(held(0))), held(1)
    assert not plant.steps(recording(values)).status.any()
    values[600:, 0] = values[600, 0]
    assert statuses(plant.steps(recording(values)), 0)[-1] == "stuck"


@pytest.mark.parametrize("rest", [0.0, 100.0, 83.5])
def test_a_saturated_valve_is_not_a_sensor_fault(rest):
    values = noise(200)
    values[50:, 0] = rest
    values[50:, 1] += 8
    assert not Plant().steps(recording(values)).status.any()


def test_a_sensor_that_alone_drops_to_zero_is_stuck_until_it_moves():
    values = noise(200)
    values[50:150, 0] = 0
    values[100:, 1] += 8
    steps = Plant().steps(recording(values))
    assert np.flatnonzero(steps.status[:, 0] == Status.STUCK).tolist() == list(range(60, 150))
    healthy = noise(1000)
    healthy[7, 0] = 0
    assert not Plant(recording(healthy)).steps(recording(values)).status.any()


def test_set_points_and_counters_are_never_sensor_faults():
    healthy = np.column_stack([np.full(300, 5.0), np.arange(300) % 200 // 100, np.arange(300)])
    later = np.tile([900.0, 1, 150], (2000, 1))
    later[1000:, 2] = 1e9
    assert not Plant(recording(healthy)).steps(recording(later)).status.any()


def test_a_temperature_may_wander_far_from_a_short_record():
    values = noise(100) * np.linspace(-1, 6, 100)[:, None]
    assert not Plant().steps(recording(values)).status.any()


def test_the_engineer_can_overrule_each_limit():
    wishes = {"range": (0, 60), "stale_after_steps": 0, "stuck_after_samples": 2}
    plant = Plant(sensors={"FLOW": wishes, "temp": {"stuck_after_samples": 0}})
    values = noise(30)
    values[:5, 0], values[:, 2] = [61, np.nan, 50, 50, 50], 50
    steps = plant.steps(recording(values))
    assert statuses(steps, 0)[:5] == ["out_of_range", "stale", "ok", "ok", "stuck"]
    assert set(statuses(steps, 2)) == {"ok"}
    with pytest.raises(FaultloreError, match="'flwo', which is not a sensor"):
        Plant(sensors={"flwo": wishes})


def test_tennessee_eastman_faults_hide_no_sensor_but_the_valve_that_is_fixed(data_dir):
    runs = [read_recording(path) for path in sorted((data_dir / "tep/train").glob("*.csv"))]
    plant = Plant(runs[0])
    flagged = {
        (run.path.stem, run.sensors[sensor])
        for run in runs
        for sensor in np.flatnonzero(plant.steps(run).status.any(axis=0))
    }
    assert flagged == {("d21", "XMV_4")}


def test_off_and_start_up_are_not_running():
    values = noise(60)
    values[10:30] = 0.5
    steps = Plant(running="speed > 10", settle_seconds=5).steps(recording(values))
    assert np.flatnonzero(~steps.running).tolist() == list(range(10, 35))
    assert not steps.status.any()


def test_a_start_during_a_gap_still_settles():
    values = noise(20)
    values[:5, 1] = 0
    seconds = [*range(5), *range(100, 115)]
    steps = Plant(running="speed > 10", settle_steps=4).steps(recording(values, seconds))
    assert steps.rows[steps.running].tolist() == list(range(9, 20))


def test_a_dead_speed_sensor_does_not_stop_the_machine():
    values = noise(40)
    values[10:, 1] = np.nan
    assert Plant(running="speed > 10").steps(recording(values)).running.all()


def test_limits_come_from_the_running_machine_alone():
    values = noise(900)
    values[300:600] = 0.5
    limits = Plant(recording(values), running="speed > 10").settings.limits[0]
    assert limits.band[0] > 45
    assert limits.stuck_after == 10


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("speed > 100", [0, 1, 0.5]),
        ("SPEED >= 0 and not (flow == 2)", [1, 0, 0.5]),
        ("speed > 100 or 'Motor 1' != -3", [0, 1, 1]),
        ("1 < flow <= L1.Temp", [0, 1, 0]),
        (" speed ", [0, 1, 0.5]),
    ],
)
def test_rules(text, truth):
    layout = Plant(recording(noise(9, 4), names=("speed", "flow", "motor 1", "L1.Temp"))).layout
    levels = np.array([[0, 1, -3, 9], [200, 2, -3, 9], [np.nan, 3, 0, 1]])
    assert Rule(text, layout).truth(levels).tolist() == truth


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sped > 1", "did you mean 'speed'"),
        ("speed >", "a rule compares"),
        ("print('ran')", "a rule compares"),
        ("speed in flow", "a rule compares"),
        ("FT-101 > 1", "in quotes"),
        ("2 > 1", "needs a sensor"),
        ("not " * 240 + "x", "running rule"),
    ],
)
def test_a_bad_rule_is_explained_and_never_run(text, cause, capsys):
    with pytest.raises(FaultloreError, match=cause):
        Plant(running=text)
    assert not capsys.readouterr().out


WORDS = [*"()<>-.'", "speed", "flow", " and ", " or ", "not ", "==", "1", "1e999", "1j", "None"]


@given(st.lists(st.sampled_from(WORDS), max_size=9).map("".join) | st.text())
def test_any_text_is_a_rule_or_is_refused(text):
    try:
        rule = Rule(text, Plant().layout)
    except FaultloreError:
        return
    assert set(rule.truth(noise(4))) <= {0, 1}


def test_a_sensor_that_lives_near_zero_can_also_die_there():
    values = noise(340)
    values[:, 0] -= 46.5
    plant = Plant(recording(values[:300]))
    values[310:, 0] = 0
    assert statuses(plant.steps(recording(values)), 0)[-1] == "stuck"


def test_error_codes_in_the_healthy_record_are_not_learned_as_health():
    values = noise(300) * [1, 30, 1]
    values[100:140, 1], values[200, 1] = -9999, 32767
    plant = Plant(recording(values))
    assert 1300 < min(plant.settings.limits[1].band) < max(plant.settings.limits[1].band) < 1700
    found = statuses(plant.steps(recording(values)), 1)
    assert [i for i, status in enumerate(found) if status != "ok"] == [*range(100, 140), 200]
    assert found[100] == "out_of_range"
