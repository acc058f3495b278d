"""What each column of a table is: the time, a tag, a quality code or values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from faultlore_edge.tables import listed
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions, setting
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import is_list
from faultlore_trainer.recordings.header import TIME_NAME
from faultlore_trainer.recordings.numbers import NUMBER
from faultlore_trainer.recordings.quality import is_good_code
from faultlore_trainer.recordings.stamps import STAMP
from faultlore_trainer.recordings.table import Batch, Table

SAMPLE_ROWS = 24
TAG_NAMES = (
    *("field", "varname", "tagname", "tagpath", "tag", "sensor", "sensorname", "signal"),
    *("variable", "metric", "pointname", "point", "channel", "parameter", "item", "series"),
    *("name", "measurement", "tagid", "sensorid"),
)
VALUE_NAMES = {"value", "varvalue", "floatvalue", "intvalue", "val", "reading", "wert", "messwert"}
QUALITY = re.compile(r"(.*?)(opcquality|dataintegrity|quality(code)?|validity|status(code)?|q)")
INDEX_NAME = re.compile(r"|#|index|unnamed: \d+|__index_level_\d+__")
INFLUX_BOOKKEEPING = {"result", "table", "_start", "_stop"}


def squeezed(name: str) -> str:
    """A name without its punctuation.

    >>> squeezed("Suction Pressure") == squeezed("suction_pressure")
    True
    """
    return re.sub(r"[\W_]", "", name_key(name))


@dataclass
class Roles:
    """Positions of columns."""

    time: list[int]
    """Empty, or the time, or a date and a time of day."""
    values: list[int]
    tags: list[int] = field(default_factory=list)
    """Of a long table: the sensor's name, then what else tells its series apart."""
    quality: dict[int, int] = field(default_factory=dict)
    """For a column of values, the column of its quality codes."""
    own_times: dict[int, int] = field(default_factory=dict)
    """For a column of values, its times, where each sensor has a time column of its own."""


