"""Changes to the fault sheet, in words."""

from collections.abc import Iterator, Sequence

from faultlore_edge.learning.teaching import edited, rows_by_key
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.names import name_key, some_of
from faultlore_schemas.sheet import NO, YES, Description, FaultSheet, Sign


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def edit_lines(sheet: FaultSheet, edit: SheetEdit) -> Iterator[str]:
    """Every change, one fault or attribute a line."""
    yield from (f"~ fault {old} is now {new}" for old, new in edit.renamed_faults.items())
    yield from (f"~ attribute {old} is now {new}" for old, new in edit.renamed_attributes.items())
    yield from (f"- attribute {name}" for name in edit.retired_attributes)
    yield from (f"+ attribute {name}" for name in edit.added_attributes)
    for row, before in _with_old_rows(sheet, edit):
        changes = "; ".join(_changes(row, before or Description(name=row.name)))
        yield f"{'~' if before else '+'} fault {row.name}: {changes or 'no description'}"


def edit_summary(sheet: FaultSheet, edit: SheetEdit) -> str:
    rows = _with_old_rows(sheet, edit)
    old = [row for row, before in rows if before]
    renames = edit.renamed_faults | edit.renamed_attributes
    groups = {
        "renamed": [f"{old} to {new}" for old, new in renames.items()],
        "added attributes": edit.added_attributes,
        "added faults": [row.name for row, before in rows if not before],
        "changed": [row.name for row in old if row.cells or row.signs is not None],
        "retired": [*edit.retired_attributes, *(row.name for row in old if row.retired)],
        "restored": [row.name for row in old if row.retired is False],
    }
    return "; ".join(f"{verb} {some_of(names)}" for verb, names in groups.items() if names)


def _with_old_rows(sheet: FaultSheet, edit: SheetEdit) -> list[tuple[RowEdit, Description | None]]:
    rows = rows_by_key(edited(sheet, edit.model_copy(update={"rows": ()})))
    return [(row, rows.get(name_key(row.name))) for row in edit.rows]


def _changes(row: RowEdit, before: Description) -> Iterator[str]:
    for attribute, value in row.cells.items():
        was = f" (was {_shown(before.cells[attribute])})" if attribute in before.cells else ""
        yield f"{attribute} = {_shown(value)}{was}"
    if row.signs is not None:
        was = f" (was {_signs(before.signs)})" if before.signs else ""
        yield f"signs = {_signs(row.signs)}{was}"
    if row.retired is not None:
        yield "retired" if row.retired else "no longer retired"


def _shown(value: str | None) -> str:
    return "blank" if value is None else {YES: "yes", NO: "no"}.get(value, value)


def _signs(signs: Sequence[Sign]) -> str:
    return ", ".join(f"{sign.sensor} {sign.behaviour}" for sign in signs) or "none"
