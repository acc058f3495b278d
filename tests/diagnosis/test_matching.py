import numpy as np
import pytest

from faultlore_edge.core.layout import Layout
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sensors import Sensor
from faultlore_schemas.sheet import Description, FaultSheet, Sign
from faultlore_trainer.training_set import Episode
from tests.diagnosis.support import Trained, row, run, sheet

SEEN, UNSEEN = ("a", "b", "c", "d", "ab", "bc"), ("cd", "ad")


@pytest.fixture(scope="module")
def plant():
    return Trained(sheet(*SEEN, *UNSEEN), SEEN)


def signed(name, **signs):
    return Description(
        name=name, signs=tuple(Sign(sensor=x, behaviour=how) for x, how in signs.items())
    )


@pytest.mark.parametrize("fault", SEEN + UNSEEN)
@pytest.mark.parametrize("severity", [3.0, 5.0, 15.0])
def test_seen_and_unseen_faults_are_named_at_any_severity(plant, fault, severity):
    assert plant.share(fault, run(fault, seed=1, by=severity)) > 0.9


def test_what_no_row_describes_is_unknown(plant):
    assert plant.share("unknown", run("gh")) > 0.9


def test_the_order_of_the_sheet_does_not_count(plant):
    turned = FaultSheet(attributes=plant.sheet.attributes[::-1], faults=plant.sheet.faults[::-1])
    np.testing.assert_equal(plant.match(run("cd"), described=turned), plant.match(run("cd")))


def test_faults_with_one_description_share_the_probability(plant):
    twins = sheet(*SEEN, "cd", "dc")
    odds = plant.match(run("cd"), described=twins).probabilities.mean(axis=0)
    found = dict(zip(plant.matcher(twins).faults, odds, strict=True))
    assert found["cd"] == pytest.approx(found["dc"])
    assert 0.4 < found["cd"] <= 0.5


def test_a_blank_row_is_never_the_diagnosis(plant):
    blank = sheet(*SEEN, Description(name="vague"))
    assert plant.share("vague", run("gh"), described=blank) == 0


def test_a_retired_fault_is_not_ranked_but_still_teaches(plant):
    retired = sheet(*(row(x, retired=x == "d") for x in SEEN), *UNSEEN)
    assert "d" not in plant.matcher(retired).faults
    assert plant.share("cd", run("cd"), described=retired) > 0.9


def test_a_confirmed_episode_teaches_a_fault_that_has_no_description(plant):
    known = {
        "described": sheet(*SEEN, *UNSEEN, Description(name="new")),
        "memory": plant.memory.learn("new", plant.features(run("gh"))),
    }
    assert plant.share("new", run("gh", seed=1), **known) > 0.9
    assert min(plant.share(x, run(x, seed=1), **known) for x in SEEN + UNSEEN) > 0.9


def test_a_confirmed_false_alarm_excuses_itself_and_not_a_fault_on_top(plant):
    memory = plant.memory.learn(HEALTHY, plant.features(run("g", steps=400)))
    assert plant.match(run("g", seed=1), memory=memory).excused.mean() > 0.8
    assert not any(plant.match(run(x), memory=memory).excused.any() for x in ("a", "ag"))


def test_a_false_alarm_does_not_excuse_the_recorded_fault_that_it_resembles(plant):
    milder = plant.features(run("a", steps=400, by=3.5))
    memory = plant.memory.learn(HEALTHY, milder)
    assert plant.match(run("a", seed=1, by=3.5), memory=memory).excused.mean() > 0.5
    assert plant.match(run("a", seed=1), memory=memory).excused.mean() < 0.1


@pytest.mark.parametrize("healthy", [None, []], ids=["with health", "faults only"])
@pytest.mark.parametrize("seen", [("a",), ("a", "b")])
def test_one_or_two_seen_faults_keep_their_names_beside_unseen_ones(seen, healthy):
    plant = Trained(sheet(*seen, "c", "cd"), seen, healthy)
    assert min(plant.share(x, run(x, seed=1)) for x in seen) > 0.85
    assert plant.share("a", run("gh", by=10.0)) < 0.1


def test_an_empty_sheet_calls_everything_unknown():
    matches = Trained(FaultSheet(), []).match(run("a"))
    assert matches.unknown.all()
    assert matches.probabilities.shape[1] == 0


