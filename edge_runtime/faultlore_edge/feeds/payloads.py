"""Bytes to documents, and a document's leaves to numbers and times. Refusals are ValueErrors."""

import re
from codecs import BOM_UTF8
from datetime import UTC, datetime, timedelta
from math import nan
from typing import Any

import numpy as np
from pydantic_core import from_json

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.health import BAD, FOREVER, LARGEST
from faultlore_schemas.feeds import EpochUnit
from faultlore_schemas.files import zone_named

MAX_PAYLOAD_BYTES = 4 * 2**20
MAX_NESTING = 16
MAX_TAGS = 100_000
"""In one message."""

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
UNIT_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
LATEST_EPOCH_SECONDS = 10**10
"""A number is in the largest unit that keeps it below this, in the year 2286."""
NANOSECOND_DIGITS = re.compile(r"[.,]\d{6}(\d{1,3})")
WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0, "": nan, "null": nan}


def shown(value: object) -> str:
    text = repr(value[:60] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def parse_json(payload: bytes) -> Any:
    """JSON, or a bare word or number such as `ON`, `Bad` or `+1.`, as plain topics carry."""
    try:
        return from_json(payload := payload.removeprefix(BOM_UTF8))
    except ValueError as error:
        text = payload.decode(errors="surrogateescape").strip()
        if text[:1] not in ("{", "[") and len(text) <= 60 and text.isprintable():
            return text
        raise ValueError(f"not JSON ({error})") from None


def parse_floats(payload: bytes, dtype: str) -> Floats:
    if len(payload) % 4:
        raise ValueError(f"{len(payload)} bytes are not a whole number of float32 values")
    with np.errstate(invalid="ignore"):
        return np.frombuffer(payload, dtype).astype(np.float64)


def as_number(value: object) -> float:
    """NaN for no sample. Text that is no number is BAD, as in a historian's export.

    >>> [as_number(value) for value in (" 1.5", True, "OFF", None, "NaN", "I/O Timeout")]
    [1.5, 1.0, 0.0, nan, nan, inf]
    """
    if isinstance(value, list | np.ndarray):
        if len(value) != 1 or isinstance(value[0], list):
            raise ValueError(f"expected one number, not {len(value)} samples")
        value = value[0]
    if value is None:
        return nan
    try:
        number = float(value)  # type: ignore[arg-type]
    except (ValueError, OverflowError, TypeError):
        return WORDS.get(value.strip().lower(), BAD) if isinstance(value, str) else BAD
    return BAD if abs(number) > LARGEST else number


def as_waveform(value: object, length: int) -> Floats | float:
    if not isinstance(value, list | np.ndarray):
        if abs(number := as_number(value)) <= LARGEST:
            raise ValueError(f"expected {length} samples, not one number")
        return number
    if len(value) != length:
        raise ValueError(f"expected {length} samples, not {len(value)}")
    try:
        return np.fromiter(value, np.float64, length) if isinstance(value, list) else value
    except (ValueError, OverflowError, TypeError):
        return BAD


class TimeReader:
    """ISO 8601, or an epoch in any unit, to nanoseconds.

    >>> read = TimeReader("Europe/Berlin", None).read
    >>> read("1970-01-01T01:00:01.000000005"), read(1772438400.25), read("1772438400250")
    (1000000005, 1772438400250000000, 1772438400250000000)
    """

    def __init__(self, zone: str, unit: EpochUnit | None) -> None:
        self._zone = zone_named(zone)
        self._unit = UNIT_NS[unit] if unit else None
        self._stamp: object = 0
        self._time = 0

    def read(self, stamp: object) -> int:
        # The values of one row often come one by one, each with the same time.
        if stamp != self._stamp:
            try:
                time = self._text(stamp) if isinstance(stamp, str) else self._epoch(stamp)
            except (ValueError, OverflowError):
                raise ValueError(
                    f"the time {shown(stamp)} is neither ISO 8601 nor an epoch"
                ) from None
            if abs(time) >= FOREVER:
                raise ValueError(f"the time {shown(stamp)} is not between the years 1824 and 2116")
            self._stamp, self._time = stamp, time
        return self._time

    def _text(self, text: str) -> int:
        if "-" not in text and "T" not in text:
            return self._epoch(int(text) if text.isdigit() else float(text))
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None:
            moment = self._localised(moment)
        time = (moment - EPOCH) // MICROSECOND * 1000
        if len(text) > len("1970-01-01T00:00:00.000000") and (
            rest := NANOSECOND_DIGITS.search(text)
        ):
            time += int(rest[1].ljust(3, "0"))
        return time

    def _localised(self, moment: datetime) -> datetime:
        """In the hour that a clock change repeats, the reading nearer to the time before."""
        readings = [moment.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1)]
        return min(readings, key=lambda reading: abs(reading.timestamp() - self._time / 1e9))

    def _epoch(self, number: object) -> int:
        if isinstance(number, bool) or not isinstance(number, int | float):
            raise ValueError
        unit = self._unit or 10**9
        while not self._unit and unit > 1 and abs(number) * unit >= LATEST_EPOCH_SECONDS * 10**9:
            unit //= 1000
        if isinstance(number, int) or unit == 1:
            return int(number) * unit
        # A float holds a present-day time to the microsecond and no finer.
        return round(number * (unit // 1000)) * 1000
