"""From an expert's sheet, and the names to change or retire, to one edit and its caveats."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from faultlore_edge.learning.checks import check_edit
from faultlore_edge.learning.teaching import by_key, difference, edited, rows_by_key, taught
from faultlore_edge.sheets import FAULT, NOTES, RETIRED, SIGNS
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.names import name_key, some_of
from faultlore_schemas.sheet import FaultSheet


class Named(NamedTuple):
    """A fault, an attribute, or one value of an attribute."""

    fault: str = ""
    attribute: str = ""
    value: str = ""


def look_up(sheet: FaultSheet, name: str) -> Named:
    spellings = [
        *(
            (prefix + f.name, Named(fault=f.name))
            for f in sheet.faults
            for prefix in ("", "fault:")
        ),
        *((prefix + a, Named(attribute=a)) for a in sheet.attributes for prefix in ("", "column:")),
        *(
            (f"{attribute}={value}", Named(attribute=attribute, value=value))
            for attribute in sheet.attributes
            for value in sheet.values(attribute)
        ),
    ]
    found = [named for spelling, named in spellings if name_key(spelling) == name_key(name)]
    if not found:
        similar = get_close_matches(name, [spelling for spelling, _ in spellings], 1)
        hint = f"; did you mean {similar[0]!r}?" if similar else ""
        raise FaultloreError(
            f"the gateway knows no fault, attribute or attribute=value {name!r}{hint}"
        )
    if len(found) > 1:
        raise FaultloreError(f"{name!r} names two things; write fault:{name} or column:{name}")
    return found[0]


def planned_edit(
    known: FaultSheet,
    sheet: FaultSheet,
    renames: Sequence[Sequence[str]] = (),
    retired: Sequence[str] = (),
    restored: Sequence[str] = (),
) -> SheetEdit:
    """`renames` are (old, new) pairs. The sheet may use either name."""
    changes: dict[Named, str | None] = {look_up(known, old): new.strip() for old, new in renames}
    changes |= {look_up(known, name): None for name in retired}
    columns = {n.attribute: new for n, new in changes.items() if n.attribute and not n.value}
    for new in columns.values():
        if name_key(new or "") in {FAULT, SIGNS, RETIRED, *NOTES}:
            raise FaultloreError(f"{new!r} cannot name an attribute, as sheets reserve that column")
    names = SheetEdit(
        renamed_faults={n.fault: new for n, new in changes.items() if n.fault and new is not None},
        renamed_attributes={old: new for old, new in columns.items() if new is not None},
        retired_attributes=tuple(old for old, new in columns.items() if new is None),
    )
    check_edit(known, names)
    base = edited(known, names)
    wanted = taught(base, edited(sheet, names))
    for named, new in changes.items():
        attribute = columns.get(named.attribute) or named.attribute
        rows = [
            RowEdit(name=row.name, cells={attribute: new})
            for row in wanted.faults
            if row.cells.get(attribute) == named.value
        ]
        if named.fault and new is None:
            rows = [RowEdit(name=named.fault, retired=True)]
        wanted = edited(wanted, SheetEdit(rows=tuple(rows)))
    for name in restored:
        if not base.find(name):
            raise FaultloreError(f"the gateway knows no fault {name!r} to restore")
        wanted = edited(wanted, SheetEdit(rows=(RowEdit(name=name, retired=False),)))
    rest = difference(base, wanted)
    edit = names.model_copy(update={"added_attributes": rest.added_attributes, "rows": rest.rows})
    check_edit(known, edit)
    return edit


def omissions(known: FaultSheet, sheet: FaultSheet, edit: SheetEdit) -> Iterator[str]:
    """What the gateway keeps although the sheet lacks it, and what looks like a rename."""
    after, sheet = edited(known, edit), edited(sheet, edit.model_copy(update={"rows": ()}))
    rows, columns = rows_by_key(sheet), by_key(sheet.attributes)
    faults = [f for f in after.faults if name_key(f.name) not in rows and not f.retired]
    attributes = [name for name in after.attributes if name_key(name) not in columns]
    if lacking := [*(fault.name for fault in faults), *attributes]:
        yield f"the sheet lacks {some_of(lacking)}; the gateway keeps that (see --retire)"
    old_rows = rows_by_key(known)
    still_retired = (_retired(known) & _retired(after)) - _retired(sheet)
    if dormant := [row.name for key, row in rows.items() if key in still_retired]:
        yield f"the gateway has retired {some_of(dormant)}, and does not rank that (see --restore)"
    added = [row for row in after.faults if name_key(row.name) not in old_rows]
    for old in faults:
        for new in added:
            if old.cells and old.cells == new.cells:
                yield (
                    f"{new.name!r} has the row of {old.name!r}; if it is the same fault, "
                    f"--rename {old.name!r} {new.name!r} keeps what was learned about it"
                )


def _retired(sheet: FaultSheet) -> set[str]:
    return {name_key(row.name) for row in sheet.faults if row.retired}
