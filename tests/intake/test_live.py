"""What clocks, queues and silences do to a live feed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlore_edge.core.backlog import MAX_BACKLOG_VALUES
from faultlore_edge.core.steps import Steps
from tests.intake.support import (
    NAMES,
    START,
    Live,
    Plant,
    assert_same,
    noise,
    recording,
    seconds_of,
    statuses,
)

VALUES = noise(100, seed=5)
CLEAN = Plant().steps(recording(VALUES))
YEAR = 365 * 86400


def by_value(live, rows, skews=(0, 0, 0), **how):
    for second in rows:
        for name, value, skew in zip(NAMES, VALUES[second], skews, strict=True):
            live.value(second + skew, name, value, **how)


def test_a_complete_row_is_a_step_at_once():
    live = Live()
    for second in range(3):
        by_value(live, [second])
        assert live.intake.pending == 1


def test_a_row_that_lacks_a_sensor_waits_only_briefly():
    live = Live()
    live.rows(VALUES[:10, :2])
    assert len(live.wait()) == 9
    assert live.intake.due - live.now < 0.3e9
    assert statuses(live.wait(0.3), 2) == ["missing"] * 10


@pytest.mark.parametrize("pace", [0.001, 1])
@pytest.mark.parametrize("lead", [8, 3600, 50 * YEAR, -3600, -50 * YEAR])
def test_one_sample_from_a_wrong_clock_changes_nothing(lead, pace):
    live = Live()
    live.rows(VALUES[:50], after=pace)
    live.row(50 + lead, [1, 2, 3])
    live.rows(VALUES[50:], 50, after=pace)
    assert_same(live.wait(), CLEAN)
    assert live.intake.counts["wrong_clock"] == 3


def test_a_sample_from_the_future_is_not_believed_during_a_pause():
    live = Live()
    live.rows(VALUES[:50])
    live.row(9 * YEAR, [1, 2, 3])
    live.wait(600)
    live.rows(VALUES[50:], 50)
    assert_same(live.wait(), CLEAN)


@pytest.mark.parametrize("pace", [0.001, 1])
def test_a_wrong_first_sample_does_not_make_the_rest_late(pace):
    live = Live()
    live.row(YEAR, [1, 2, 3])
    live.rows(VALUES, after=pace)
    assert_same(live.wait()[1:], CLEAN)


@pytest.mark.parametrize("sensor", [0, 2])
@pytest.mark.parametrize("skew", [1, 2, -2, 20, 3600, -3600])
def test_a_sensor_whose_clock_is_always_wrong_is_still_used(sensor, skew):
    live = Live()
    by_value(live, range(100), np.eye(3)[sensor] * skew, after=0.01)
    steps = live.wait()[-60:]
    assert not steps.status.any()
    assert set(np.diff(seconds_of(steps))) == {1}
    assert abs(seconds_of(steps)[-1] - 99) <= 2
    assert all(steps.values[-1, i] in VALUES[-5:, i] for i in range(3))


def test_repeated_rows_are_dropped():
    live = Live()
    live.rows(VALUES[:50])
    live.rows(VALUES[30:50], 30)
    live.wait(60)
    for second in range(50, 100):
        live.row(second, VALUES[second])
        live.row(second, VALUES[second])
    assert_same(live.wait(60), CLEAN)
    assert live.intake.counts["duplicates"] + live.intake.counts["late"] == 3 * 70


def test_rows_that_overtake_each_other_are_put_in_order():
    live = Live()
    for second in [0, 1, 3, 2, 4, 7, 5, 6, 8, *range(9, 100)]:
        live.row(second, VALUES[second])
    assert_same(live.wait(), CLEAN)


def test_a_backfill_does_not_disturb_a_feed_that_is_up_to_date():
    live = Live(now=START)
    live.rows(VALUES[:50], after=1)
    live.rows(noise(100), -5000)
    live.rows(VALUES[50:], 50, after=1)
    assert_same(live.wait(), CLEAN)


@pytest.mark.parametrize("rows", [5, 100])
def test_a_second_file_may_start_from_the_same_time(rows):
    live = Live()
    live.rows(noise(100))
    live.wait(1)
    live.rows(VALUES[:rows])
    assert_same(live.wait(3)[100:], CLEAN[:rows])


def test_a_clock_that_is_set_back_a_little_is_followed():
    live = Live(now=START)
    live.rows(VALUES[:50], after=1)
    live.rows(VALUES[50:], 35, after=1)
    assert np.array_equal(live.wait().values, VALUES)


@pytest.mark.parametrize("values_into_the_row", [0, 1, 2])
def test_a_paused_replay_is_silent_and_carries_on_unharmed(values_into_the_row):
    live = Live()
    for count, (second, sensor) in enumerate(np.ndindex(100, 3)):
        if count == 150 + values_into_the_row:
            assert not live.intake.silent(live.now)
            assert len(live.wait(20)) == 50
            assert live.intake.silent(live.now)
        live.value(second, NAMES[sensor], VALUES[second, sensor])
    assert_same(live.wait(), CLEAN)


def test_a_slow_feed_is_not_silent_between_its_rows():
    live = Live(Plant(recording(noise(99), np.arange(99) * 180)), now=START)
    for step in range(5):
        live.row(180 * step, VALUES[step], after=0)
        live.wait(180)
        assert not live.intake.silent(live.now)
    live.wait(400)
    assert live.intake.silent(live.now)


def test_a_feed_that_repeats_one_time_is_silent():
    live = Live()
    for _ in range(10):
        live.row(0, VALUES[0], after=1)
    assert live.intake.silent(live.now)


def test_the_first_row_after_a_real_outage_is_answered_at_once():
    live = Live(now=START)
    live.rows(VALUES[:5], after=1)
    live.row(64, VALUES[5], after=60)
    assert seconds_of(live.wait()) == list(range(65))


def test_a_dead_meters_retained_value_is_not_taken_as_live():
    live = Live()
    live.send(71.4, "sensors/pump/temp", retained=True)
    live.rows(VALUES[:3, :2])
    assert statuses(live.wait(1), 2) == ["missing"] * 3
    assert live.intake.counts["retained"] == 1


def test_a_source_of_changes_is_neither_stale_nor_stuck_while_quiet():
    live = Live(rules=[{"topic": "plc/{sensor}", "changes_only": True, "retained": True}])
    live.send(50.5, "plc/temp", retained=True)
    assert not len(live.wait(1))
    live.send(50.2, "plc/speed")
    for value in VALUES[:9, 0]:
        live.send(value, "plc/flow", after=8)
    steps = live.wait(2)[8:]
    assert len(steps) == 65
    assert not steps.status.any()
    assert set(steps.values[:, 2]) == {50.5}


@pytest.mark.parametrize("pace", [0.001, 0.33])
def test_values_without_times_make_steps_as_they_arrive(pace):
    live = Live()
    for second, sensor in np.ndindex(100, 3):
        wait = 0.001 if sensor or pace < 0.01 else 0.998
        live.send(VALUES[second, sensor], f"sensors/pump/{NAMES[sensor]}", after=wait)
    steps = live.wait()
    assert np.array_equal(steps.values, VALUES)
    assert (np.diff(steps.times) > 0).all()
    assert abs(steps.times[-1] - live.now) < 1e9


def test_a_faster_feed_without_times_is_sampled_once_a_step():
    live = Live(Plant(recording(noise(99), np.arange(99) * 10)))
    for row in VALUES:
        live.send(dict(zip(NAMES, row, strict=True)), after=1)
    assert len(live.wait()) == 11


def test_frequent_scalars_open_no_cycle():
    live = Live(Plant(recording(noise(9, 5), np.arange(9) * 10, ("shake", "temp"), (4, 1))))
    for second in range(30):
        live.send(50 + second / 10, "sensors/pump/temp", after=1)
        if second % 10 == 9:
            live.send([1, 2, 3, second], "sensors/pump/shake")
    assert live.wait(3).values[:, 3:].tolist() == [[9, 50.9], [19, 51.9], [29, 52.9]]


@pytest.mark.parametrize("seconds", [None, np.arange(9) * 60])
def test_waveforms_that_arrive_seconds_apart_come_to_share_a_step(seconds):
    live = Live(Plant(recording(noise(9, 4), seconds, ("x", "y"), (2, 2))))
    for cycle in range(5):
        live.send([cycle, 0], "sensors/pump/x", after=55)
        live.send([cycle, 1], "sensors/pump/y", after=5)
    assert live.wait().values[1:].tolist() == [[cycle, 0, cycle, 1] for cycle in range(1, 5)]


def test_an_overload_is_shed_and_counted_and_the_feed_carries_on():
    names = [f"s{i}" for i in range(1000)]
    live = Live(Plant(recording(noise(5, 1000), names=names)))
    capacity = MAX_BACKLOG_VALUES // 1000
    for second in range(capacity + 20):
        live.value(second, "s0", 50.0, take=False)
    assert live.intake.pending == capacity
    assert live.intake.counts["shed"] == 19
    for second in range(capacity + 20, capacity + 25):
        live.value(second, "s0", 50.0)
    assert seconds_of(live.wait(3)) == list(range(capacity + 25))


TIMES = st.none() | st.integers(-40, 40) | st.sampled_from([-YEAR, 3600, YEAR])
MESSAGES = st.tuples(TIMES, st.sets(st.sampled_from(NAMES)), st.sampled_from([0, 0.3, 3, 100]))


@given(st.lists(MESSAGES, max_size=40))
def test_after_any_muddle_of_clocks_a_steady_feed_comes_through(messages):
    live = Live()
    for second, names, wait in messages:
        stamp = {} if second is None else {"time": START + second * 10**9}
        live.send(stamp | dict.fromkeys(names, 50.0), after=wait)
    live.rows(np.tile(VALUES, (2, 1)), 1000, after=1)
    steps: Steps = live.wait()
    assert seconds_of(steps)[-50:] == list(range(1150, 1200))
    assert np.array_equal(steps.values[-50:], VALUES[50:])
