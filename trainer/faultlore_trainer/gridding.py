"""A recording's rows on the time grid, in blocks of bounded size."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.grid import Gap, Grid
from faultlore_edge.core.health import BAD, Rows
from faultlore_edge.core.steps import NO_TIME
from faultlore_trainer.recordings.recording import Recording

BLOCK_VALUES = 2**17
"""Small enough to stay in the processor's cache."""


def step_numbers(times: Ints, step: int) -> tuple[Ints, dict[int, Gap]]:
    """The step of each row, and the gaps by the row that ends them."""
    if (np.diff(times) == step).all():
        return np.arange(len(times)), {}
    grid = Grid(step, int(times[0]))
    numbers, gaps, number = [], {}, 0
    for row, time in enumerate(times.tolist()):
        if time < grid.end:
            grid.last = time
        else:
            number, gap = grid.advance(time, number)
            if gap:
                gaps[row] = gap
        numbers.append(number)
    return np.array(numbers), gaps


def gridded_rows(recording: Recording, step: int | None) -> Iterator[Rows]:
    """Without a `step`, or without times, each row is a step of its own."""
    if not len(recording):
        return
    times = np.full(len(recording), NO_TIME) if recording.times is None else recording.times
    on_grid = step is not None and recording.times is not None
    numbers, gaps = step_numbers(times, step) if step and on_grid else (np.arange(len(times)), {})
    # Blocks end between steps, and the steps of gaps count towards their size.
    sizes = np.ones(len(times), np.int64)
    sizes[list(gaps)] += np.array([len(gap.numbers) for gap in gaps.values()], np.int64)
    block_of_row = sizes.cumsum() // max(1, BLOCK_VALUES // recording.values.shape[1])
    cuts = np.searchsorted(numbers, numbers[np.flatnonzero(np.diff(block_of_row)) + 1])
    for start, stop in pairwise(np.unique([0, *cuts, len(times)]).tolist()):
        part = slice(start, stop)
        rows = Rows(times[part], numbers[part], np.arange(start, stop), marked(recording, part))
        if (rows.numbers[1:] == rows.numbers[:-1]).any():
            rows = merged(rows)
        ends = (np.flatnonzero(sizes[part] > 1) + start).tolist()
        yield with_gaps(rows, [(gaps[end], end - 1) for end in ends])


def marked(recording: Recording, part: slice) -> Floats:
    values, bad = recording.values[part], recording.bad[part]
    if not bad.any():
        return values
    return np.where(np.repeat(bad, recording.lengths, axis=1), BAD, values)


def merged(rows: Rows) -> Rows:
    """Two rows a step: each sensor's first sample, then its last where it had several."""
    starts = np.flatnonzero(np.diff(rows.numbers, prepend=-1))
    count, width = rows.values.shape
    order, came = np.arange(count)[:, None], ~np.isnan(rows.values)
    first = np.minimum.reduceat(np.where(came, order, count), starts)
    last = np.maximum.reduceat(np.where(came, order, -1), starts)
    sources = np.stack([first, np.where(last > first, last, count)], axis=1).reshape(-1, width)
    padded = np.concatenate([rows.values, np.full((1, width), np.nan)])
    newest = np.maximum(np.where(first < count, first, 0).max(axis=1), starts)
    return Rows(
        rows.times[starts].repeat(2),
        rows.numbers[starts].repeat(2),
        rows.rows[newest].repeat(2),
        np.take_along_axis(padded, sources, axis=0),
        np.tile([True, False], len(starts)),
    )


def with_gaps(rows: Rows, gaps: list[tuple[Gap, int]]) -> Rows:
    """Each gap comes with the data row before it, which its steps repeat."""
    if not gaps:
        return rows
    numbers = np.array([number for gap, _ in gaps for number in gap.numbers])
    at = np.searchsorted(rows.numbers, numbers)
    return Rows(
        np.insert(rows.times, at, [time for gap, _ in gaps for time in gap.times]),
        np.insert(rows.numbers, at, numbers),
        np.insert(rows.rows, at, [row for gap, row in gaps for _ in gap.numbers]),
        np.insert(rows.values, at, np.nan, axis=0),
        None if rows.is_step is None else np.insert(rows.is_step, at, True),
    )
