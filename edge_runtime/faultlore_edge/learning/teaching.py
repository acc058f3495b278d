"""Finding the difference between an expert's sheet and what is known, and applying it."""

import hashlib
from collections.abc import Iterable

from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.names import name_key
from faultlore_schemas.sheet import FLAGS, Description, FaultSheet


def taught(known: FaultSheet, sheet: FaultSheet) -> FaultSheet:
    """What is known once `sheet` has been taught."""
    return edited(known, difference(known, sheet))


def sheet_digest(sheet: FaultSheet) -> str:
    return hashlib.sha256(sheet.model_dump_json().encode()).hexdigest()


def by_key(names: Iterable[str]) -> dict[str, str]:
    return {name_key(name): name for name in names}


def rows_by_key(sheet: FaultSheet) -> dict[str, Description]:
    return {name_key(row.name): row for row in sheet.faults}


def difference(known: FaultSheet, sheet: FaultSheet) -> SheetEdit:
    """The edit that makes `known` agree with `sheet`. Rows and columns that it lacks stay.

    Names and values keep their known spelling.
    """
    attributes, rows = by_key(known.attributes), rows_by_key(known)
    columns = {column: attributes.get(name_key(column), column) for column in sheet.attributes}
    values = {attribute: _spellings(known.values(attribute)) for attribute in columns.values()}
    edits = []
    for row in sheet.faults:
        before = rows.get(name_key(row.name))
        old = before or Description(name=row.name)
        cells: dict[str, str | None] = {}
        for column, attribute in columns.items():
            value = row.cells.get(column)
            if value is not None:
                value = values[attribute].get(name_key(value), value)
            if value != old.cells.get(attribute):
                cells[attribute] = value
        stated = row.model_fields_set  # a sheet without the column says nothing of it
        signs = row.signs if "signs" in stated and set(row.signs) != set(old.signs) else None
        retired = row.retired if "retired" in stated and row.retired != old.retired else None
        if before is None or cells or signs is not None or retired is not None:
            edits.append(RowEdit(name=old.name, cells=cells, signs=signs, retired=retired))
    added = tuple(column for column in sheet.attributes if name_key(column) not in attributes)
    return SheetEdit(added_attributes=added, rows=tuple(edits))


def _spellings(values: Iterable[str]) -> dict[str, str]:
    """A sheet of a few rows can read as a flag what is known as a choice, and the reverse.

    >>> _spellings(["no", "slight"])["0"], _spellings(["0", "1"])["yes"]
    ('no', '1')
    """
    known = by_key(values)
    flags = {FLAGS[key]: value for key, value in known.items() if key in FLAGS}
    return {word: flags[flag] for word, flag in FLAGS.items() if flag in flags} | known


def edited(sheet: FaultSheet, edit: SheetEdit) -> FaultSheet:
    """`sheet` after `edit`, which may have been made for another export's sheet."""
    for old, new in edit.renamed_faults.items():
        sheet = _with_fault_renamed(sheet, old, new)
    for old, new in edit.renamed_attributes.items():
        sheet = _with_attribute_renamed(sheet, old, new)
    for old in edit.retired_attributes:
        sheet = _with_attribute_renamed(sheet, old, None)
    attributes, rows = by_key(sheet.attributes), rows_by_key(sheet)
    used = dict.fromkeys(name for row in edit.rows for name, value in row.cells.items() if value)
    for name in (*edit.added_attributes, *used):
        attributes.setdefault(name_key(name), name)
    for change in edit.rows:
        key = name_key(change.name)
        rows[key] = _edited_row(rows.get(key, Description(name=change.name)), change, attributes)
    return FaultSheet(attributes=tuple(attributes.values()), faults=tuple(rows.values()))


def _edited_row(row: Description, change: RowEdit, attributes: dict[str, str]) -> Description:
    cells = row.cells | {attributes.get(name_key(k), k): v for k, v in change.cells.items()}
    return Description(
        name=row.name,
        cells={attribute: value for attribute, value in cells.items() if value},
        signs=row.signs if change.signs is None else change.signs,
        retired=row.retired if change.retired is None else change.retired,
    )


def _with_fault_renamed(sheet: FaultSheet, old: str, new: str) -> FaultSheet:
    """If both names have a row, as after retraining on old labels, the new name's cells win."""
    source, target = sheet.find(old), sheet.find(new)
    if source is None:
        return sheet
    renamed = source.model_copy(update={"name": new})
    if target is not None:
        renamed = target.model_copy(update={"name": new, "cells": source.cells | target.cells})
    others = (row for row in sheet.faults if row is source or row is not target)
    faults = tuple(renamed if row is source else row for row in others)
    return FaultSheet(attributes=sheet.attributes, faults=faults)


def _with_attribute_renamed(sheet: FaultSheet, old: str, new: str | None) -> FaultSheet:
    """Without a new name the column is removed."""
    attributes = by_key(sheet.attributes)
    source = attributes.get(name_key(old))
    if source is None:
        return sheet
    if new is not None and name_key(new) != name_key(old):
        new = attributes.get(name_key(new), new)
    faults = []
    for row in sheet.faults:
        cells = dict(row.cells)
        value = cells.pop(source, None)
        if new is not None and value is not None:
            cells.setdefault(new, value)
        faults.append(row.model_copy(update={"cells": cells}))
    columns = dict.fromkeys(new if name == source else name for name in sheet.attributes)
    return FaultSheet(attributes=tuple(filter(None, columns)), faults=tuple(faults))
