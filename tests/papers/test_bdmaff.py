"""The BDMAFF recipe as users meet it: trained, continued, and taught on a gateway."""

import numpy as np
import pytest

from benchmarks.bdmaff_common import centre_error, features_of
from benchmarks.common import write_csv, write_plant
from faultlore_edge.learning.teaching import edited
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.names import HEALTHY
from faultlore_trainer.continuing import train_from
from faultlore_trainer.scoring import knowing_sheet
from tests.papers import valves
from tests.papers.valves import SEEN, UNSEEN, recording, scored, share_named, sheet, trained


def features(export, fault, seed=1):
    return export.extract(valves.readings(fault, seed=seed))


def after(export, **edit):
    known = export.knowledge
    return export.knowing(edited(known.sheet, SheetEdit(**edit)), known.memory, 1).matcher


def test_seen_and_described_faults_are_named(first_stage, tmp_path):
    for fault in "a", "bc", "cd":
        assert share_named(first_stage, tmp_path, fault) > 0.9
    assert first_stage.manifest.validation.seen_accuracy > 0.9


def test_the_ranking_is_equation_13(first_stage, tmp_path):
    path, matcher = recording(tmp_path, "abd"), first_stage.knowledge.matcher
    one_hot = np.hstack([matcher.A, 1 - matcher.A])
    best = (features_of(first_stage, path) @ matcher.W_tmp @ one_hot.T).argmax(axis=1)
    ranked_first = [result["ranking"][0]["fault"] for result in scored(first_stage, path)]
    assert ranked_first == [matcher.faults[i] for i in best]


def test_the_generator_imagines_a_fault_near_its_real_features(first_stage):
    assert centre_error(first_stage, {"cd": features(first_stage, "cd")}) < 0.7


def test_a_seed_fixes_the_export(first_stage, tmp_path):
    assert trained(tmp_path, SEEN, SEEN + UNSEEN[:1]).id == first_stage.id


def test_a_new_description_changes_w_tmp_and_nothing_that_lasts(first_stage):
    cells = {"a": "1", "b": "0", "c": "1", "d": "0"}
    before = first_stage.knowledge.matcher
    taught, again = (after(first_stage, rows=[RowEdit(name="ac", cells=cells)]) for _ in range(2))
    assert np.array_equal(taught.W, before.W)
    assert np.array_equal(taught.W_tmp, again.W_tmp)
    x, wanted = features(first_stage, "ac"), [1, 0, 1, 0, 0, 1, 0, 1]
    assert np.abs(x @ taught.W_tmp - wanted).mean() < np.abs(x @ before.W_tmp - wanted).mean()


def test_renaming_an_attribute_changes_no_probability(first_stage):
    x = features(first_stage, "abd")
    renamed = after(first_stage, renamed_attributes={"a": "z"}).match(x).probabilities
    assert renamed == pytest.approx(first_stage.knowledge.matcher.match(x).probabilities)


def test_with_nothing_left_to_choose_by_the_fault_is_unknown(first_stage):
    x = features(first_stage, "a")
    assert not first_stage.knowledge.matcher.match(x).unknown.any()
    assert after(first_stage, retired_attributes=list("abcd")).match(x).unknown.all()
    retired = [RowEdit(name=name, retired=True) for name in SEEN + UNSEEN[:1]]
    assert after(first_stage, rows=retired).match(x).unknown.all()
    all_but_d = [row for row in retired if row.name != "d"]
    assert after(first_stage, rows=all_but_d).match(features(first_stage, "ab")).unknown.all()


def test_an_unusable_sensor_leaves_the_features_finite(first_stage):
    frames = valves.readings("a")
    frames[:, 0], frames[:, 1] = np.nan, 1e30
    assert np.isfinite(first_stage.extract(frames)).all()


