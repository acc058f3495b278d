from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from faultlore_schemas.errors import FaultloreError
from tests.files.samples import (
    ROWS,
    SENSORS,
    TIMES,
    assert_clean,
    nanoseconds,
    read,
    text,
    wide,
)

BERLIN = ZoneInfo("Europe/Berlin")
EXCEL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)

STAMPS = {
    form: lambda time, form=form: time.strftime(form)
    for form in (
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f0Z",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M:%S UTC",
    )
} | {
    "offset": lambda t: t.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
    "offset without a colon": lambda t: f"{t.astimezone(BERLIN):%Y-%m-%d %H:%M:%S %z}",
    "GMT+1": lambda t: f"{t.astimezone(BERLIN):%Y-%m-%d %H:%M:%S} GMT+1",
    "CET": lambda t: f"{t.astimezone(BERLIN):%Y-%m-%d %H:%M:%S %Z}",
    "epoch s": lambda t: t.timestamp(),
    "epoch ms": lambda t: int(t.timestamp()) * 10**3,
    "epoch us": lambda t: int(t.timestamp()) * 10**6,
    "epoch ns": lambda t: int(t.timestamp()) * 10**9,
    "spreadsheet days": lambda t: (t - EXCEL_ZERO) / timedelta(days=1),
    "rounded spreadsheet days": lambda t: round((t - EXCEL_ZERO) / timedelta(days=1), 6),
}


@pytest.mark.parametrize("form", STAMPS)
def test_same_as_iso(tmp_path, form):
    assert_clean(read(tmp_path, wide(separator=";", stamp=STAMPS[form])))


@pytest.mark.parametrize("clock", ["08:61:00", "08:00:61", "25:00:00"])
def test_an_impossible_time_of_day_is_never_taken_for_another(tmp_path, clock):
    content = f"time,a\n2026-03-14 08:00:00,1\n2026-03-14 {clock},2\n"
    with pytest.raises(FaultloreError, match=r"line 3.*is not a time"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["Timestamp", "t_stamp", "DATE/TIME", "Zeit", "", "logged at"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "epoch ms"])
def test_the_time_column_may_have_any_name(tmp_path, name, form):
    assert_clean(read(tmp_path, wide(header=[name, *SENSORS], stamp=STAMPS[form])))


def test_date_and_time_of_day_in_two_columns(tmp_path):
    content = wide(header=["Date", "Time", *SENSORS], stamp="{:%d.%m.%Y,%H:%M:%S}".format)
    assert_clean(read(tmp_path, content))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "epoch s"])
def test_another_date_is_not_taken_for_the_time(tmp_path, form):
    rows = [
        [STAMPS[form](t), a, "2025-12-24 10:00", b]
        for t, (_, a, b, _) in zip(TIMES, ROWS, strict=True)
    ]
    recording = read(tmp_path, text([["time", "a", "serviced", "b"], *rows]))
    assert recording.times.tolist() == nanoseconds(TIMES)


def test_of_a_local_and_a_utc_column_the_second_is_used(tmp_path):
    content = wide(
        header=["Local time", "Time (UTC)", *SENSORS],
        stamp=lambda t: f"{t.astimezone(BERLIN):%F %X},{t:%F %X}",
    )
    assert_clean(read(tmp_path, content, timezone="Asia/Tokyo"))


@pytest.mark.parametrize(
    ("head", "options", "seconds"),
    [
        ("time,a", {}, 2),
        ("Time (ms),a", {}, 0.002),
        ("time,a\nmin,bar", {}, 120),
        ("t,a", {}, 2),
        ("time,a", {"time_unit": "h"}, 7200),
    ],
)
def test_elapsed_times(tmp_path, head, options, seconds):
    times = read(tmp_path, f"{head}\n0,1\n2,3\n4,2\n", **options).times
    assert (times / 1e9).tolist() == [0, seconds, 2 * seconds]


