"""Time stamps written as text."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser, tz

from faultlore_edge.core.arrays import Ints
from faultlore_schemas.files import DateOrder, FileOptions, setting, zone_named
from faultlore_trainer.recordings.arrow import distinct, ints
from faultlore_trainer.recordings.numbers import CellError

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
EPOCH = datetime(1970, 1, 1)

STAMP = re.compile(
    r"(?i)^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}([-/.] ?\d{1,2}[-/.] ?|[-/. ]+[a-z]{3,9}[-/., ]+)\d"
    r"|[a-z]{3,9}\.? \d{1,2},? \d\d|\d{1,2}:\d\d|\d{8}[T _]\d|20\d{12}\s*$)"
)
"""How a time stamp starts."""
_CLOCK = r"^([^:]*\d):([0-5]\d)(?::([0-5]\d|60)(?:[.,:](\d{1,9})\d*)?)?"
_NUMERIC_DATE = re.compile(r"(?<![\d./:-])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_EUROPEAN_ZONES = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
"""Abbreviations that mean one thing the world over, unlike CST or IST."""


@dataclass(frozen=True)
class Reading:
    """What some stamps mean under one order of day and month."""

    order: DateOrder
    first: Ints
    second: Ints
    """As `first`, except in the hour that a clock change repeats."""


def readings(stamps: pa.Array, options: FileOptions) -> list[Reading]:
    """Every way of reading all the stamps: one, unless their dates are ambiguous.

    A general date parser takes 50 us a stamp, so it sees each hour once, and the minutes and
    seconds are added in bulk.
    """
    coded = stamps.dictionary_encode()  # a long table repeats each stamp for every tag
    hours, which = distinct(pc.replace_substring_regex(coded.dictionary, _CLOCK, r"\1:00"))
    own = ints(coded.indices)
    which, within = which[own], _within_hour(coded.dictionary)[own]
    found: dict[bytes, Reading] = {}
    failures = []
    for order in _orders(hours, options):
        starts: list[tuple[int, int]] = []
        try:
            starts.extend(_instants(hour, order, zone_named(options.timezone)) for hour in hours)
        except ValueError as error:
            position = int((which == len(starts)).argmax())
            failures.append(CellError(position, f"{stamps[position].as_py()!r} {error}"))
            continue
        pairs = np.array(starts, dtype=np.int64).reshape(-1, 2)
        found.setdefault(pairs.tobytes(), Reading(order, *(pairs[which].T + within)))
        if "." in _date_marks(hours):
            break  # 03.04.2026 is the third of April wherever dots are used
    if not found:
        raise max(failures, key=lambda failure: failure.position)
    return list(found.values())


def ambiguity(stamps: pa.Array, found: list[Reading]) -> CellError:
    position = int((found[0].first != found[1].first).argmax())
    advice = setting("date_order", " or ".join(f'"{reading.order}"' for reading in found))
    text = stamps[position].as_py()
    return CellError(position, f"the order of day and month in {text!r} is ambiguous; {advice}")


def _within_hour(stamps: pa.Array) -> Ints:
    padded = pc.replace_substring_regex(stamps, rf"{_CLOCK}.*|^.*", r"0\2:0\3:1\4")
    parts = pc.split_pattern(padded, ":").flatten()
    minutes, seconds, fraction = ints(parts).reshape(-1, 3).T
    # The fraction carries a leading 1, which keeps its zeros and tells its scale.
    scale = 10 ** np.log10(fraction).astype(np.int64)
    return (minutes * 60 + seconds) * SECOND + (fraction - scale) * (SECOND // scale)


def _date_marks(texts: list[str]) -> set[str]:
    return {found[2] for text in texts[:1] if (found := _NUMERIC_DATE.search(text))}


def _orders(texts: list[str], options: FileOptions) -> list[DateOrder]:
    dates = [found for text in texts if (found := _NUMERIC_DATE.search(text))]
    if options.date_order or not dates:
        return [options.date_order or "day-first"]
    if dates[0][2] == "-" and len(dates[0][4]) == 2:
        return ["day-first", "month-first", "year-first"]
    return ["day-first", "month-first"]


def _instants(text: str, order: DateOrder, zone: tzinfo) -> tuple[int, int]:
    """The earlier and the later instant that `text` can mean, in nanoseconds."""
    moment = _parsed(text, order, zone)
    if not 1700 < moment.year < 2250:
        raise ValueError("is not a time between the years 1700 and 2250")
    local = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    first, second = (round(local.replace(fold=f).timestamp() * 1e6) * 1000 for f in (0, 1))
    if first > second:
        raise ValueError(
            f"never showed on a clock in {zone}, which skips that hour; check timezone"
        )
    return first, second


def _parsed(text: str, order: DateOrder, zone: tzinfo) -> datetime:
    # The parser treats a date order as a hint and swaps what does not fit, so it gets none.
    fields = {"day-first": r"\4-\3-\1", "month-first": r"\4-\1-\3", "year-first": r"\1-\3-\4"}
    if date := _NUMERIC_DATE.search(text):
        year, month, day = map(int, date.expand(fields[order]).split("-"))
        year += 0 if year > 99 else 1900 if year > 68 else 2000
        text = f"{text[: date.start()]}{year}-{month:02}-{day:02}{text[date.end() :]}"
    # It also reads GMT+1 as POSIX does: an hour behind.
    text = re.sub(r"(?:GMT|UTC) ?([+-][\d:]+)( \(.*\))?", r"\1", text).replace("_", " ")
    names: list[str] = []

    def zone_of(name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None:
            names.append(name)
        return None if offset is None else tz.tzoffset(name, offset)

    try:
        moment: datetime = parser.parse(text, default=EPOCH, tzinfos=zone_of)
    except (ValueError, OverflowError):
        raise ValueError(f"is not a time{f' when read {order}' if date else ''}") from None
    if not names:
        return moment
    for fold in (0, 1):
        local = moment.replace(tzinfo=zone, fold=fold)
        if local.tzname() == names[0]:
            return local.astimezone(UTC)
    if names[0] in _EUROPEAN_ZONES:
        return (moment - timedelta(hours=_EUROPEAN_ZONES[names[0]])).replace(tzinfo=UTC)
    advice = setting("timezone", '"America/Chicago" (or whichever it is)')
    raise ValueError(f"is in a zone, {names[0]}, that needs its full name; {advice}")
