"""Tables with a row for each value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from faultlore_edge.core.arrays import Bools, Ints
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import distinct
from faultlore_trainer.recordings.assembly import Assembly, report_bad
from faultlore_trainer.recordings.cells import CellReader, Cells
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.recordings.selection import Selection
from faultlore_trainer.recordings.table import Batch
from faultlore_trainer.recordings.wide import sensor_columns

Series = tuple[str, ...]
"""The cells of a row's tag columns."""


def read_long(cells: CellReader, selection: Selection, batches: Iterable[Batch]) -> Recording:
    numbers: dict[Series, int] = {}
    split = _by_own_times(cells, selection, batches, numbers) if cells.roles.own_times else None
    pieces = list(split or _by_tag(cells, batches, numbers))
    cells.require_rows()
    path, series = cells.table.path, np.concatenate([piece[0] for piece in pieces])
    values = np.concatenate([read.values for _, read in pieces])
    text = np.concatenate([_or_false(read) for _, read in pieces])
    bad_codes = cells.bad_codes()
    coded = [
        np.zeros(len(r.values), bool) if r.codes is None else bad_codes[r.codes] for _, r in pieces
    ]
    bad = text | np.concatenate(coded)
    values[bad] = np.nan
    del pieces

    found = _series_names(list(numbers))
    sensors = found if split else selection.sensors(found)
    spelling = {name_key(name): name for name in sorted(filter(None, sensors), reverse=True)}
    selection.require_some(path, spelling, found)
    keys = {key: i for i, key in enumerate(spelling)}
    sensor = np.array([keys[name_key(name)] if name else len(keys) for name in sensors])[series]
    counts = np.bincount(sensor[~np.isnan(values)], minlength=len(keys) + 1)[:-1].tolist()
    names = list(spelling.values())
    kept = selection.with_values(path, names, counts)
    positions = np.full(len(keys) + 1, -1)
    positions[kept] = np.arange(len(kept))
    columns = positions[sensor]

    times, certain = cells.times(series)
    used = certain & (columns >= 0)
    times, rows = np.unique(times[used], return_inverse=True)
    columns, values, text, bad = columns[used], values[used], text[used], bad[used]
    assembly = Assembly(path, times, len(times), [1] * len(kept))
    assembly.values.fill(np.nan)
    good = ~np.isnan(values)
    assembly.overlay(rows[good], columns[good], values[good])
    assembly.bad[rows[bad], columns[bad]] = True
    recording = assembly.finished([names[i] for i in kept], names, sum(counts), renumbered_from=1)
    causes = Counter({repr(t): n for t, n in cells.texts(cells.roles.values).items()})
    report_bad(recording, causes + Counter({"a bad quality code": int((bad & ~text).sum())}))
    return recording


def _or_false(read: Cells) -> Bools:
    return np.zeros(len(read.values), dtype=bool) if read.bad is None else read.bad


def _by_tag(
    cells: CellReader, batches: Iterable[Batch], numbers: dict[Series, int]
) -> Iterator[tuple[Ints, Cells]]:
    roles = cells.roles
    for whole in batches:
        # WinCC logs its own starts and stops as tags such as $RT_OFF$.
        tags, which = distinct(whole.columns[roles.tags[0]])
        real = np.array([not tag.startswith("$RT_") for tag in tags], dtype=bool)[which]
        batch = cells.data_rows(whole.keeping(real), roles.time, roles.values)
        if not len(batch):
            continue
        series: list[Series] = [()]
        which = np.zeros(len(batch), dtype=np.int64)
        for texts, part in (distinct(batch.columns[i]) for i in roles.tags):
            pairs, which = np.unique(which * len(texts) + part, return_inverse=True)
            series = [(*series[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs]
        own = np.array([numbers.setdefault(one, len(numbers)) for one in series], dtype=np.int64)
        yield own[which], _first_filled([cells.read(batch, i) for i in roles.values])


def _first_filled(columns: Sequence[Cells]) -> Cells:
    """Ignition keeps each value in the column of its type."""
    values, bad = columns[0].values, _or_false(columns[0])
    for other in columns[1:]:
        values, bad = np.where(np.isnan(values), other.values, values), bad | _or_false(other)
    return Cells(values, bad & np.isnan(values), columns[0].codes)


def _by_own_times(
    cells: CellReader, selection: Selection, batches: Iterable[Batch], numbers: dict[Series, int]
) -> Iterator[tuple[Ints, Cells]]:
    columns, names = sensor_columns(cells, selection)
    for whole in batches:
        for column, name in zip(columns, names, strict=True):
            batch = cells.data_rows(whole, [cells.roles.own_times[column]], [column])
            number = numbers.setdefault((name,), len(numbers))
            yield np.full(len(batch), number), cells.read(batch, column)


def _series_names(series: Sequence[Series]) -> list[str]:
    """An InfluxDB field, led by whichever of its measurement and tags tell it from its namesakes.

    >>> _series_names([("flow", "pump", "a"), ("flow", "pump", "b"), ("value", "temp", "a")])
    ['a.flow', 'b.flow', 'temp']
    """
    namesakes = defaultdict(list)
    stems = [one[1] if len(one) > 1 and one[0] == "value" else one[0] for one in series]
    for stem, one in zip(stems, series, strict=True):
        namesakes[stem].append(one)
    telling = {
        stem: [i for i, parts in enumerate(zip(*group, strict=True)) if len(set(parts)) > 1]
        for stem, group in namesakes.items()
    }
    return [
        ".".join(filter(None, [*(one[i] for i in telling[stem]), stem]))
        for stem, one in zip(stems, series, strict=True)
    ]
