"""The expert's fault sheet as a file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from faultlore_edge.tables import Row, listed, problem, read_small_table, write_rows
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import HEALTHY, UNKNOWN, name_key
from faultlore_schemas.sheet import FLAGS, NO, YES, Behaviour, Description, FaultSheet, Sign

FAULT, SIGNS, RETIRED = "fault", "signs", "retired"
NOTES = {"note", "notes", "comment", "comments", "description", "remark", "remarks"}
"""Columns for people, which are not attributes."""

DONT_KNOW = {"", "?", "n/a", "#n/a", "nan"}
FORMULA_ERROR = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)")
WORDS: dict[Behaviour, tuple[str, ...]] = {
    "rises": ("rises", "rise", "rising", "increases", "up", "high", "higher"),
    "falls": ("falls", "fall", "falling", "drops", "decreases", "down", "low", "lower"),
    "noisy": ("noisy", "erratic", "fluctuates", "oscillates"),
    "sticks": ("sticks", "stuck", "freezes", "frozen", "flat"),
}
BEHAVIOURS = {word: behaviour for behaviour, words in WORDS.items() for word in words}


def read_sheet(path: Path, options: FileOptions | None = None) -> FaultSheet:
    header, rows = read_small_table(path, options or FileOptions(), [FAULT])
    keys = [name_key(name) for name in header.cells]
    attributes = {}
    for i, name in enumerate(header.cells):
        if not name and i and (stray := next((row for row in rows if row.cells[i]), None)):
            raise problem(path, stray.line, f"{stray.cells[i]!r} is in a column without a name")
        if name and keys[i] not in {FAULT, SIGNS, RETIRED, *NOTES}:
            attributes[_tidy(name)] = _column([row.cells[i] for row in rows])
    faults: dict[str, tuple[Row, Description]] = {}
    for i, row in enumerate(rows):
        cells = {name: column[i] for name, column in attributes.items() if column[i]}
        try:
            fault = _description(dict(zip(keys, row.cells, strict=True)), cells)
        except ValueError as error:
            raise problem(path, row.line, str(error)) from error
        first, same = faults.setdefault(name_key(fault.name), (row, fault))
        if same != fault:
            raise problem(path, row.line, f"{fault.name!r} already has a row, on line {first.line}")
    return FaultSheet(attributes=tuple(attributes), faults=tuple(f for _, f in faults.values()))


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _plain_number(cell: str) -> str:
    """One spelling for a number, unless a mark in it could stand for thousands.

    >>> [_plain_number(cell) for cell in ("1.0", "1,00", "1.000000e+00", "1,5", "1.000", "1 500")]
    ['1', '1', '1', '1.5', '1.000', '1500']
    """
    if not re.fullmatch(r"-?(\d{1,13}[.,]\d\d?|\d([.,]\d+)?[eE][+-]?\d\d?|\d{1,3} \d{3})", cell):
        return cell
    return f"{float(cell.replace(',', '.').replace(' ', '')):.15g}"


def _column(cells: Sequence[str]) -> list[str]:
    """An attribute's values, each in one spelling; "" where the expert does not know."""
    cells = [_plain_number(re.sub(r"(?<=\w)\.$", "", _tidy(cell))) for cell in cells]
    counts = Counter(cells)
    # The commonest spelling comes last and wins, whatever the order of the rows.
    spelling = {
        name_key(cell): cell for cell in sorted(counts, key=lambda c: (counts[c], c.isascii(), c))
    }
    if spelling.keys() - DONT_KNOW <= FLAGS.keys():
        spelling = FLAGS
    return ["" if key in DONT_KNOW else spelling[key] for key in map(name_key, cells)]


def _description(row: dict[str, str], cells: dict[str, str]) -> Description:
    name = _tidy(row[FAULT])
    if not name:
        raise ValueError("the row has no name in the fault column")
    if broken := next(filter(FORMULA_ERROR.fullmatch, (name, *cells.values())), None):
        raise ValueError(f"a formula has failed with {broken}")
    if name_key(name) in (HEALTHY, UNKNOWN):
        raise ValueError(f"{name!r} is a reserved name, not a fault; rename or remove the row")
    # Left unset without their column, so that teaching such a sheet does not clear them.
    fields: dict[str, object] = {"name": name, "cells": cells}
    if SIGNS in row:
        fields[SIGNS] = parse_signs(row[SIGNS])
    if RETIRED in row:
        if (flag := FLAGS.get(name_key(row[RETIRED] or NO))) is None:
            raise ValueError(f"retired must be yes, no or blank, not {row[RETIRED]!r}")
        fields[RETIRED] = flag == YES
    return Description.model_validate(fields)


