"""A recording's time column as nanoseconds in UTC."""

import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_schemas.files import FileOptions, TimeUnit, setting
from faultlore_trainer.recordings.arrow import bools, from_numpy, ints, is_text, matching
from faultlore_trainer.recordings.numbers import WRITTEN, CellError, Numbers
from faultlore_trainer.recordings.stamps import (
    DAY,
    EPOCH,
    HOUR,
    SECOND,
    STAMP,
    Reading,
    ambiguity,
    readings,
)

UNITS: dict[TimeUnit, int] = {
    "h": HOUR,
    "min": 60 * SECOND,
    "s": SECOND,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
    "excel": DAY,
}
UNIT_WORDS: dict[str, TimeUnit] = {
    "h|hrs?|hours?": "h",
    "mins?|minutes?": "min",
    "s|secs?|seconds?": "s",
    "ms|msec|millis|milliseconds?": "ms",
    "us|μs|microseconds?": "us",
    "ns|nanoseconds?": "ns",
}
EXCEL_1970 = 25569
EXCEL_PLAUSIBLE = (36526, 73051)
"""The years 2000 to 2100 in a spreadsheet's days."""
EARLIEST_EPOCH = 1e8
"""Smaller numbers count from the recording's own start."""
TIME_CELL = "|".join(
    [
        STAMP.pattern,
        *(form.replace("^", r"^\s*").replace("$", r"\s*$") for form in WRITTEN.values()),
    ]
)


def timed(column: pa.Array) -> Bools:
    """Which cells look like a time, as opposed to a unit, a footer or nothing."""
    if is_text(column):
        return matching(column, TIME_CELL)
    return ~bools(column.is_null(nan_is_null=True))


def read_times(
    column: pa.Array, name: str, options: FileOptions, series: Ints | None = None
) -> tuple[Ints, Bools]:
    """The times, and which of them are certain. `series` says which tag each row belongs to."""
    certain = np.ones(len(column), dtype=bool)
    if re.search(r"(?i)(?<![a-z])(utc|gmt)(?![a-z]| ?[+-])", name):
        options = options.model_copy(update={"timezone": "UTC"})
    if pa.types.is_timestamp(column.type) and (column.type.tz or options.timezone == "UTC"):
        times = ints(column.cast(pa.timestamp("ns", column.type.tz)))
        _check_not_local(times, column, options)
        return times, certain
    if pa.types.is_duration(column.type):
        return ints(column.cast(pa.duration("ns"))), certain
    stamps = pc.utf8_trim_whitespace(column.cast(pa.string()))
    written = matching(stamps, STAMP.pattern)
    if not written.any():
        return _counted(stamps if is_text(column) else column, name, options), certain
    if not written.all():
        position = int((written != written[0]).argmax())
        raise CellError(position, f"{stamps[position].as_py()!r} is unlike the times before it")
    reading = _unbroken(stamps, readings(stamps, options))
    if reading.first.max() < DAY and (np.abs(np.diff(reading.first)) > DAY / 2).any():
        position = int(np.abs(np.diff(reading.first)).argmax()) + 1
        raise CellError(position, "the times pass midnight without a date; add a date column")
    _check_not_local(reading.first, stamps, options)
    return _through_clock_changes(reading, np.zeros(len(column), int) if series is None else series)