class Columns:
    """Judges a table's columns by their names and a few of their cells."""

    def __init__(self, table: Table, batch: Batch, options: FileOptions) -> None:
        self._table, self._options = table, options
        self._keys = [name_key(name) for name in table.names]
        self._words = [squeezed(name) for name in table.names]
        self._batch = batch
        self._samples: dict[int, list[str]] = {}

    def roles(self, known: Collection[str]) -> Roles:
        """`known` holds the keys of names that are sure to be sensors."""
        stated = self._stated("time_column")
        free = [i for i, key in enumerate(self._keys) if key not in known]
        stamped = [i for i in free if self._mostly(i, STAMP) or self._is_temporal(i)]
        time = self._time(stated, stamped, free)
        spent = {*time, *stamped, *(i for i in free if self._is_bookkeeping(i))}
        rest = [i for i in range(len(self._keys)) if i not in spent]
        roles = self._long(time, [i for i in rest if i in free]) or Roles(time, rest)
        roles.quality = self._quality(roles, [i for i in rest if i in free])
        roles.values = [i for i in roles.values if i not in roles.quality.values()]
        if not roles.tags and len(time) == 1 and not stated:
            roles.own_times = self._own_times(roles, stamped, free)
        return roles

    def _sample(self, i: int) -> list[str]:
        """Evenly spread over the cells that hold anything."""
        if i not in self._samples:
            column = self._batch.columns[i]
            cells = pa.nulls(0) if is_list(column) else column.drop_null()
            picked = cells[:: max(1, len(cells) // SAMPLE_ROWS)] if len(cells) else cells
            texts = (text.strip() for text in picked.cast(pa.string()).to_pylist())
            self._samples[i] = [text for text in texts if text]
        return self._samples[i]

    def _mostly(self, i: int, pattern: re.Pattern[str]) -> bool:
        sample = self._sample(i)
        return bool(sample) and sum(map(bool, map(pattern.match, sample))) >= len(sample) / 2

    def _is_temporal(self, i: int) -> bool:
        return bool(pa.types.is_temporal(self._batch.columns[i].type))

    def _is_bookkeeping(self, i: int) -> bool:
        key = self._keys[i]
        influx = "_time" in self._keys and key in INFLUX_BOOKKEEPING
        other_time = TIME_NAME.fullmatch(key) and (self._rises(i) or not self._mostly(i, NUMBER))
        index = INDEX_NAME.fullmatch(key) and (key or all(map(str.isdigit, self._sample(i))))
        return influx or bool(other_time or index)

    def _stated(self, key: str) -> list[int]:
        """The column that a setting names. Other files of the plant may do without it."""
        name = getattr(self._options, key)
        return [self._keys.index(name_key(name))] if name and name_key(name) in self._keys else []

    def _time(self, stated: list[int], stamped: list[int], free: list[int]) -> list[int]:
        clocks = [i for i in stamped if self._mostly(i, re.compile(r"\d{1,2}:\d\d"))]
        dates = [i for i in stamped if self._mostly(i, re.compile(r"[^:]*$|.*[T ]00:00:00$"))]
        full = [i for i in stamped if i not in clocks and i not in dates]
        if len(dates) == len(clocks) == 1 and (
            set(stated) & {*dates, *clocks} or not stated + full
        ):
            return dates + clocks
        named = [i for i in free if TIME_NAME.fullmatch(self._keys[i]) and self._sample(i)]
        counted = [i for i in named if self._keys[i] != "ts" or self._rises(i)]
        if stated or stamped:
            counted = [i for i in counted if self._mostly(i, NUMBER)]
            # A date of the last service, say, does not outrank a column of seconds.
            lively = [i for i in full if not counted or i in named or self._varies(i)]
            return stated or [max(lively or counted or stamped, key=self._time_merit)]
        found = counted or [i for i in free if self._is_unnamed_time(i)]
        if not found and self._options.time_column:
            wanted, names = self._options.time_column, listed(self._table.names)
            raise FaultloreError(f"{self._table.path}: no time_column {wanted!r} among {names}")
        return [max(found, key=self._time_merit)] if found else []

    def _time_merit(self, i: int) -> tuple[bool, bool, int, str]:
        key, sample = self._keys[i], self._sample(i)
        zoned = "utc" in key or any(re.search(r":.*(Z|[+-]\d)", text) for text in sample[:1])
        return bool(TIME_NAME.fullmatch(key)), zoned, len(set(sample)), key

    def _varies(self, i: int) -> bool:
        return len(set(self._sample(i))) > len(self._sample(i)) / 2

    def _numbers(self, i: int) -> list[float]:
        plain = (text for text in self._sample(i) if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d+)?", text))
        return [float(text.replace(",", ".")) for text in plain]

    def _rises(self, i: int) -> bool:
        """Or falls. A temperature called T or TS does neither for long."""
        numbers = self._numbers(i)
        steps = np.diff(numbers)
        steady = len(set(numbers)) > 2 and ((steps >= 0).all() or (steps <= 0).all())
        return bool(steady or (numbers and min(numbers) >= 1e9))

    def _is_unnamed_time(self, i: int) -> bool:
        if self._table.names[i] == "t" or re.fullmatch(r"t ?[(\[]m?s[)\]]", self._keys[i]):
            return self._rises(i)
        numbers = self._numbers(i) if i == 0 else []
        epoch = any(all(1e9 < x / unit < 3e9 for x in numbers) for unit in (1, 1e3, 1e6, 1e9))
        return len(set(numbers)) > 1 and epoch

    def _long(self, time: list[int], rest: list[int]) -> Roles | None:
        words = {self._words[i]: i for i in rest}
        tags = (
            self._stated("tag_column") or [words[name] for name in TAG_NAMES if name in words][:1]
        )
        values = self._stated("value_column") or [i for i in rest if self._words[i] in VALUE_NAMES]
        if not (tags and values):
            plain = [i for i in rest if self._sample(i) and not QUALITY.fullmatch(self._words[i])]
            if len(plain) != 2 or not time:
                return None
            tags = tags or [i for i in plain if not any(map(NUMBER.match, self._sample(i)))]
            values = values or [i for i in plain if i not in tags]
            if len(tags) != 1 or len(values) != 1 or not self._repeats(time):
                return None
        if not time:
            advice = setting("time_column", "its name")
            raise FaultloreError(f"{self._table.path}: a long table needs a time column; {advice}")
        if self._keys[tags[0]] == "_field":
            tags += sorted((i for i in rest if i not in tags + values), key=self._keys.__getitem__)
        return Roles(time, values, tags)

    def _repeats(self, time: list[int]) -> bool:
        cells = zip(
            *(self._batch.columns[i].cast(pa.string()).to_pylist() for i in time), strict=True
        )
        return len(set(cells)) <= 0.6 * len(self._batch)

    def _quality(self, roles: Roles, candidates: Sequence[int]) -> dict[int, int]:
        """A wide table's "quality" may be a product's, so there it must hold known codes."""
        found = [(i, m[1], m[2]) for i in candidates if (m := QUALITY.fullmatch(self._words[i]))]
        if roles.tags:
            ranked = [
                (word.startswith("status"), "opc" not in word, i) for i, of, word in found if not of
            ]
            return dict.fromkeys(roles.values, min(ranked)[2]) if ranked else {}
        owners = {self._words[i].removesuffix("value"): i for i in roles.values}
        quality = {}
        for i, owner, word in found:
            coded = any(is_good_code(text, self._options) for text in self._sample(i))
            whole = all(text.isdigit() or not NUMBER.match(text) for text in self._sample(i))
            if owner and owner in owners and (coded or (whole and "quality" in word)):
                quality[owners[owner]] = i
            elif not owner and coded and whole and word != "q":
                repeated = self._words.count(self._words[i]) > 1
                quality |= {i - 1: i} if repeated else dict.fromkeys(set(roles.values) - {i}, i)
        return quality

    def _own_times(self, roles: Roles, stamped: list[int], free: list[int]) -> dict[int, int]:
        """Trend tools export `time, flow, time, temp`."""
        times = stamped or [i for i in free if TIME_NAME.fullmatch(self._keys[i])]
        widths = set(np.diff(times).tolist())
        if len(widths) != 1 or times[0] != 0 or (width := widths.pop()) == 1:
            return {}
        if not all(re.search("^$|time|date|zeit", self._keys[i]) for i in times):
            return {}
        owners = {i: i - i % width for i in roles.values}
        regular = len(times) * width - width + 1 < len(self._keys) <= len(times) * width + 1
        return owners if regular and set(owners.values()) <= set(times) else {}
