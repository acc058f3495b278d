"""Each sensor's score is its own, and every form of its model gives the same numbers."""

import numpy as np
import pytest

from benchmarks import detection_training
from benchmarks.detection_common import trained, watched
from faultlore_edge.core.autoencoders import windows
from faultlore_edge.core.detection import DetectionModels, Detector
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.layout import Layout
from faultlore_schemas.detection import AlarmOptions
from faultlore_schemas.plant import TrainOptions
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.demo import rig
from faultlore_trainer.detection.ensemble import train_stacked
from faultlore_trainer.detection.ensemble_graphs import stored_ensemble, torch_nll
from faultlore_trainer.detection.fit import fit_detection
from faultlore_trainer.training_set import TrainingSet

LAYOUTS = {
    "scalars": [Sensor(name=name) for name in "abc"],
    "mixed": [
        Sensor(name="cycle", length=40),
        Sensor(name="long cycle", length=1000),
        Sensor(name="other cycle", length=40),
        Sensor(name="scalar"),
        Sensor(name="waveform", length=512, transform="bands"),
    ],
}


@pytest.fixture(scope="module", params=LAYOUTS)
def fitted(request):
    """The models, their files in the sensors' order, and later frames that are far from healthy."""
    layout, rng = Layout(LAYOUTS[request.param]), np.random.default_rng(0)
    healthy = layout.frames(rng.normal(5, 1, (200, layout.raw_width)))
    data = TrainingSet(layout, [healthy], [], None, None)
    found = fit_detection(data, TrainOptions(), AlarmOptions())
    models = DetectionModels(layout, found.settings, found.files)
    later = layout.frames(rng.normal(6, 3, (60, layout.raw_width)))
    return models, [found.files[sensor.file] for sensor in found.settings.sensors], later


def inputs_of(models, frames):
    parts = [models.watched.frames(frames)[:, span] for span in models.watched.spans]
    return [windows(x.T, models.window)[0] if models.window > 1 else x for x in parts]


def detected(models, frames):
    status = np.zeros((len(frames) - models.window + 1, len(models.watched.spans)), np.uint8)
    return Detector(models).detect(frames, status)


def test_onnx_equals_torch(fitted):
    models, files, later = fitted
    for file, inputs in zip(files, inputs_of(models, later), strict=True):
        expected = torch_nll(stored_ensemble(file), inputs)
        np.testing.assert_allclose(Graph(file)(inputs)[0], expected, rtol=1e-9)


def test_the_fused_graph_equals_each_sensors_own(fitted):
    models, files, later = fitted
    fused = models.autoencoders(models.watched.frames(later))
    for sensor, inputs in enumerate(inputs_of(models, later)):
        nll = Graph(files[sensor])(inputs)[0]
        np.testing.assert_allclose(fused[:, 0, sensor], nll.mean(axis=1), rtol=1e-9)
        np.testing.assert_allclose(fused[:, 1, sensor], nll.var(axis=1), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("change", [3.0, np.nan])
def test_one_sensors_data_changes_no_other_score(fitted, change):
    models, _, later = fitted
    before = detected(models, later)
    for sensor, span in enumerate(models.watched.layout.frame_spans):
        changed = later.copy()
        changed[:, span] += change
        after = detected(models, changed)
        assert (after.scores[-1, sensor] != before.scores[-1, sensor]).all()
        for got, wanted in zip(after[:2], before[:2], strict=True):
            np.testing.assert_array_equal(np.delete(got, sensor, 1), np.delete(wanted, sensor, 1))


def test_a_batch_in_parts_equals_the_whole(fitted, monkeypatch):
    models, _, later = fitted
    monkeypatch.setattr(models, "part_steps", len(later))
    whole = detected(models, later)
    for size in 1, 7:
        monkeypatch.setattr(models, "part_steps", size)
        for got, wanted in zip(detected(models, later), whole, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_one_sensors_training_data_changes_no_other_score():
    record, later = np.vsplit(rig.simulate(500).values[:, :4], [400])
    changed = record.copy()
    changed[:, 0] = np.random.default_rng(0).normal(1400, 100, len(record))
    first, second = (
        watched(export, later, 4).scores(export.layout.names)
        for export in (trained([record]), trained([changed]))
    )
    np.testing.assert_array_equal(first[:, 1:], second[:, 1:])
    assert not np.allclose(first[-50:, 0], second[-50:, 0])


def test_stacked_training_fits_what_a_loop_does(data_dir):
    syllabuses = detection_training.syllabuses(3)
    stacked = train_stacked(syllabuses, "cpu")
    alone = detection_training.train_member(syllabuses[1], 2)
    for together, by_itself, anchor in zip(stacked, alone, syllabuses[1].anchors, strict=True):
        np.testing.assert_allclose(together[1, 2], by_itself, atol=1e-3)
        assert not np.allclose(by_itself, anchor[2], atol=1e-2)


def test_a_long_cycle_that_only_gets_noisier_is_noticed():
    rng, shape = np.random.default_rng(0), 10 * np.sin(np.linspace(0, 3, 6000))
    export = trained([shape + rng.normal(0, 0.3, (30, 6000))], samples=6000)
    noise = np.repeat([0.3, 0.6], 20)[:, None]
    alarm = watched(export, shape + noise * rng.standard_normal((40, 6000))).alarm
    assert not alarm[:20].any()
    assert alarm[23:].all()
