"""What a lesson must satisfy before it is taken, or taken back."""

from collections.abc import Iterable, Iterator, Sequence

from faultlore_edge.learning.teaching import by_key, edited, rows_by_key
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation, Lesson, SheetEdit
from faultlore_schemas.names import HEALTHY, UNKNOWN, name_key
from faultlore_schemas.sheet import FaultSheet

MAX_FAULTS, MAX_COLUMNS = 2000, 1000

Place = tuple[str, str]
"""A fault and one of its cells; with one half empty, a fault's or an attribute's name."""


def check_fault_name(name: str) -> None:
    if name_key(name) in ("", HEALTHY, UNKNOWN):
        raise FaultloreError(f"{name!r} cannot name a fault")


def check_edit(sheet: FaultSheet, edit: SheetEdit) -> None:
    for name in (*edit.renamed_faults.values(), *(row.name for row in edit.rows)):
        check_fault_name(name)
    if not all(map(name_key, (*edit.renamed_attributes.values(), *edit.added_attributes))):
        raise FaultloreError("an attribute needs a name")
    _check_renames("fault", set(rows_by_key(sheet)), edit.renamed_faults)
    _check_renames("attribute", set(by_key(sheet.attributes)), edit.renamed_attributes)
    after = edited(sheet, edit)
    columns = sum(
        1 if after.is_flag(name) else len(after.values(name)) for name in after.attributes
    )
    if len(after.faults) > MAX_FAULTS or columns > MAX_COLUMNS:
        raise FaultloreError(
            f"that makes {len(after.faults)} faults and {columns} flags and choice values; "
            f"a gateway takes {MAX_FAULTS} and {MAX_COLUMNS} at most"
        )


def _check_renames(kind: str, known: set[str], renames: dict[str, str]) -> None:
    for old, new in renames.items():
        if name_key(old) not in known:
            raise FaultloreError(f"there is no {kind} {old!r} to rename")
        if name_key(new) != name_key(old) and name_key(new) in known:
            raise FaultloreError(f"cannot rename {old!r}: the {kind} {new!r} exists already")
        known.add(name_key(new))


def edits_in(lessons: Iterable[Lesson]) -> Iterator[tuple[Lesson, SheetEdit]]:
    return ((lesson, lesson.change) for lesson in lessons if isinstance(lesson.change, SheetEdit))


def current_name(fault: str, later: Iterable[Lesson]) -> str:
    """What a fault is called after some further lessons."""
    for _, edit in edits_in(later):
        for old, new in edit.renamed_faults.items():
            if name_key(old) == name_key(fault):
                fault = new
    return fault


def _cells(edit: SheetEdit) -> Iterator[Place]:
    for row in edit.rows:
        yield from ((row.name, attribute) for attribute in row.cells)
        if row.signs is not None:
            yield row.name, "signs"
        if row.retired is not None:
            yield row.name, "retired"


def _keyed(place: Place) -> Place:
    return name_key(place[0]), name_key(place[1])


def overwritten(
    sheet: FaultSheet, edit: SheetEdit, key: str, earlier: Sequence[Lesson]
) -> list[tuple[str, Lesson]]:
    """Where `edit` would change what another key taught last: the mark of an old copy."""
    last: dict[Place, Lesson] = {}
    for lesson, change in edits_in(earlier):
        attributes = (*change.renamed_attributes, *change.retired_attributes)
        removed = [*((name, "") for name in change.renamed_faults), *(("", a) for a in attributes)]
        last |= {_keyed(place): lesson for place in (*_cells(change), *removed)}
    rows = rows_by_key(edited(sheet, edit.model_copy(update={"rows": ()})))
    brought_back = [
        *((row.name, "") for row in edit.rows if name_key(row.name) not in rows),
        *(("", attribute) for attribute in edit.added_attributes),
    ]
    found = ((place, last.get(_keyed(place))) for place in (*brought_back, *_cells(edit)))
    return [
        (" / ".join(filter(None, place)), lesson)
        for place, lesson in found
        if lesson and lesson.key != key
    ]


def _names(change: SheetEdit | Confirmation) -> Iterator[Place]:
    if isinstance(change, Confirmation):
        yield change.fault, ""
        return
    yield from ((name, "") for name in (*change.renamed_faults, *(r.name for r in change.rows)))
    yield from (("", name) for name in (*change.renamed_attributes, *change.retired_attributes))
    yield from (("", name) for name in change.added_attributes)
    yield from (("", attribute) for row in change.rows for attribute in row.cells)


def check_undo(lesson: Lesson, later: Iterable[Lesson]) -> None:
    """Without a rename, later lessons that use either name would speak of something else."""
    if not isinstance(edit := lesson.change, SheetEdit):
        return
    renamed = {_keyed((name, "")) for pair in edit.renamed_faults.items() for name in pair}
    renamed |= {_keyed(("", name)) for pair in edit.renamed_attributes.items() for name in pair}
    for other in later:
        if renamed & set(map(_keyed, _names(other.change))):
            raise FaultloreError(
                f"lesson {other.number} uses a name that lesson {lesson.number} changed; "
                "undo that one first, or teach the old name back with --rename"
            )
