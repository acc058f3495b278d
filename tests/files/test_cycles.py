import numpy as np
import pandas as pd
import pytest

from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.recordings.reader import read_frame, read_recording

RANDOM = np.random.default_rng(0)
FAST, SLOW = RANDOM.normal(size=(11, 8)).round(3), RANDOM.normal(size=(11, 2)).round(3)
SECONDS = 1773475200 + 60 * np.arange(11)


def assert_cycles(recording, timed=True):
    assert (recording.sensors, recording.lengths) == (("fast", "slow"), (8, 2))
    np.testing.assert_array_equal(recording.values, np.c_[FAST, SLOW])
    if timed:
        np.testing.assert_array_equal(recording.times, SECONDS * 10**9)
    else:
        assert recording.times is None


@pytest.mark.parametrize("time", [SECONDS, SECONDS.astype(float), SECONDS.astype("datetime64[s]")])
def test_npz(tmp_path, time):
    np.savez(tmp_path / "a.npz", slow=SLOW[::-1], Time=time[::-1], fast=FAST[::-1], rate=25600)
    assert_cycles(read_recording(tmp_path / "a.npz"))


def test_npz_without_times_and_with_a_scalar_for_each_cycle(tmp_path):
    np.savez(tmp_path / "a.npz", slow=SLOW, fast=FAST, load=np.arange(11, dtype=np.uint8))
    assert_cycles(read_recording(tmp_path / "a.npz", ignore=["LOAD"]), timed=False)
    assert read_recording(tmp_path / "a.npz").lengths == (8, 1, 2)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": FAST, "b": SLOW[:5]}, "'b' has 5 cycles, but 'a' has 11"),
        ({"time": np.arange(8), "a": FAST}, "'time' has 8 cycles"),
        ({"a": np.zeros((2, 2, 2))}, r"not real numbers as \(cycles, samples\)"),
        ({"a": np.array([{}], dtype=object)}, "needs plain arrays"),
        ({"a": np.zeros((0, 4))}, "no rows"),
        ({}, "no arrays"),
    ],
)
def test_npz_refusals(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(FaultloreError, match=f"a.npz.*{cause}"):
        read_recording(tmp_path / "a.npz")


def test_list_columns(tmp_path):
    frame = pd.DataFrame({"time": SECONDS, "slow": list(SLOW), "fast": list(FAST)})
    frame.to_parquet(tmp_path / "a.parquet")
    assert_cycles(read_recording(tmp_path / "a.parquet"))
    assert_cycles(read_frame(frame))


def write_cycles(folder, clock=None, slow_rows=(0, 1)):
    for i in range(len(FAST)):
        frame = pd.DataFrame(
            {"fast": pd.Series(FAST[i]), "slow": pd.Series(SLOW[i], index=slow_rows)}
        )
        if clock:
            frame.insert(0, "time", clock(i))
        frame.to_csv(folder / f"cycle{i}.csv", index=False)


@pytest.mark.parametrize(
    ("clock", "slow_rows", "timed"),
    [
        (None, (0, 1), False),
        (lambda i: np.arange(8) / 8, (0, 4), False),
        (lambda i: pd.to_datetime(SECONDS[i] + np.arange(8), unit="s"), (0, 4), True),
        (lambda i: SECONDS[i], (0, 1), True),
    ],
)
def test_folder(tmp_path, clock, slow_rows, timed):
    write_cycles(tmp_path, clock, slow_rows)
    for stray in (".DS_Store", "._cycle1.csv", "README.md", "labels.csv"):
        (tmp_path / stray).write_text("not a cycle")
    assert_cycles(read_recording(tmp_path), timed)


def test_a_broken_cycle_is_a_bad_value(tmp_path, caplog):
    write_cycles(tmp_path)
    (tmp_path / "cycle3.csv").write_text("fast,slow\n1,1\n2,2\n")
    (tmp_path / "cycle5.csv").write_text("fast,slow\n1,Bad\n2,2\n" + "3,\n" * 6)
    recording = read_recording(tmp_path)
    assert np.argwhere(recording.bad).tolist() == [[3, 0], [5, 1]]
    assert np.isnan(recording.samples(0)[3]).all()
    assert "1 × a cycle of another length" in caplog.text


def test_a_folder_of_ordinary_recordings_is_not_taken_for_cycles(tmp_path):
    with pytest.raises(FaultloreError, match="one CSV file per cycle"):
        read_recording(tmp_path)
    for rows in (3, 4, 5):
        (tmp_path / f"{rows}.csv").write_text("flow\n" + "1\n" * rows)
    with pytest.raises(FaultloreError, match="cycles need one length"):
        read_recording(tmp_path)