def test_the_evidence_names_the_attributes_that_agree(plant):
    matcher, predicted = plant.matcher(), plant.match(run("ab", seed=1)).predicted[-1]
    assert matcher.agreeing(predicted, matcher.faults.index("ab")) == list("abcde")
    assert matcher.agreeing(predicted, matcher.faults.index("bc")) == list("bde")


@pytest.mark.parametrize("wild", [np.nan, 1e300])
def test_a_dead_or_wild_sensor_leaves_the_probabilities_finite(plant, wild):
    frames = run("ab", seed=1)
    frames[:, -1] = wild
    assert np.allclose(plant.match(frames).probabilities.sum(axis=1), 1)


def test_a_dead_sensor_does_not_change_the_diagnosis(plant):
    frames = run("ab", seed=1)
    frames[:, -1] = np.nan
    assert plant.share("ab", frames) > 0.9


def test_signs_name_faults_from_healthy_history_alone():
    rows = (
        signed("up", a="rises"),
        signed("down", a="falls"),
        signed("both", a="rises", b="rises"),
        signed("loose", c="noisy"),
        signed("jammed", c="sticks"),
    )
    plant = Trained(FaultSheet(faults=rows), [])
    is_c = np.arange(8) == 2
    runs = {
        "up": run("a"),
        "down": run("a", by=-5.0),
        "both": run("ab"),
        "loose": run(seed=1) * np.where(is_c, 4, 1),
        "jammed": run(seed=1) * np.where(is_c, 0.01, 1),
        "unknown": run("g"),
    }
    assert {name for name, frames in runs.items() if plant.share(name, frames) > 0.9} == set(runs)


def test_signs_teach_what_no_seen_fault_shows(plant):
    taught = sheet(*SEEN, signed("new", g="rises", h="rises"))
    assert plant.share("new", run("gh"), described=taught) > 0.9
    assert plant.share("ab", run("ab", seed=1), described=taught) > 0.9


def test_500_sensors_keep_the_features_narrow_and_the_faults_apart():
    rng = np.random.default_rng(0)

    def wide(name, steps=120):
        moved = np.isin(np.arange(500), [ord(letter) for letter in name])
        return rng.standard_normal((steps, 500)) + 6 * moved

    layout = Layout([Sensor(name=str(i)) for i in range(500)])
    episodes = [Episode(name, wide(name)) for name in "abc"]
    plant = Trained(sheet(*"abc"), episodes, [wide("", 1500)], layout)
    assert len(plant.memory.P) <= 512
    assert min(plant.share(name, wide(name)) for name in "abc") > 0.9


def test_a_temperature_that_differs_by_day_does_not_decide_the_diagnosis():
    def day(fault, warmth, steps=150):
        frames = run(fault, steps, seed=warmth + 50)
        frames[:, -1] = warmth + np.linspace(0, 1, steps) + frames[:, -1] / 20
        return frames

    warmths = {"a": 20, "b": -20, "c": 10}
    episodes = [Episode(name, day(name, warmth)) for name, warmth in warmths.items()]
    plant = Trained(sheet(*warmths), episodes, [day("", 0, 400)])
    assert min(plant.share(x, day(x, -warmth)) for x, warmth in warmths.items()) > 0.9


def test_a_gap_elsewhere_in_a_batch_does_not_change_a_window(plant):
    frames = run("ab")
    (whole,) = plant.graph(frames)
    frames[0, 0] = np.nan
    np.testing.assert_allclose(plant.graph(frames)[0][1:], whole[1:], atol=1e-12)


def test_long_cycles_give_a_small_extractor_and_keep_their_faults_apart():
    rng, shape = np.random.default_rng(0), np.sin(np.linspace(0, 9, 5001))

    def cycles(name):
        bump = np.arange(5001) // 500 == " ab".index(name)
        return shape + 0.3 * bump + 0.1 * rng.standard_normal((20, 5001))

    layout = Layout([Sensor(name="stroke", length=5001)])
    plant = Trained(sheet(*"ab"), [Episode(x, cycles(x)) for x in "ab"], [cycles(" ")], layout)
    assert len(plant.extractor) < 500_000
    assert min(plant.share(x, cycles(x)) for x in "ab") > 0.9
