"""Both papers in one export, driven only through the command line and a real broker."""

import json
import shutil

import numpy as np
import pytest

from benchmarks.bdmaff_common import recipe
from benchmarks.common import write_csv, write_plant
from tests.papers.bearings import CONVOLUTIONAL, recording, sheet

SEEN = ["hum", "rattle", "whine", "hum-rattle"]
LATER, DESCRIBED = "rattle-whine", "hum-whine"
HEALTHY_CYCLES = 20


def labelled(folder, faults):
    return [(recording(folder, (fault, 30)), "", "", fault) for fault in faults]


@pytest.fixture(scope="module")
def export(tmp_path_factory, faultlore):
    """Its recordings are deleted, so nothing later can lean on them."""
    data, out = tmp_path_factory.mktemp("recordings"), tmp_path_factory.mktemp("first") / "export"
    plant = write_plant(
        data,
        healthy=[recording(data, ("healthy", 80))],
        labels=labelled(data, SEEN),
        sheet=sheet(SEEN),
        extra=recipe(0, generator_steps=80) + "\n" + CONVOLUTIONAL,
    )
    faultlore("train", plant, "--out", out)
    shutil.rmtree(data)
    return out


@pytest.fixture
def score(faultlore, tmp_path):
    def run(export, fault, *options):
        path = recording(tmp_path, ("healthy", HEALTHY_CYCLES), (fault, 20), seed=1)
        lines = faultlore("score", export, path, *options).stdout.splitlines()
        return path, list(map(json.loads, lines))

    return run


def test_the_fault_is_named_and_only_its_sensor_is_blamed(export, score):
    manifest = json.loads((export / "manifest.json").read_text())
    assert manifest["bdmaff"] and {s["transform"] for s in manifest["sensors"]} == {"spectrum"}
    _, results = score(export, "whine")
    assert not any(result["alarm"] for result in results[:HEALTHY_CYCLES])
    assert results[-1]["alarm"] and results[-1]["fault"] == "whine"
    worst, other = results[-1]["sensors"]
    assert worst["name"] == "fan"
    assert worst["score"] > 5 and worst["uncertainty"] > other["uncertainty"]
    assert 0.7 < other["score"] < 1.3


def test_the_next_stage_learns_a_fault_and_retrains_one_ensemble(
    export, score, faultlore, tmp_path
):
    plant = write_plant(
        tmp_path,
        healthy=[recording(tmp_path, ("healthy", 80), seed=2)],
        labels=labelled(tmp_path, [LATER]),
        sheet=sheet([*SEEN, LATER]),
        extra=CONVOLUTIONAL,
    )
    second = tmp_path / "second"
    faultlore("train", plant, "--from", export, "--replace", "fan", "--out", second)
    changed = {
        path.name.partition("-")[0]
        for path in [export / "extractor.onnx", *export.glob("*/*.onnx")]
        if path.read_bytes() != (second / path.relative_to(export)).read_bytes()
    }
    assert changed == {"generator.onnx", "fan"}
    for fault in LATER, "whine":
        last = score(second, fault)[1][-1]
        assert last["fault"] == fault and last["ranking"][0]["seen"]


def test_a_taught_gateway_agrees_with_score_on_a_fault_that_it_never_saw(
    export, score, faultlore, tmp_path, broker, listen, start_gateway
):
    faults = write_csv(tmp_path / "faults.csv", sheet([*SEEN, DESCRIBED]))
    path, offline = score(export, DESCRIBED, "--faults", faults)
    assert offline[-1]["fault"] == DESCRIBED and not offline[-1]["ranking"][0]["seen"]

    start_gateway(export, tmp_path / "state")
    listener = listen("faultlore/plant/result")
    faultlore("teach", faults, "--broker", broker.url, "--asset", "plant", "--yes")
    waves = dict(np.load(path))
    for second in range(len(offline)):
        cycle = {name: cycles[second].tolist() for name, cycles in waves.items()}
        listener.publish("sensors/plant", {"time": f"2026-03-02T08:00:{second:02}Z", **cycle})
    live = listener.wait_for(len(offline))
    for field in "alarm", "fault", "ranking", "sensors":
        assert [result[field] for result in live] == [result[field] for result in offline]