def parse_signs(text: str) -> tuple[Sign, ...]:
    """
    >>> [(s.sensor, s.behaviour) for s in parse_signs("Flow falls, motor temp is high")]
    [('Flow', 'falls'), ('motor temp', 'rises')]
    """
    # A sensor's name may hold a comma, so only one that follows a behaviour ends a sign.
    text = re.sub(rf"(\s(?:{'|'.join(BEHAVIOURS)}))\s*(?:,|\sand\s)", r"\1;", text, flags=re.I)
    signs: dict[tuple[str, Behaviour], Sign] = {}
    for part in filter(None, map(_tidy, re.split(r"[;\n]", text))):
        if name_key(part) in DONT_KNOW:
            continue
        sensor, _, word = part.rstrip(".").rpartition(" ")
        behaviour = BEHAVIOURS.get(word.casefold())
        if not sensor or not behaviour:
            raise ValueError(f"the sign {part!r} must be a sensor and one of {', '.join(WORDS)}")
        sensor = sensor.removesuffix(" is").removesuffix(":")
        signs[name_key(sensor), behaviour] = Sign(sensor=sensor, behaviour=behaviour)
    for (key, behaviour), sign in signs.items():
        if behaviour == "rises" and (key, "falls") in signs:
            raise ValueError(f"the signs say that {sign.sensor!r} both rises and falls")
    return tuple(signs.values())


def write_sheet(sheet: FaultSheet, path: Path) -> None:
    """As CSV that `read_sheet` reads back unchanged."""
    columns = {FAULT: [fault.name for fault in sheet.faults]}
    for attribute in sheet.attributes:
        columns[attribute] = [fault.cells.get(attribute, "") for fault in sheet.faults]
    columns[SIGNS] = [
        "; ".join(f"{sign.sensor} {sign.behaviour}" for sign in fault.signs)
        for fault in sheet.faults
    ]
    if any(fault.retired for fault in sheet.faults):
        columns[RETIRED] = ["yes" if fault.retired else "" for fault in sheet.faults]
    write_rows(path, [list(columns), *zip(*columns.values(), strict=True)])


def sheet_warnings(sheet: FaultSheet, seen: Collection[str], sensors: Collection[str]) -> list[str]:
    """What in the sheet will not work as its author hopes. `seen` faults have labelled data."""
    keys = {name_key(name) for name in seen}
    active = [fault for fault in sheet.faults if not fault.retired]
    learned = [fault for fault in sheet.faults if name_key(fault.name) in keys]
    return [
        *_row_warnings(active, keys),
        *_attribute_warnings(sheet, learned),
        *_sign_warnings(active, sensors),
    ]


def _row_warnings(faults: Sequence[Description], seen: Collection[str]) -> Iterator[str]:
    alike = defaultdict(list)
    for fault in faults:
        if fault.cells or fault.signs:
            signs = frozenset((name_key(sign.sensor), sign.behaviour) for sign in fault.signs)
            alike[frozenset(fault.cells.items()), signs].append(fault.name)
        if name_key(fault.name) in seen or fault.signs:
            continue
        if not fault.cells:
            yield f"{fault.name!r} has no labelled data and a blank row, so nothing describes it"
        elif not seen:
            yield f"{fault.name!r} needs signs: attributes are learned from labelled faults"
    for names in alike.values():
        if len(names) > 1:
            yield f"{listed(names)} have identical rows; only labelled data can tell them apart"


def _attribute_warnings(sheet: FaultSheet, learned: Sequence[Description]) -> Iterator[str]:
    unvaried = []
    for attribute in sheet.attributes:
        values = sheet.values(attribute)
        known = {fault.cells[attribute] for fault in learned if attribute in fault.cells}
        odd = [value for value in values if name_key(value) not in FLAGS]
        if len(odd) == 1 and len(values) > 2 and not odd[0].isdigit():
            yield f"{attribute!r} is read as a choice, not a flag, because of {odd[0]!r}"
        if len(values) == 1 and any(attribute not in fault.cells for fault in sheet.faults):
            yield f'{attribute!r} has one value; a blank cell means "don\'t know", not "no"'
        elif learned and values and len(known) < 2:
            unvaried.append(attribute)
        elif learned and (untaught := [value for value in values if value not in known]):
            yield f"no fault with labelled data has {attribute!r} = {listed(untaught)}"
    if unvaried:
        names = listed(unvaried, most=20)
        yield f"no fault with labelled data varies {names}, so the data cannot teach that"


def _sign_warnings(faults: Sequence[Description], sensors: Collection[str]) -> Iterator[str]:
    known = {name_key(name) for name in sensors}
    for fault in faults:
        for sign in fault.signs:
            if known and name_key(sign.sensor) not in known:
                yield f"a sign of {fault.name!r} names {sign.sensor!r}, which is not a sensor"