def test_an_ambiguous_date_names_the_setting_that_settles_it(tmp_path):
    content = "time,flow\n03/04/2026 08:00,1\n03/04/2026 08:01,2\n"
    with pytest.raises(
        FaultloreError, match=r"line 2, column 'time'.*'03/04/2026 08:00'.*date_order"
    ):
        read(tmp_path, content)
    for order, month, day in (("day-first", 4, 3), ("month-first", 3, 4)):
        first = read(tmp_path, content, date_order=order).times[:1]
        assert first.tolist() == nanoseconds([datetime(2026, month, day, 8, tzinfo=UTC)])


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_sampling_through_midnight_settles_the_date_order(tmp_path, form):
    times = [datetime(2026, 4, 3, 22, tzinfo=UTC) + timedelta(hours=i) for i in range(5)]
    recording = read(tmp_path, text([["time", "a"], *((t.strftime(form), 1) for t in times)]))
    assert recording.times.tolist() == nanoseconds(times)


@pytest.mark.parametrize(
    ("stamps", "options", "cause"),
    [
        (["14/03/2026 08:00", "03/15/2026 08:00"], {}, "line 3.*is not a time"),
        (["14/03/2026 08:00"], {"date_order": "month-first"}, "not a time when read month-first"),
        (["2026-02-30 08:00"], {}, "line 2.*is not a time"),
        (["2026-03-14 08:61"], {}, "is not a time"),
        (["2026-03-14 08:00", "1773475200"], {}, "line 3.*unlike the times before"),
        (["2026-03-14 08:00 CST"], {}, "CST.*set timezone"),
        (["2026-03-29 02:30"], {"timezone": "Europe/Berlin"}, "skips that hour"),
        (["23:59:00", "00:01:00"], {}, "midnight without a date"),
        (["40000.1", "40000.2"], {}, "seconds or a spreadsheet's day; set time_unit"),
        (["20000000000", "20000000001"], {}, "set time_unit"),
    ],
)
def test_refusals(tmp_path, stamps, options, cause):
    with pytest.raises(FaultloreError, match=cause):
        read(tmp_path, text([["time", "a"], *((stamp, 1) for stamp in stamps)]), **options)


def local_night(day, minutes=10):
    times = [day + timedelta(minutes=minutes * i) for i in range(300 // minutes)]
    return times, [(f"{time.astimezone(BERLIN):%F %X}", i) for i, time in enumerate(times)]


SPRING, AUTUMN = datetime(2026, 3, 28, 23, tzinfo=UTC), datetime(2026, 10, 24, 23, tzinfo=UTC)


@pytest.mark.parametrize("night", [SPRING, AUTUMN])
@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("direction", [1, -1])
def test_clock_changes(tmp_path, night, minutes, direction):
    times, rows = local_night(night, minutes)
    recording = read(tmp_path, text([["time", "a"], *rows[::direction]]), timezone="Europe/Berlin")
    assert recording.times.tolist() == nanoseconds(times)
    assert recording.values[:, 0].tolist() == list(range(len(times)))


def test_clock_change_in_a_long_table(tmp_path):
    times, rows = local_night(AUTUMN)
    content = text([["time", "tag", "value"], *((t, tag, v) for tag in "ab" for t, v in rows)])
    recording = read(tmp_path, content, timezone="Europe/Berlin")
    assert recording.times.tolist() == nanoseconds(times)
    assert recording.values.T.tolist() == [list(range(len(times)))] * 2


def test_a_repeated_hour_without_a_zone_asks_for_one(tmp_path):
    with pytest.raises(FaultloreError, match=r"line 14.*clock goes back.*set timezone"):
        read(tmp_path, text([["time", "a"], *local_night(AUTUMN)[1]]))


def test_a_repeated_hour_in_no_order_is_left_out_and_reported(tmp_path, caplog):
    times, rows = local_night(AUTUMN)
    recording = read(tmp_path, text([["time", "a"], *sorted(rows)]), timezone="Europe/Berlin")
    kept = [*range(6), *range(18, 30)]
    assert recording.values[:, 0].tolist() == kept
    assert recording.times.tolist() == nanoseconds(times[i] for i in kept)
    assert "the hour that the clocks repeat is left out" in caplog.text


def test_a_repeated_hour_in_parquet_asks_for_a_zone_too(tmp_path):
    times, rows = local_night(AUTUMN)
    frame = pd.DataFrame(rows, columns=["time", "a"])
    content = frame.assign(time=pd.to_datetime(frame["time"])).to_parquet()
    with pytest.raises(FaultloreError, match=r"clock goes back.*set timezone"):
        read(tmp_path, content, "run.parquet")
    recording = read(tmp_path, content, "run.parquet", timezone="Europe/Berlin")
    assert recording.times.tolist() == nanoseconds(times)
