"""Floors under the benchmarks' figures, through the real export and engine."""

import numpy as np
import pytest

from benchmarks import (
    diagnosis_hydraulic,
    diagnosis_lessons,
    diagnosis_plants,
    diagnosis_rig,
    diagnosis_tep,
)
from benchmarks.diagnosis_common import harmonic
from benchmarks.tep_protocol import GROUPS

pytestmark = pytest.mark.usefixtures("data_dir")


def test_tennessee_eastman_with_three_faults_unseen():
    split = diagnosis_tep.run_split(GROUPS[0], with_peers=False)
    zero_shot, seen, unseen = split.methods[diagnosis_tep.OURS]
    assert zero_shot > 90
    assert harmonic(seen, unseen) > 80
    assert abs(split.estimate[0] - seen) < 12


def test_tennessee_eastman_calls_undescribed_faults_unknown():
    split = diagnosis_tep.run_split((), with_peers=False)
    undescribed, seen, _, calibration_error = diagnosis_tep.honesty([split])
    assert undescribed > 58
    assert seen < 5
    assert calibration_error < 5


def test_attributes_taught_in_stages_do_as_well_as_joint_training():
    taught, joint = np.transpose(diagnosis_lessons.attribute_stages(0))
    assert taught == pytest.approx(joint)
    assert taught[-1] > 75


def test_confirming_a_fault_helps_it_and_spares_the_others():
    (rows,) = diagnosis_lessons.confirmations(GROUPS[2], faults=1)
    fault, seen, _ = np.transpose(rows)
    assert fault[-1] > max(90, fault[0])
    assert seen.min() > seen[0] - 3


def test_hydraulic_classes_learned_in_stages_do_as_well_as_joint_training():
    for (staged, joint, plain), _ in diagnosis_hydraulic.run(seed=0, count=2):
        assert staged == pytest.approx(joint)
        assert harmonic(*staged[:2]) > max(93, harmonic(*plain[:2]))


@pytest.mark.parametrize("history", diagnosis_rig.HISTORIES)
def test_the_rig_at_other_loads_and_severities(history):
    recorded, never, _ = diagnosis_rig.measure(diagnosis_rig.HISTORIES[history], True).values()
    assert recorded > 90
    assert never > 80


@pytest.mark.parametrize(
    ("history", "floor"),
    [
        ("loop, 3 days, 400 healthy rows", 85),
        ("loop, 2 days, no healthy rows", 80),
        ("bearings, 1 load", 75),
        ("bearings, 1 load, 4 cycles a fault", 75),
        ("cooler, 10 scattered cycles", 95),
    ],
)
def test_thin_histories_still_name_recurrences(history, floor):
    figures = diagnosis_plants.measure(history, seeds=1)
    assert figures.seen > floor
    assert not figures.zero_shot < 65  # NaN where no fault is unseen
