import pandas as pd
import pytest

import faultlore as api


def test_a_dataframe_scores_as_its_file_does(rig_export, shift, score):
    pump, frame = api.load(rig_export), pd.read_csv(shift, parse_dates=["time"])
    assert list(pump.results(frame.set_index("time"))) == score(rig_export, shift)
    table = pump.score(frame)
    assert (table["time"] == frame["time"]).all()
    assert table["fault"][240] == "worn bearing"
    assert list(pump.events(frame)["kind"]).count("began") == 2
    assert pump.events(frame[:90]).empty


def test_teaching_a_copy_leaves_the_original(rig_export, rig_plant, shift, score):
    pump, sheet = api.load(rig_export), rig_plant.with_name("faults-full.csv")
    wiser = pump.taught(pd.read_csv(sheet))
    assert set(wiser.faults) - set(pump.faults) == {"cavitation"}
    assert list(wiser.results(shift)) == score(rig_export, shift, "--faults", sheet)


def test_teaching_a_gateway(rig_export, rig_plant, tmp_path, broker, start_gateway):
    start_gateway(rig_export, tmp_path / "state")
    sheet = pd.read_csv(rig_plant.with_name("faults-full.csv"), index_col="fault")
    assert "cavitation" in api.teach(sheet, broker=broker.url, asset="demo-rig")[0]
    assert api.teach(sheet, broker=broker.url, asset="demo-rig") == []


def test_training_and_its_errors(rig_export, rig_plant, tmp_path):
    assert api.train(str(rig_plant), tmp_path / "a", base=rig_export).id == api.load(rig_export).id
    with pytest.raises(api.FaultloreError, match="has none of the sensors"):
        api.load(rig_export).score(pd.DataFrame({"level": [1.0, 2.0]}))