def test_a_confirmed_false_alarm_is_excused(first_stage):
    known = first_stage.knowledge
    memory = known.memory.learn(HEALTHY, features(first_stage, "abcd"))
    matcher = first_stage.knowing(known.sheet, memory, 1).matcher
    assert matcher.match(features(first_stage, "abcd", seed=2)).excused.mean() > 0.8
    assert not matcher.match(features(first_stage, "ab")).excused.any()


def test_new_faults_are_learned_without_the_old_data(first_stage, tmp_path):
    second = trained(tmp_path, ["bd", "abc"], ["bd", "abc", "ac"], base=first_stage)
    assert second.manifest.bdmaff.replayed == first_stage.knowledge.memory.seen
    for fault in "a", "ad", "bd", "abc", "cd", "ac":
        assert share_named(second, tmp_path, fault) > 0.9
    # The memory is what training on everything at once would give with this extractor.
    x = np.vstack([second.extract(valves.readings(f).round(4)) for f in [*SEEN, "bd", "abc"]])
    assert (
        pytest.approx(np.linalg.inv(x.T @ x + np.eye(257)), abs=1e-6) == second.knowledge.memory.P
    )
    assert centre_error(second, {fault: features(second, fault) for fault in SEEN}) < 0.5


@pytest.mark.parametrize("prototypes", ["ridge", "softmax"])
def test_a_new_attribute_parts_faults_that_looked_alike(tmp_path, prototypes):
    """Without valve d's column, "c" and the unseen "cd" share a row."""
    seen, faults = ["a", "b", "c", "bd", "abd", "acd"], ["a", "b", "c", "bd", "abd", "acd", "cd"]
    first = trained(
        tmp_path / "1", seen, faults, "abc", prototypes=f'"{prototypes}"', pretraining_epochs=50
    )
    assert share_named(first, tmp_path, "cd") == 0
    full = write_csv(tmp_path / "full.csv", sheet(faults))
    on_gateway = knowing_sheet(first, first.knowledge, full)
    options = "[train.bdmaff]\ngenerator_steps = 60"
    plant = write_plant(tmp_path / "2", sheet=sheet(faults), extra=options)
    second = train_from(first.folder, plant, tmp_path / "2/export")
    assert second.manifest.bdmaff.columns == tuple("abcd")
    assert second.manifest.bdmaff.options.prototypes == prototypes
    for export, knowledge in (first, on_gateway), (second, None):
        assert share_named(export, tmp_path, "cd", knowledge) > 0.8
        assert share_named(export, tmp_path, "c", knowledge) > 0.8


@pytest.mark.parametrize(("seen", "columns"), [(["a"], "abcd"), (["a", "ab"], "ac")])
def test_too_little_to_tell_apart_is_refused(tmp_path, seen, columns):
    with pytest.raises(FaultloreError, match="at least two faults whose rows"):
        trained(tmp_path, seen, seen, columns)


def test_a_gateway_names_a_fault_that_it_was_just_told_of(
    first_stage, tmp_path, broker, listen, start_gateway, faultlore
):
    start_gateway(first_stage.folder, tmp_path / "state")
    listener = listen("faultlore/plant/result")
    new_sheet = write_csv(tmp_path / "faults.csv", sheet(UNSEEN))
    faultlore("teach", new_sheet, "--broker", broker.url, "--asset", "plant", "--yes")
    rows = valves.readings("ac", seed=1).round(4).tolist()[:10]
    for second, row in enumerate(rows):
        sample = dict(zip(valves.SENSORS, row, strict=True))
        listener.publish("sensors/plant", {"time": f"2026-03-02T08:00:{second:02}Z", **sample})
    live = listener.wait_for(len(rows))
    knowledge = knowing_sheet(first_stage, first_stage.knowledge, new_sheet)
    offline = scored(first_stage, recording(tmp_path, "ac", seed=1), knowledge)[: len(rows)]
    assert [result["ranking"] for result in live] == [result["ranking"] for result in offline]
    assert {result["fault"] for result in live} == {"ac"}
