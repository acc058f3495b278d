"""What holds for any input: a faithful round trip, or a clear refusal."""

import gzip
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultlore_edge.sheets import parse_signs, read_sheet, write_sheet
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import name_key
from faultlore_schemas.sheet import Description, FaultSheet
from faultlore_trainer.recordings.plant_data import load_plant
from tests.files.samples import (
    HEADER,
    ROWS,
    SENSORS,
    TIMES,
    VALUES,
    comma,
    nanoseconds,
    read,
    text,
    wide,
    workbook,
)
from tests.files.test_historians import influx_table, samples
from tests.files.test_sheets import CLEAN as SHEET
from tests.files.test_tables import SAME

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MANY = settings(max_examples=150)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


cells = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["", "Bad"])


@MANY
@given(
    rows=st.lists(st.tuples(st.floats(-1e6, 1e6), cells), min_size=1, max_size=20),
    dialect=st.sampled_from([(",", str), (";", str), ("\t", str), (";", comma), ("\t", comma)]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    long=st.booleans(),
    random=st.randoms(),
)
def test_any_table_reads_back_exactly(folder, rows, dialect, encoding, long, random):
    separator, number = dialect
    lines = [(1773475200 + i, *map(number, row)) for i, row in enumerate([(0.5, 0.25), *rows])]
    header = ("time", "a", "b °C")
    if long:
        lines = [(t, name, v) for t, *row in lines for name, v in zip(header[1:], row, strict=True)]
    lines += random.choices(lines, k=2)
    random.shuffle(lines)
    content = text([("time", "tag", "value") if long else header, *lines], separator)
    recording = read(folder, content.encode(encoding))
    expected = [[np.nan if isinstance(cell, str) else cell for cell in row] for row in rows]
    assert recording.sensors == header[1:]
    np.testing.assert_array_equal(recording.values[1:], expected)
    assert recording.bad[1:, 1].tolist() == [b == "Bad" for _, b in rows]


@MANY
@given(
    start=st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),
    minutes=st.integers(1, 3000),
    zone=st.sampled_from(["UTC", "Europe/Berlin", "America/Chicago", "Asia/Kolkata"]),
    form=st.sampled_from(
        ["%F %X", "%d/%m/%Y %X", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %X", "%d-%b-%Y %X", "%FT%X%z"]
    ),
)
def test_a_time_is_read_rightly_or_called_ambiguous(folder, start, minutes, zone, form):
    times = [start.replace(microsecond=0) + timedelta(minutes=minutes * i) for i in range(5)]
    rows = [(time.astimezone(ZoneInfo(zone)).strftime(form), 1) for time in times]
    try:
        recording = read(folder, text([("time", "a"), *rows]), timezone=zone)
    except FaultloreError as error:
        assert "/" in form
        assert "set date_order" in str(error)
    else:
        assert recording.times.tolist() == nanoseconds(times)


SPLINTERS = [*',;\t\n"\0.:-/# é', "", "time", "1e999", "99999999999999999999", "Bad", "0", "١"]  # noqa: RUF001


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        stop = start + draw(st.sampled_from([0, 1, 3, 20, 1000]))
        content = content[:start] + draw(st.sampled_from(SPLINTERS)) + content[stop:]
    return content


TABLES = [
    *(content for content in SAME.values() if isinstance(content, str)),
    influx_table(0, samples(), {"id": "p3"}),
    wide(stamp="{:%d/%m/%Y %X}".format),
    wide(stamp=datetime.timestamp),
    wide(header=["date", "time", "a", "b", "c"], stamp="{:%F,%X}".format),
    "a,b\n1,2\n3,4\n",
]


@settings(max_examples=400)
@given(damaged(TABLES) | st.binary(max_size=60))
def test_a_damaged_recording_is_sound_or_refused(folder, content):
    with suppress(FaultloreError):
        recording = read(folder, content)
        assert (
            recording.values.shape
            == recording.bad.shape
            == (len(recording), len(recording.sensors))
        )
        assert len(recording)
        assert not np.isinf(recording.values).any()
        assert np.isnan(recording.values[recording.bad]).all()
        assert recording.times is None or (recording.times[1:] > recording.times[:-1]).all()


@pytest.fixture(scope="module")
def binaries(folder):
    frame = pd.DataFrame(VALUES, columns=SENSORS).assign(time=TIMES)
    frame.to_parquet(folder / "whole.parquet")
    np.savez(folder / "whole.npz", time=np.arange(12), shake=VALUES)
    workbook(folder / "whole.xlsx", data=[HEADER, *ROWS])
    (folder / "whole.gz").write_bytes(gzip.compress(wide().encode(), mtime=0))
    return {path.suffix: path.read_bytes() for path in folder.glob("whole.*")}


@pytest.mark.parametrize("suffix", [".parquet", ".npz", ".xlsx", ".gz"])
@given(changes=st.dictionaries(st.integers(0, 10**6), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_binary_file_is_read_or_refused_by_name(folder, binaries, suffix, changes):
    content = bytearray(binaries[suffix])
    for position, byte in changes.items():
        content[position % len(content)] = byte
    try:
        assert len(read(folder, bytes(content), f"run{suffix}"))
    except FaultloreError as error:
        assert f"run{suffix}" in str(error)


@MANY
@given(damaged([SHEET]))
def test_a_damaged_sheet_is_refused_or_survives_being_written(folder, content):
    path = folder / "faults.csv"
    path.write_bytes(content.encode())
    try:
        sheet = read_sheet(path)
    except FaultloreError as error:
        assert "faults.csv" in str(error)
    else:
        write_sheet(sheet, path)
        assert read_sheet(path) == sheet


@MANY
@given(damaged(["file,start,end,fault\nrun.csv,1,3,leak\nrun.csv,14/03/2026 08:01,,wear\n"]))
def test_damaged_labels_are_refused_or_stay_within_the_recording(folder, content):
    (folder / "run.csv").write_text(wide())
    (folder / "labels.csv").write_bytes(content.encode())
    (folder / "plant.toml").write_text('name = "p"\nlabels = "labels.csv"')
    with suppress(FaultloreError):
        for source in load_plant(folder / "plant.toml").sources:
            ends = [end for part in source.stretches for end in (part.start, part.stop)]
            assert ends == sorted(ends)
            assert 0 <= ends[0] < ends[-1] <= len(source.recording)


names = (
    st.text("ab=+@#'\",;|é泵 -", min_size=1, max_size=6)
    .map(lambda name: " ".join(name.split()))
    .filter(bool)
)


@MANY
@given(st.lists(names, min_size=3, max_size=8, unique_by=name_key))
def test_any_names_survive_writing_a_sheet(folder, names):
    attribute, *others = names
    faults = tuple(Description(name=name, cells={attribute: name}) for name in others)
    sheet = FaultSheet(attributes=(attribute,), faults=faults)
    write_sheet(sheet, folder / "faults.csv")
    assert read_sheet(folder / "faults.csv") == sheet


@given(
    st.dictionaries(
        names.filter(lambda name: ";" not in name),
        st.sampled_from(["rises", "falls", "noisy", "sticks"]),
    )
)
def test_signs_read_back(signs):
    written = "; ".join(f"{sensor} {behaviour}" for sensor, behaviour in signs.items())
    assert {sign.sensor: sign.behaviour for sign in parse_signs(written)} == signs
