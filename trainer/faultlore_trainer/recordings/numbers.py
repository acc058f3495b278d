"""Cells as numbers: decimal marks, thousands marks, and the text that historians leave."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_schemas.files import setting
from faultlore_trainer.recordings.arrow import chosen, distinct, floats, holds, is_text, matching

ABSENT = {"", "nan", "-nan", "null", "none", "na", "\\n"}
TRUTHS = {"true": 1.0, "false": 0.0}
SWITCHES = TRUTHS | {"on": 1.0, "off": 0.0}
"""Only in a column without numbers: beside them, "Off" is a historian's excuse."""
MARK_NAMES = {".": "point", ",": "comma"}
MAX_TEXTS_COUNTED = 20
STRAY_SHARE = 0.1
UNIT_SAMPLE, FIRST_SURVEYED = 50, 100


def _plain(mark: str) -> str:
    return rf"^[+-]?([0-9]+\{mark}?[0-9]*|\{mark}[0-9]+)([eE][+-]?[0-9]+)?$"


def _grouped(mark: str, other: str) -> str:
    return rf"^[+-]?[1-9][0-9]{{0,2}}([{other} '’\xa0][0-9]{{3}})+(\{mark}[0-9]*)?$"  # noqa: RUF001


PLAIN = {".": _plain("."), ",": _plain(",")}
WRITTEN = {".": f"{PLAIN['.']}|{_grouped('.', ',')}", ",": f"{PLAIN[',']}|{_grouped(',', '.')}"}
NUMBER = re.compile("|".join(WRITTEN.values()))
WITH_UNIT = re.compile(r"[+-]?[0-9][0-9.,]*(\s?[%°][^\s\d]?|\s[^\s\d]\S{0,7})")


class CellError(Exception):
    """A cell that cannot be read without guessing."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def value_of(text: str, mark: str) -> float | None:
    """
    >>> value_of("1.234,5", ","), value_of("1,234.5", "."), value_of("1,5", ".")
    (1234.5, 1234.5, None)
    """
    if not re.match(WRITTEN[mark], text):
        return None
    return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))


class Numbers:
    """Reads the columns of one file, which share a decimal mark, and counts their text."""

    def __init__(self, mark: str | None, separator: str | None) -> None:
        self.mark = mark
        self._separator = separator
        self._has_read_points = False
        self._units: dict[int, str] = {}
        self.texts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """For each column, how often each text stood in place of a number."""

    def survey(self, columns: Sequence[pa.Array]) -> None:
        """Let the cells that only one decimal mark can explain decide the mark."""
        texts = [column for column in columns if is_text(column)]
        if self.mark or not texts:
            return
        points = any(holds(column, ".") for column in texts)
        if any(holds(column, ",") for column in texts):
            first = pa.concat_arrays([column[:FIRST_SURVEYED] for column in texts])
            voted = self._voted(first) or self._voted(pa.concat_arrays(texts))
            self.mark = None if voted == "," and self._has_read_points else voted
        self._has_read_points |= points

    def _voted(self, cells: pa.Array) -> str | None:
        bare = pc.replace_substring_regex(cells, r"^\s+|\s*([%°].?|\s[^\s\d]\S*)?\s*$", "")
        fits = {mark: matching(bare, WRITTEN[mark]) for mark in ".,"}
        either = {
            mark: int(matching(bare, rf"^[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}$").sum())
            for mark in ".,"
        }
        for mark, other in (".,", ",."):
            votes = int(fits[mark].sum() - fits[other].sum())
            # One stray 1,5 must not turn a file full of 50.123 into fifty thousands.
            if votes > STRAY_SHARE * either[other]:
                return mark
        # Semicolons are what a spreadsheet uses where the comma is taken.
        return "," if self._separator == ";" and either[","] and not either["."] else None

    def read(self, key: int, column: pa.Array) -> tuple[Floats, Bools | None]:
        """The values, and which cells held something else, if any did."""
        with suppress(pa.ArrowInvalid):
            if not is_text(column) or self.mark != ",":
                return self._finite(key, floats(column), None)
            if not holds(column, "."):
                return self._finite(key, floats(pc.replace_substring(column, ",", ".")), None)
        column = pc.utf8_trim_whitespace(column)
        plain = matching(column, PLAIN[self.mark or "."])
        values, bad = np.empty(len(column)), np.zeros(len(column), dtype=bool)
        values[plain] = floats(pc.replace_substring(chosen(column, plain), ",", "."))
        if not plain.all():
            try:
                odd = chosen(column, ~plain)
                values[~plain], bad[~plain] = self._odd(key, odd, len(odd) < len(column))
            except CellError as error:
                error.position = int(np.flatnonzero(~plain)[error.position])
                raise
        return self._finite(key, values, bad)

    def _finite(self, key: int, values: Floats, bad: Bools | None) -> tuple[Floats, Bools | None]:
        infinite = np.isinf(values)
        if not infinite.any():
            return values, bad
        self.texts[key]["inf"] += int(infinite.sum())
        return np.where(infinite, np.nan, values), infinite if bad is None else infinite | bad

    def _odd(self, key: int, cells: pa.Array, among_numbers: bool) -> tuple[Floats, Bools]:
        texts, which = distinct(cells)
        words = TRUTHS if among_numbers else SWITCHES
        unit = self._units.setdefault(key, "" if among_numbers else _shared_unit(texts))
        values, bad = np.full(len(texts), np.nan), np.zeros(len(texts), dtype=bool)
        for i, (text, count) in enumerate(zip(texts, np.bincount(which).tolist(), strict=True)):
            bare = unicodedata.normalize("NFKC", text.removesuffix(unit)).replace("−", "-").lower()
            if NUMBER.match(bare):
                values[i] = self._number(bare, which, i)
            elif bare in words or bare in ABSENT:
                values[i] = words.get(bare, math.nan)
            else:
                bad[i] = True
                counted = self.texts[key]
                if text in counted or len(counted) < MAX_TEXTS_COUNTED:
                    counted[text] += count
        return values[which], bad[which]

    def _number(self, text: str, which: Ints, code: int) -> float:
        value = value_of(text, self.mark or ".")
        if value is None:
            cause = f"{text!r} does not fit the file's decimal {MARK_NAMES[self.mark or '.']}"
        elif self.mark is None and "," in text:
            cause = f"the comma in {text!r} could mark decimals or thousands"
        else:
            return value
        advice = setting("decimal", '"," or "."')
        raise CellError(int((which == code).argmax()), f"{cause}; correct it, or {advice}")


def _shared_unit(texts: Sequence[str]) -> str:
    """The unit that a dashboard wrote into every number of a column.

    >>> _shared_unit(["71.4 °C", "71.5 °C", "Bad"]), _shared_unit(["2 pumps", "ok", "fine"])
    (' °C', '')
    """
    sample = [text for text in texts[:UNIT_SAMPLE] if text]
    units = Counter(found[1] for text in sample if (found := WITH_UNIT.fullmatch(text)))
    return next((unit for unit, count in units.items() if count > len(sample) / 2), "")
