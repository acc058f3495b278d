"""Each benchmark's quick setting, as a floor under the quality."""

import numpy as np
import pytest

from benchmarks import bdmaff_hydraulic, bdmaff_tep, coalitional, shift_protocol
from benchmarks.coalitional_methods import POSTHOC, spectrum, spectrum_and_level

pytestmark = pytest.mark.usefixtures("data_dir")


def test_on_the_hydraulic_rig_bdmaff_forgets_less_than_its_rivals():
    accuracies, errors = bdmaff_hydraulic.measure(quick=True)
    harmonic = {name: bdmaff_hydraulic.summary(x)[2] for name, x in accuracies.items()}
    assert harmonic["BDMAFF"] > 45
    first_faults_at_last = {name: x[0, -1, 2] for name, x in accuracies.items()}
    for rival in "plain replay", "sequential fine-tuning":
        assert first_faults_at_last["BDMAFF"] > first_faults_at_last[rival] + 10
    assert errors["BDMAFF"][0, -1, 0] < errors["without either loss"][0, -1, 0]


def test_on_tennessee_eastman_new_attributes_need_no_data():
    figures = bdmaff_tep.measure(bdmaff_tep.customary_splits()[:1], quick=True, checked=False)
    assert figures["BDMAFF"][0, -1] > 50  # chance is 33


def test_on_a_bearing_every_method_finds_the_shifting_sensor(data_dir):
    bearing = shift_protocol.bearings(data_dir)["bearing1_1"]
    found = coalitional.measure([bearing], coalitional.QUICK, spectrum)
    for method in coalitional.REFERENCE, coalitional.CENTRALISED, *POSTHOC:
        assert coalitional.mean(found[method], "g_sser") > 0.9


def test_a_centralised_autoencoder_blames_healthy_sensors(data_dir):
    rig = dict(list(shift_protocol.hydraulic_decline(data_dir).items())[:3])
    found = coalitional.measure([rig], coalitional.QUICK, spectrum_and_level)
    ours, theirs = found[coalitional.REFERENCE], found[coalitional.CENTRALISED]
    assert coalitional.mean(ours, "seqi") > max(0.75, coalitional.mean(theirs, "seqi"))
    assert coalitional.mean(theirs, "pearson") > coalitional.mean(ours, "pearson") + 0.3


def test_the_protocol_trims_splits_resamples_and_normalises():
    age = np.arange(100.0)[:, None]
    seen = {}

    def fit(training):
        seen["training"] = training["x"].ravel().tolist()
        return lambda cycles: {"age": np.hstack([cycles["x"], cycles["y"]])}

    trial, _ = shift_protocol.trials({"x": age, "y": age}, fit)
    assert seen["training"] == list(range(10, 27))  # a fifth of cycles 10 to 94, with mean 18
    assert trial.shifting == ("x",)
    assert trial.scores[:, 0] == pytest.approx(np.arange(19, 87) / 18)
    assert np.abs(trial.scores[:, 1] - 1).max() < 0.25