def _check_not_local(times: Ints, stamps: pa.Array, options: FileOptions) -> None:
    """Refuse times taken for UTC that step back an hour on a night when clocks do."""
    steps = np.diff(times)
    steps *= -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    back = np.flatnonzero(steps < 0)
    if options.timezone != "UTC" or len(back) > len(steps) / 8:
        return
    for i in back[(steps[back] >= -HOUR) & (steps[back] <= -HOUR / 2)].tolist():
        moment, text = EPOCH + timedelta(seconds=int(times[i]) // SECOND), str(stamps[i + 1])
        sunday_night = moment.weekday() == 6 and moment.hour < 4 and moment.month in (4, 10, 11)
        if sunday_night and not re.search(r":.*(Z|[+-]\d|UTC|GMT)", text):
            advice = setting("timezone", '"Europe/Berlin" (or whichever it is)')
            raise CellError(i + 1, f"the clock goes back to {text!r}, as local time does; {advice}")


def _unbroken(stamps: pa.Array, found: list[Reading]) -> Reading:
    """The one reading, or the one under which sampling carries on through every midnight."""
    if len(found) == 1:
        return found[0]
    gaps = [np.diff(np.unique(reading.first)).max(initial=0) for reading in found]
    unbroken = [reading for reading, gap in zip(found, gaps, strict=True) if gap < DAY / 2]
    if len(unbroken) != 1:
        raise ambiguity(stamps, found)
    return unbroken[0]


def _through_clock_changes(reading: Reading, series: Ints) -> tuple[Ints, Bools]:
    """In the hour that autumn repeats, the order of the rows tells the two passes apart."""
    times, certain = reading.first.copy(), np.ones(len(series), dtype=bool)
    repeated = np.flatnonzero(reading.first != reading.second)
    if not len(repeated):
        return times, certain
    if np.sign(np.diff(times)).sum() < 0:
        repeated = repeated[::-1]
    groups = series[repeated] * 10**6 + (times[repeated] // (30 * DAY) + 10**4)
    for group in np.unique(groups):
        rows = repeated[groups == group]
        steps = np.diff(times[rows])
        turns = np.flatnonzero(steps < 0 if len(rows) > 2 else steps <= 0)
        if len(turns) == 1:
            later = rows[turns[0] + 1 :]
            times[later] = reading.second[later]
        elif len(turns) or (steps == 0).any():
            certain[rows] = False
        elif times[rows[0]] == reading.first.min() and times[rows[-1]] < reading.first.max():
            times[rows] = reading.second[rows]  # the recording starts in the second pass
    return times, certain


def _counted(column: pa.Array, name: str, options: FileOptions) -> Ints:
    """Times written as numbers: since 1970, since a spreadsheet's day zero, or since the start."""
    reader = Numbers(options.decimal, ";")
    reader.survey([column])
    numbers, _ = reader.read(0, column)
    if np.isnan(numbers).any():
        raise CellError(int(np.isnan(numbers).argmax()), "the time is not a finite number")
    if name.casefold() == "time_ms" and _spreadsheet_days(numbers / 1e6):  # WinCC
        numbers, options = numbers / 1e6, options.model_copy(update={"time_unit": "excel"})
    unit = options.time_unit or _unit_of(numbers, name)
    if unit == "excel":
        return _local_days(numbers, options)
    too_far = np.abs(numbers) * UNITS[unit] > 9e18
    if too_far.any():
        advice = setting("time_unit", '"ms" (or whichever it is)')
        position = int(too_far.argmax())
        raise CellError(position, f"{numbers[position]:g} {unit} is not a time; {advice}")
    with suppress(pa.ArrowInvalid):  # whole nanoseconds need more digits than a float has
        return ints(column) * UNITS[unit]
    return nanoseconds(numbers, UNITS[unit])


def nanoseconds(numbers: Floats, unit: int = SECOND) -> Ints:
    """Rounded to the microsecond where a float holds no more."""
    grain = 1000 if np.abs(numbers).max(initial=0) * unit > 2**50 else 1
    whole = np.floor(numbers)
    fraction = np.rint((numbers - whole) * unit / grain).astype(np.int64) * grain
    return whole.astype(np.int64) * unit + fraction


def _unit_of(numbers: Floats, name: str) -> TimeUnit:
    size = float(np.median(np.abs(numbers)))
    epochs: tuple[TimeUnit, ...] = ("s", "ms", "us", "ns")
    for unit in epochs:
        if 5e17 <= size * UNITS[unit] < 5e18:  # the years 1985 to 2128
            return unit
    for words, unit in UNIT_WORDS.items():
        if re.search(rf"(^|[\W_])({words})\W*$", name.casefold()):
            return unit
    if _spreadsheet_days(numbers):
        if np.array_equal(numbers, numbers.round(3)):
            advice = setting("time_unit", '"s" or "excel"')
            raise CellError(0, f"{numbers[0]} could be seconds or a spreadsheet's day; {advice}")
        return "excel"
    if size >= EARLIEST_EPOCH:
        advice = setting("time_unit", '"s", "ms", "us" or "ns"')
        raise CellError(0, f"the unit of the time {numbers[0]:.0f} is ambiguous; {advice}")
    return "s"


def _spreadsheet_days(numbers: Floats) -> bool:
    low, high = EXCEL_PLAUSIBLE
    return bool(low < numbers.min() and numbers.max() < high and (numbers % 1).any())


def _local_days(days: Floats, options: FileOptions) -> Ints:
    if np.abs(days).max() > EXCEL_PLAUSIBLE[1]:
        raise CellError(int(np.abs(days).argmax()), "the time is too large for a spreadsheet's day")
    # A day's fraction never holds a second exactly; its last digit says how close it comes.
    digits = max(-int(Decimal(repr(day)).as_tuple().exponent) for day in days[:100].tolist())
    grain = 1 if digits >= 9 else 1000
    milliseconds = np.rint((days - EXCEL_1970) * 86400e3 / grain).astype(np.int64) * grain
    return read_times(from_numpy(milliseconds.view("datetime64[ms]")), "", options)[0]
