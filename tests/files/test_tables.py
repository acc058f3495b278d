"""Every way of saving a table gives the clean file's recording, or says why not."""

import gzip
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from faultlore_edge.core.layout import Layout
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.recordings import assembly, text_tables
from faultlore_trainer.recordings.reader import read_frame, read_recording
from tests.files.samples import (
    HEADER,
    ROWS,
    SENSORS,
    TIMES,
    VALUES,
    assert_clean,
    comma,
    read,
    samples,
    text,
    wide,
    workbook,
)

CLEAN = wide()
UNITS = ["", "m³/h", "rpm", "°C"]
PAIRED = [[cell for value in row[1:] for cell in (row[0], value)] for row in ROWS]


def grouped(number):
    return f"{float(number):,.2f}"


SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n", 3) + "\n\n",
    "rows of separators": CLEAN + ",,,\n,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data only": text([HEADER, *([*row, ""] for row in ROWS)]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": text([HEADER, UNITS, *ROWS]).encode("cp1252"),
    "tabs": wide(separator="\t"),
    "bars": wide(separator="|"),
    "semicolons": wide(separator=";"),
    "spaces after commas": wide(separator=", "),
    "quotes": text([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]),
    "quotes after spaces": text([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ", "),
    "decimal commas": wide(separator=";", number=comma),
    "decimal commas and tabs": wide(separator="\t", number=comma),
    "quoted decimal commas": wide(number=lambda x: f'"{comma(x)}"'),
    "thousands commas": wide(number=lambda x: f'"{grouped(x)}"'),
    "thousands points": wide(
        separator=";", number=lambda x: grouped(x).translate({44: 46, 46: 44})
    ),
    "thousands spaces": wide(
        separator=";", number=lambda x: comma(grouped(x).replace(",", "\xa0"))
    ),
    "exponents": wide(number=lambda x: f"{float(x):E}"),
    "typographic minus": wide(number=lambda x: x.replace("-", "−")),
    "units in the cells": wide(number=lambda x: f"{x} °C"),
    "capitals and spaces": wide(header=[f" {name.upper()} " for name in HEADER]),
    "title": f"Pump 7, all tags\n\n{CLEAN}",
    "padded title": f"Pump 7,,,\n,,,\n{CLEAN}",
    "export details": f"Site,North\nExported,2026-04-01 10:00\nInterval,10\nRows,12\n\n{CLEAN}",
    "many export details": "".join(f"Gain {i},{i}\n" for i in range(30)) + CLEAN,
    "comments": f"# logger 2\n{text([HEADER, *ROWS[:3]])}# restarted, 1, 2, 3, 4\n{text(ROWS[3:])}",
    "prose above semicolons": "Range 0 to 9, in bar, logged each second\n" * 60
    + wide(separator=";", number=comma)
    + text([[*map(comma, row)] for row in ROWS], ";") * 3,
    "commented header": f"# {CLEAN}",
    "units": text([HEADER, UNITS, *ROWS]),
    "units beside the time's name": text([["", *SENSORS], ["Timestamp", *UNITS[1:]], *ROWS]),
    "units under a repeated name": text([HEADER, ["time", *UNITS[1:]], *ROWS]),
    "descriptions and units": text([HEADER, ["", "Main flow", "Shaft", "Inlet"], UNITS, *ROWS]),
    "groups above": text([["", "Pump", "Pump", "Pipe"], HEADER, *ROWS]),
    "totals": text([HEADER, *ROWS, ["Total", 1, 2, 3], ["End of report"]]),
    "columns reversed": text([row[::-1] for row in [HEADER, *ROWS]]),
    "newest first": text([HEADER, *ROWS[::-1]]),
    "shuffled": text([HEADER, *ROWS[::2], *ROWS[1::2]]),
    "rows twice": text([HEADER, *ROWS[:8], *ROWS[4:]]),
    "one time over two rows": text(
        [HEADER, *([t, a, "", ""] for t, a, _, _ in ROWS), *([t, "", b, c] for t, _, b, c in ROWS)]
    ),
    "two exports joined": text([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "joined in another order": text([HEADER, *ROWS[:5], *(r[::-1] for r in [HEADER, *ROWS[5:]])]),
    "index column": text([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "remarks": text([[*HEADER, "remark"], *([*row, '"fine,\nthanks"'] for row in ROWS)]),
    "a time for each sensor": text([["time", "flow", "time", "speed", "time", "temp"], *PAIRED]),
    "quality of the row": text([[*HEADER, "Quality"], *([*row, 192] for row in ROWS)]),
    "long": text([["time", "tag", "value"], *samples()]),
    "long, tag first": text(
        [["Tag Name", "Timestamp", "Value"], *((s, t, v) for t, s, v in samples())]
    ),
    "long, unknown words": text([["wann", "was", "wieviel"], *samples()]),
    "long, with units": text(
        [["time", "sensor", "value", "unit"], *((*s, "x") for s in samples())]
    ),
    "long, padded tags": text(
        [["time", "tag", "value"], *((t, s + "\0" * (t.second == 10), v) for t, s, v in samples())]
    ),
    "long, mixed case": text(
        [["time", "tag", "value"], *((t, s.upper() if t.second else s, v) for t, s, v in samples())]
    ),
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("only", [None, SENSORS])
def test_same_as_the_clean_file(tmp_path, form, only):
    assert_clean(read(tmp_path, SAME[form], only=only))


@pytest.mark.parametrize(
    "form", ["blank lines", "remarks", "joined in another order", "rows twice"]
)
def test_chunks_do_not_matter(tmp_path, monkeypatch, form):
    monkeypatch.setattr(text_tables, "FIRST_CHUNK_CHARACTERS", 200)
    monkeypatch.setattr(text_tables, "CHUNK_CHARACTERS", 60)
    assert_clean(read(tmp_path, SAME[form]))


def test_compressed(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "run.csv.gz"))


REFUSED = {
    "": "the file is empty",
    "time,flow\n": "no rows of numbers",
    text(ROWS): "line 1: needs a header row",
    "time,flow,Flow\n0,1,2\n": "columns 2 and 3 are both 'Flow'",
    "time,flow\n0,1\n1,2,5\n": "line 3: 3 cells under a header of 2",
    'time,flow\n0,1\n1,"2\n2,3\n': "line 3: a quotation mark",
    'time,flow\n0,"1,234"\n1,"1,240"\n': "line 2, column 'flow'.*or thousands.*set decimal",
    "time;flow\n0;1.5\n1;1.25\n2;1,5\n": "line 4, column 'flow'.*not fit the file's decimal point",
    "time,flow\n0,1\ntime,level\n1,2\n": "line 3: a second table begins",
    "tag,value,n\nflow,1,1\nflow,2,2\n": "needs a time column",
    "time,state\n2026-03-14 08:00,fine\n": "no sensor values",
    text([HEADER, *ROWS, *([row[0], 1, 2, 3] for row in ROWS)]): "one asset a file",
    b"\x89PNG\r\n\x1a\n" + bytes(range(256)): "not a text table",
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.items(), ids=REFUSED.values())
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(FaultloreError, match=f"run.csv.*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["run.xlsx", "run.parquet", "run.npz", "run.csv.gz"])
def test_a_damaged_or_absent_file_is_named(tmp_path, name):
    with pytest.raises(FaultloreError, match=f"{name}.*No such file"):
        read_recording(tmp_path / name)
    with pytest.raises(FaultloreError, match=name):
        read(tmp_path, b"PK\x03\x04 cut short", name)


def test_settings_settle_what_a_file_cannot_tell(tmp_path):
    ambiguous = 'time,flow\n0,"1,234"\n'
    assert read(tmp_path, ambiguous, decimal=",").values.item() == 1.234
    assert read(tmp_path, ambiguous, decimal=".").values.item() == 1234
    assert_clean(read(tmp_path, wide(separator=" "), separator=" "))
    cyrillic = "time,расход\n0,1\n"
    for encoding in ("cp1251", "utf-8"):
        assert read(tmp_path, cyrillic.encode(encoding), encoding="cp1251").sensors == ("расход",)
    odd = text([["a", "b", "c", "d"], *((t.timestamp(), s, v, 0) for t, s, v in samples())])
    assert_clean(read(tmp_path, odd, time_column="a", tag_column="b", value_column="c"))


def test_text_is_missing_counted_and_reported(tmp_path, caplog):
    content = "time,flow,temp\n0,Bad,1\n1,I/O Timeout,\n2,Bad,inf\n3,4.5,NaN\n4,Off,2\n"
    recording = read(tmp_path, content)
    nan = np.nan
    np.testing.assert_array_equal(
        recording.values.T, [[nan, nan, nan, 4.5, nan], [1, nan, nan, nan, 2]]
    )
    assert recording.bad.T.tolist() == [[1, 1, 1, 0, 1], [0, 0, 1, 0, 0]]
    assert "missing: 5 (2 × 'Bad', 1 × 'I/O Timeout'" in caplog.text


@pytest.mark.parametrize("chunk", [100, 10**6])
def test_one_stray_comma_does_not_turn_decimals_into_thousands(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(text_tables, "FIRST_CHUNK_CHARACTERS", chunk)
    rows = [(i, "1,5" if i == 20 else "50.123") for i in range(30)]
    with pytest.raises(FaultloreError, match=r"line 22.*'1,5' does not fit"):
        read(tmp_path, text([("time", "flow"), *rows], ";"))


def test_text_after_many_plain_numbers_is_still_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(text_tables, "FIRST_CHUNK_CHARACTERS", 50)
    monkeypatch.setattr(text_tables, "CHUNK_CHARACTERS", 50)
    rows = [(i, "Bad" if i == 70 else f"{i},5") for i in range(99)]
    recording = read(tmp_path, text([("time", "flow"), *rows], ";"))
    assert np.flatnonzero(recording.bad).tolist() == [70]
    assert np.delete(recording.values, 70).tolist() == [i + 0.5 for i in range(99) if i != 70]


def test_switches_are_numbers(tmp_path):
    recording = read(tmp_path, "time,pump,valve\n0,ON,true\n1,off,FALSE\n")
    assert recording.values.tolist() == [[1, 1], [0, 0]]


def test_of_two_values_for_one_time_the_later_is_used_and_reported(tmp_path, caplog):
    assert_clean(read(tmp_path, text([HEADER, [ROWS[3][0], 7, "Bad", ""], *ROWS])))
    assert "1 values differ from another at the same time, from 2026-03-14T08:00:30Z" in caplog.text


def test_rows_without_a_time_are_reported(tmp_path, caplog):
    assert_clean(read(tmp_path, text([HEADER, *ROWS[:2], ["#####", 1, 2, 3], *ROWS[2:]])))
    assert "for want of a time: 1, from line 4" in caplog.text


def test_a_table_without_times_keeps_its_order(tmp_path):
    rows = [SENSORS, UNITS[1:], *(row[1:] for row in ROWS), ["", "", ""], ["Total", 1, 2]]
    recording = read(tmp_path, text(rows))
    assert recording.times is None
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize(
    "name", ["T", "TS", "TSS", "cycle time", "quality", "status", "value", "101"]
)
def test_a_sensor_may_have_a_name_that_suggests_otherwise(tmp_path, name):
    recording = read(tmp_path, wide(header=["time", "a", name, "b"]))
    np.testing.assert_array_equal(
        recording.samples(recording.sensors.index(name))[:, 0], VALUES[:, 1]
    )


def test_a_machines_status_is_no_quality_code(tmp_path):
    rows = [[*row, "OK" if i < 6 else "Fault"] for i, row in enumerate(ROWS)]
    recording = read(tmp_path, text([[*HEADER, "status"], *rows]))
    assert_clean(recording)
    assert recording.unusable == ("status",)


def test_measurements_without_a_name_are_not_lost(tmp_path):
    assert read(tmp_path, wide(header=["time", "a", "b", ""]) + "\n").sensors == (
        "a",
        "b",
        "column 4",
    )


def test_ignored_and_unknown_columns_are_not_even_parsed(tmp_path):
    content = text([[*HEADER, "Shift"], *([*row, '"1,000"'] for row in ROWS)])
    assert_clean(read(tmp_path, content, ignore=["shift", "time"]))
    assert_clean(read(tmp_path, content, only=SENSORS))


def test_a_known_sensor_is_found_under_other_punctuation(tmp_path):
    content = "time,Suction Pressure,a-b,a.b\n0,1,2,3\n"
    assert read(tmp_path, content, only=["suction_pressure", "ab"]).sensors == ("suction_pressure",)


def test_an_absent_sensor_is_missing_and_none_at_all_is_an_error(tmp_path, caplog):
    layout = Layout([Sensor(name=name) for name in ("temp", "level")])
    arranged = read(tmp_path, CLEAN, only=layout.names).arranged(layout)
    np.testing.assert_array_equal(arranged.values, np.c_[VALUES[:, 2], np.full(12, np.nan)])
    assert "has no 'level'" in caplog.text
    with pytest.raises(FaultloreError, match=r"none of the sensors 'level'; it has .*'flow'"):
        read(tmp_path, CLEAN, only=["level"])


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_VALUES", 35)
    with pytest.raises(FaultloreError, match="12 times by 3 values is past the limit"):
        read(tmp_path, SAME["long"])


TYPED = [
    [time.replace(tzinfo=None), *row] for time, row in zip(TIMES, VALUES.tolist(), strict=True)
]


def test_workbook(tmp_path):
    pages = {
        "About": [["Exported by", "the historian"]],
        "Data": [["Pump 7"], [], HEADER, UNITS, *TYPED],
    }
    assert_clean(read_recording(workbook(tmp_path / "run.XLSX", **pages)))


def test_workbook_with_a_date_and_a_time_of_day(tmp_path):
    rows = [[time.date(), time.time(), *values] for time, *values in TYPED]
    assert_clean(
        read_recording(workbook(tmp_path / "a.xlsx", a=[["Date", "Time", *SENSORS], *rows]))
    )


def test_two_worksheets_of_data_need_a_setting(tmp_path):
    path = workbook(tmp_path / "run.xlsx", May=[HEADER, *TYPED[:3]], June=[HEADER, *TYPED])
    with pytest.raises(FaultloreError, match="'May', 'June'; set worksheet"):
        read_recording(path)
    assert_clean(read_recording(path, FileOptions(worksheet="june")))


FRAME = pd.DataFrame(VALUES, columns=SENSORS).assign(time=TIMES)
FRAMES = {
    "time column": FRAME,
    "time index": FRAME.set_index("time"),
    "unnamed index": FRAME.set_index("time").rename_axis(None),
    "filtered index": FRAME.set_axis([7, 3, *range(10, 20)]),
    "naive": FRAME.assign(time=FRAME.time.dt.tz_localize(None)),
    "another zone": FRAME.assign(time=FRAME.time.dt.tz_convert("Asia/Tokyo")),
    "text": FRAME.astype(str),
    "decimals": FRAME.assign(flow=[Decimal(row[1]) for row in ROWS]),
    "epoch": FRAME.assign(time=[int(time.timestamp() * 1000) for time in TIMES]),
    "a column of records": FRAME.assign(extra=[{"a": 1}] * 12),
    "long": FRAME.melt("time").astype({"variable": "category"}),
}


@pytest.mark.parametrize("form", FRAMES)
def test_data_frames_and_parquet(tmp_path, form):
    assert_clean(read_frame(FRAMES[form]))
    FRAMES[form].to_parquet(tmp_path / "run.parquet")
    assert_clean(read_recording(tmp_path / "run.parquet"))


def test_a_data_frame_may_mix_numbers_and_text():
    recording = read_frame(pd.DataFrame({"flow": [1.5, "Bad", None], "on": [True, False, True]}))
    np.testing.assert_array_equal(recording.values.T, [[1.5, np.nan, np.nan], [1, 0, 1]])
    assert recording.bad[:, 0].tolist() == [False, True, False]


def test_reading_a_csv_file_does_not_import_pandas(tmp_path):
    (tmp_path / "run.csv").write_text(
        wide(separator=";", number=comma, stamp="{:%d.%m.%Y %X}".format)
    )
    script = (
        "import sys, pathlib; from faultlore_trainer.recordings.reader import read_recording;"
        "read_recording(pathlib.Path('run.csv')); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("name", "encoding"), [("расход", "cp1251"), ("流量", "shift_jis")])
def test_another_encoding_and_separator_by_their_settings(tmp_path, name, encoding):
    content = f"time {name}\n0 1.5\n1 2.5\n".encode(encoding)
    recording = read(tmp_path, content, encoding=encoding, separator=" ")
    assert (recording.sensors, recording.values.tolist()) == ((name,), [[1.5], [2.5]])
