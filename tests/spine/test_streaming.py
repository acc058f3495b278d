"""Real data from `train` to a running gateway, through a real broker."""

import json

import numpy as np
import pytest
from jsonschema import validate
from pydantic import TypeAdapter

from benchmarks.common import TEP_DESCRIBED, tep_plant, tep_sheet, write_csv, write_plant
from faultlore_schemas.json_schemas import DOCUMENTS
from faultlore_trainer.training import train

UNSEEN = ["d01", "d06", "d14"]


def without_rows(results):
    return [{key: value for key, value in result.items() if key != "row"} for result in results]


@pytest.fixture
def stream(faultlore, broker, listen):
    def replay(path, asset, count):
        results = listen(f"faultlore/{asset}/result")
        faultlore("replay", path, "--broker", broker.url, "--asset", asset)
        return results.wait_for(count)[:count]

    return replay


def test_a_taught_gateway_ranks_unseen_faults_as_score_does(
    data_dir, tmp_path, faultlore, broker, start_gateway, stream, score
):
    seen = [fault for fault in TEP_DESCRIBED if fault not in UNSEEN]
    full = tep_sheet()
    early = [name for i, name in enumerate(full[0][1:]) if i % 3]
    export = train(tep_plant(tmp_path, seen, tep_sheet(seen, early)), tmp_path / "export").folder
    assert np.load(export / "memory.npz")["W"].shape[1] == len(early)
    run = data_dir / "tep/test/d01.csv"
    sheet = write_csv(tmp_path / "full.csv", full)

    gateway = start_gateway(export, tmp_path / "state")
    before = stream(run, "tep", 960)
    assert before == without_rows(score(export, run))
    assert len(before[-1]["attributes"]["predicted"]) == len(early)

    faultlore("teach", sheet, "--broker", broker.url, "--asset", "tep", "--yes")
    gateway.kill()
    gateway.wait()
    start_gateway(export, tmp_path / "state")
    after = stream(run, "tep", 960)
    assert after == without_rows(score(export, run, "--faults", sheet))
    assert set(after[-1]["attributes"]["predicted"]) == set(full[0][1:])
    assert np.mean([result["fault"] == "d01" for result in after[160:]]) > 0.5
    assert not any(result["fault"] == "d01" for result in before)


def test_hydraulic_cycles_train_score_and_stream(data_dir, tmp_path, start_gateway, stream, score):
    cycles = data_dir / "hydraulic/cycles.npz"
    profile = np.genfromtxt(data_dir / "hydraulic/profile.csv", delimiter=",", names=True)
    sound = (profile["valve"] == 100) & (profile["pump"] == 0) & (profile["accumulator"] == 130)
    rows = {
        name: np.flatnonzero(sound & (profile["cooler"] == cooler) & (profile["unsettled"] == 0))
        for name, cooler in [("healthy", 100), ("weak cooler", 20), ("failed cooler", 3)]
    }
    labels = [(cycles, row, row, name) for name in rows for row in rows[name]]
    export = train(write_plant(tmp_path, name="rig", labels=labels), tmp_path / "export").folder
    with np.load(cycles) as arrays:
        np.savez(tmp_path / "later.npz", **{name: arrays[name][170:210] for name in arrays})

    offline = score(export, tmp_path / "later.npz")
    assert [result["row"] for result in offline] == list(range(40))
    assert offline[-1]["alarm"]
    assert offline[-1]["ranking"][0]["fault"] == "failed cooler"
    start_gateway(export, tmp_path / "state")
    assert stream(tmp_path / "later.npz", "rig", 40) == without_rows(offline)


def test_a_bearing_trains_scores_and_streams(data_dir, tmp_path, start_gateway, stream, score):
    bearing = data_dir / "pronostia/bearing1_1.npz"
    plant = write_plant(tmp_path, name="bearing", labels=[(bearing, 0, 110, "healthy")])
    export = train(plant, tmp_path / "export").folder
    offline = score(export, bearing)
    assert len(offline) == len(np.load(bearing)["time"])
    assert offline[-1]["alarm"]
    assert offline[-1]["fault"] == "unknown"
    assert offline[-1]["sensors"][0]["score"] > 10 * offline[100]["sensors"][0]["score"]
    start_gateway(export, tmp_path / "state")
    assert stream(bearing, "bearing", len(offline)) == without_rows(offline)


def test_what_a_gateway_publishes_follows_the_json_schemas(
    rig_export, rig_plant, shift, tmp_path, faultlore, broker, listen, start_gateway, stream
):
    heard = listen("faultlore/#")
    start_gateway(rig_export, tmp_path / "state")
    stream(shift, "demo-rig", 600)
    sheet = rig_plant.with_name("faults-full.csv")
    faultlore("teach", sheet, "--broker", broker.url, "--asset", "demo-rig", "--yes")
    signed = heard.wait_for(1, "/command")
    messages = {
        **{kind: heard.wait_for(1, f"/{kind}") for kind in ("event", "status", "reply")},
        "result": heard.json("/result")[::25],
        "signed-command": signed,
        "command": [json.loads(message["command"]) for message in signed],
    }
    for kind, found in messages.items():
        schema = TypeAdapter(DOCUMENTS[kind]).json_schema()
        for message in found:
            validate(message, schema)
