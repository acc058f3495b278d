"""Which steps of a confirmed stretch are news, so that no step is learned twice."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.steps import iso_times
from faultlore_edge.core.windows import equal_runs
from faultlore_edge.learning.checks import check_fault_name, current_name
from faultlore_edge.learning.logbook import Logbook
from faultlore_schemas.commands import Confirm
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import Confirmation
from faultlore_schemas.names import HEALTHY, name_key
from faultlore_schemas.sheet import FaultSheet

Span = tuple[int, int]


def span_text(first: int, last: int) -> str:
    return "{} to {}".format(*iso_times(np.array([first, last])))


def known_spelling(sheet: FaultSheet, name: str) -> tuple[str, list[str]]:
    """The name under which a stretch is learned, and what its sender should know."""
    if name_key(name) == HEALTHY:
        return HEALTHY, []
    check_fault_name(name)
    if row := sheet.find(name):
        return row.name, [f"{row.name!r} is retired, so it is not ranked"] if row.retired else []
    similar = get_close_matches(name, [HEALTHY, *(row.name for row in sheet.faults)], 1, 0.8)
    hint = f"; if you meant {similar[0]!r}, run `faultlore undo`" if similar else ""
    return name.strip(), [f"{name.strip()!r} is a new fault, with no description yet{hint}"]


def doubts_about_health(knowledge: Knowledge, features: Floats) -> Iterator[str]:
    """A false alarm that is really a fault would silence that fault."""
    matcher = knowledge.matcher
    matches = matcher.match(features)
    for fault in np.flatnonzero(matcher.seen).tolist():
        named = (matches.probabilities[:, fault] > 0.5) & ~matches.unknown
        if named.mean() > 0.5:
            yield (
                f"the stretch looks like {matcher.faults[fault]!r}, and the same signs may raise "
                "no alarm from now on; if it was that fault, run `faultlore undo`"
            )


def earlier_spans(logbook: Logbook, request: Confirm, fault: str) -> dict[Span, int]:
    """What was confirmed of this stretch before, and by which lesson. They must agree."""
    spans = {}
    for lesson in logbook.confirmed_within(request.start, request.end):
        assert isinstance(lesson.change, Confirmation)
        then = current_name(lesson.change.fault, logbook.edits(after=lesson.number))
        for first, last in lesson.change.spans:
            if last < request.start or first > request.end:
                continue
            if name_key(then) != name_key(fault):
                raise FaultloreError(
                    f"lesson {lesson.number} says that {span_text(first, last)} was {then!r}; "
                    f"to correct that, run `faultlore undo {lesson.number}` first"
                )
            spans[first, last] = lesson.number
    return spans


def new_spans(times: Ints, start: int, earlier: Sequence[Span]) -> tuple[Span, ...]:
    new = times >= start
    for first, last in earlier:
        new &= (times < first) | (times > last)
    runs = [times[run] for run in equal_runs(new) if new[run].any()]
    return tuple((int(run[0]), int(run[-1])) for run in runs)


def covers(earlier: Sequence[Span], request: Confirm, step_seconds: float | None) -> bool:
    """Whether the spans leave no room for another step in the requested stretch."""
    step = round((step_seconds or 0) * 1e9)
    reached = request.start - 1
    for first, last in sorted(earlier):
        if first - step > reached + (not step):
            return False
        reached = last
    return bool(earlier) and reached + max(step, 1) > request.end
