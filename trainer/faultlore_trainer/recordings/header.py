"""Telling a table's header from the titles, export details and units around it."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from faultlore_edge.tables import Row
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.numbers import NUMBER
from faultlore_trainer.recordings.stamps import STAMP

MAX_ROWS_ABOVE = 500
ROWS_OF_A_BODY = 8
"""So many rows of data in succession are not export details."""

TIME_NAME = re.compile(
    r"_?((utc|local|event|sample|source|unix|epoch|elapsed|log)[ _]?)?"
    r"(time|(time|t)[ _]?stamp|date[ _/&]*time|date|time[ _]?string|epoch|elapsed|ts|seconds"
    r"|zeit|zeitstempel|datum|uhrzeit|temps|horodatage|fecha|hora|tijd)"
    r"([ _]?(utc|gmt|local|epoch|unix))?([ _](h|min|s|sec|seconds|ms|us|ns))?( ?[(\[].*[)\]])?"
)
"""Of a name's key. Not "cycle time" or "run time", which are measured like any sensor."""
UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]|°.?|deg ?[cf]?|[cfk]|\S{1,4}/\S{1,4}|rpm|psi[ag]?|barg?|utc|min|units?"
    r"|[mkμ]?(a|v|w|pa|hz|bar|m|g|s|l|nm|wh)"
)
ANNOTATIONS = ("#group", "#datatype", "#default")
"""InfluxDB's rows above each header."""


class Merit(NamedTuple):
    """How much a row looks like the header, weightiest sign first."""

    covers_numbers: bool
    known_names: int
    names_time: bool
    not_units: bool
    distinct_words: int


def find_header(path: Path, rows: Iterable[Row], known: Collection[str] = ()) -> Row:
    """`known` holds the keys of names that the table is expected to have."""
    head: list[Row] = []
    is_data: list[bool] = []
    unread = islice((row for row in rows if row.cells[0] not in ANNOTATIONS), MAX_ROWS_ABOVE)
    streak = 0
    for row in unread:
        head.append(row)
        is_data.append(_is_data(row.cells))
        streak = streak + 1 if is_data[-1] else 0
        if streak >= ROWS_OF_A_BODY and len(head) > streak:
            break
    if not any(is_data):
        raise FaultloreError(f"{path}: {'has no rows of numbers' if head else 'the file is empty'}")
    best: tuple[Merit, Row] | None = None
    for i, row in enumerate(head):
        if is_data[i]:
            if best and best[0].covers_numbers and (best[0].known_names or best[0].names_time):
                break
        elif body := [below for below, d in zip(head[i:], is_data[i:], strict=True) if d][:3]:
            merit = _merit(row.cells, body, known)
            best = (merit, row) if best is None or merit > best[0] else best
    if best is None:
        raise FaultloreError(f"{path}, line {head[0].line}: needs a header row above the data")
    first, *others = best[1].cells
    return Row(best[1].line, [first.removeprefix("# "), *others])


def _is_data(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if any(map(STAMP.match, filled)):
        return True
    numbers = list(islice((cell for cell in filled if NUMBER.match(cell)), 2))
    if len(numbers) < 2 and numbers != filled[:1]:
        return False
    return not any(TIME_NAME.fullmatch(name_key(cell)) for cell in filled[:2])  # numbered tags


def _merit(cells: Sequence[str], body: Sequence[Row], known: Collection[str]) -> Merit:
    keys = [name_key(cell.removeprefix("# ")) for cell in cells]
    names = set(keys) - {""}
    # The first column is often an index or the time, and goes unnamed.
    used = {i for row in body for i, cell in enumerate(row.cells) if i and NUMBER.match(cell)}
    covers = sum(i < len(keys) and bool(keys[i]) for i in used) >= 0.7 * len(used)
    units = sum(bool(UNIT.fullmatch(key)) for key in keys[1:] if key) > (len(keys) - 1) / 2
    timed = any(map(TIME_NAME.fullmatch, names))
    words = sum(not NUMBER.match(name) for name in names)
    return Merit(covers, len(names.intersection(known)), timed and not units, not units, words)
