"""Exports in the shapes that five historians write, and their quality codes."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.recordings.reader import read_recording
from tests.files.samples import (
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

EXCUSES = ["Bad", "I/O Timeout", "Calc Failed", "Shutdown", "[-11059] No Good Data For Calculation"]


def assert_only_bad(recording, rows, sensor):
    expected = VALUES.copy()
    expected[rows, sensor] = np.nan
    assert recording.sensors == SENSORS
    np.testing.assert_array_equal(recording.values, expected)
    np.testing.assert_array_equal(recording.bad, np.isnan(expected))


def test_pi_through_excel(tmp_path, caplog):
    rows = [[f"{t:%d-%b-%y %H:%M:%S}", *row] for t, row in zip(TIMES, VALUES.tolist(), strict=True)]
    for row, excuse in zip(rows, EXCUSES, strict=False):
        row[2] = excuse
    head = [["Start", "*-1d"], ["End", "*"], [], [None, *SENSORS], [None, "m3/h", "rpm", "degC"]]
    assert_only_bad(read_recording(workbook(tmp_path / "pi.xlsx", Sheet1=head + rows)), range(5), 1)
    assert all(excuse in caplog.text for excuse in EXCUSES)


def test_ignition(tmp_path):
    header = "tagid,intvalue,floatvalue,stringvalue,datevalue,dataintegrity,t_stamp\n"
    rows = [
        [SENSORS.index(s) + 1, "NULL", v, "", "", 192, int(t.timestamp() * 1000)]
        for t, s, v in samples()
    ]
    rows[1][5], rows[2][5] = 0, 500
    rename = dict(zip("123", SENSORS, strict=True))
    assert_only_bad(read(tmp_path, header + text(rows), rename=rename), [1, 2], 0)
    counter = read(tmp_path, header + text([*rows, [4, 17, "", "", "", 192, rows[0][6]]]))
    assert counter.sensors == ("1", "2", "3", "4")
    assert counter.values[0, 3] == 17


def influx_table(number, rows, tags):
    names = [
        "result",
        "table",
        "_start",
        "_stop",
        "_time",
        "_value",
        "_field",
        "_measurement",
        *tags,
    ]
    window = ["2026-03-14T00:00:00Z", "2026-03-15T00:00:00Z"]
    return text(
        [
            ["#group", *["false"] * len(names)],
            [
                "#datatype",
                "string",
                "long",
                *["dateTime:RFC3339"] * 3,
                "double",
                *["string"] * (len(names) - 6),
            ],
            ["#default", "_result", *[""] * (len(names) - 1)],
            ["", *names],
            *(
                ["", "", number, *window, f"{t:%FT%XZ}", v, s, "pump", *tags.values()]
                for t, s, v in rows
            ),
            [],
        ]
    ).replace("\n", "\r\n")


def test_influxdb(tmp_path):
    tags = [{"id": "p3"}, {"area": "north", "id": "p3"}, {}]
    tables = [influx_table(i, samples()[12 * i : 12 * i + 12], tags[i]) for i in range(3)]
    assert_clean(read(tmp_path, "".join(tables)))


def test_influxdb_fields_of_two_assets_stay_apart(tmp_path):
    content = "".join(influx_table(i, samples()[:12], {"id": f"p{i}"}) for i in range(2))
    assert read(tmp_path, content).sensors == ("p0.flow", "p1.flow")


def test_wincc(tmp_path):
    def row(tag, time, value, validity=1):
        local = time.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
        days = (local - datetime(1899, 12, 30)) / timedelta(days=1)
        return [
            f'"{tag}"',
            f'"{local:%d.%m.%Y %X}"',
            comma(value),
            validity,
            comma(round(days * 1e6, 4)),
        ]

    rows = [row(s, t, v) for t, s, v in samples()]
    rows[3][3] = 0
    extras = [
        row("$RT_OFF$", TIMES[-1] + timedelta(seconds=3), 0, 2),
        ['"$RT_COUNT$"', 38, "", "", "", ""],
    ]
    header = '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"\n'
    content = (header + text(rows + extras, ";")).replace('"temp"', '"Kühler"').encode("cp1252")
    for options in ({}, {"time_column": "Time_ms"}):
        recording = read(
            tmp_path, content, timezone="Europe/Berlin", rename={"kühler": "temp"}, **options
        )
        assert_only_bad(recording, [3], 0)
        assert recording.times[0] == TIMES[0].timestamp() * 1e9


def test_grafana(tmp_path):
    header = [f'"{name}"' for name in ("Time", *SENSORS)]
    excel_mode = wide(header=header, separator="\t", stamp="{:%F %X}".format)
    assert_clean(read(tmp_path, excel_mode.encode("utf-16")))
    assert_clean(
        read(tmp_path, "sep=,\r\n" + wide(header=header, stamp=lambda t: int(t.timestamp() * 1e3)))
    )
    assert_clean(read(tmp_path, "sep=;\n" + wide(separator=";", number=comma)))


@pytest.mark.parametrize(
    ("good", "bad", "options"),
    [
        (192, 0, {}),
        (216, 64, {"good_quality": [192, 216]}),
        ("Good", "Uncertain", {}),
        ("true", "false", {}),
        (0, 2150694912, {}),
        ("0x00000000", "0x80310000", {}),
        ("", "Bad_NoCommunication", {}),
        (0, 1, {"good_quality": [0]}),
        (1, 0, {"good_quality": ["1"]}),
    ],
)
def test_quality_codes(tmp_path, caplog, good, bad, options):
    rows = [(*sample, bad if i == 13 else good) for i, sample in enumerate(samples())]
    assert_only_bad(
        read(tmp_path, text([["time", "tag", "value", "quality"], *rows]), **options), [1], 1
    )
    assert "1 × a bad quality code" in caplog.text


def test_codes_that_could_go_either_way_need_a_setting(tmp_path):
    rows = [(*sample, i % 2) for i, sample in enumerate(samples())]
    with pytest.raises(FaultloreError, match=r"column 'quality'.*'0', '1'.*set good_quality"):
        read(tmp_path, text([["time", "tag", "value", "quality"], *rows]))


@pytest.mark.parametrize(
    "forms", [("{}", "{}_quality"), ("{}.Value", "{}.Quality"), ("{}", "Status")]
)
def test_a_quality_column_beside_each_sensor(tmp_path, forms):
    header = ["time", *(form.format(name) for name in SENSORS for form in forms)]
    rows = [[t, *(c for v in row for c in (v, 192))] for t, row in zip(TIMES, VALUES, strict=True)]
    rows[4][6] = 24
    assert_only_bad(read(tmp_path, text([header, *rows])), [4], 2)
