"""From labelled recordings to a training set, through the gateway's own grid and windows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Steps
from faultlore_edge.core.windows import Phase, Segmenter, equal_runs, trusted
from faultlore_schemas.intake import IntakeSettings
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.plant_data import Source, Stretch
from faultlore_trainer.training_set import Episode, TrainingSet

LEAD_IN = 256
"""Frames kept from before an episode; no window is longer."""
MAX_VALUES = 20_000_000
"""Past this many healthy values, or as many faulty ones, evenly spread blocks stand for all."""
BLOCK_ROWS = 2048


def training_set(
    layout: Layout, intake: IntakeSettings, sources: Sequence[Source], sheet: FaultSheet
) -> TrainingSet:
    """`sources` are already arranged for `layout`."""
    pieces = [
        piece
        for source in thinned(sources, layout.frame_width)
        for piece in recorded_runs(layout, intake, source)
    ]
    healthy = [piece.frames[piece.onset :] for piece in pieces if piece.fault == HEALTHY]
    episodes = [piece for piece in pieces if piece.fault != HEALTHY]
    return TrainingSet(layout, healthy, episodes, sheet, intake.step_seconds)


def thinned(sources: Sequence[Source], width: int) -> list[Source]:
    rows = {True: 0, False: 0}
    for source in sources:
        for stretch in source.stretches:
            rows[stretch.fault == HEALTHY] += stretch.stop - stretch.start
    strides = {healthy: math.ceil(count * width / MAX_VALUES) for healthy, count in rows.items()}
    if (widest := max(strides.values())) > 1:
        log.info("the record is long: learning from one block in %d, evenly spread", widest)

    def blocks(stretch: Stretch) -> list[Stretch]:
        if (stride := strides[stretch.fault == HEALTHY]) <= 1:
            return [stretch]
        starts = range(stretch.start, stretch.stop, stride * BLOCK_ROWS)
        return [Stretch(stretch.fault, at, min(at + BLOCK_ROWS, stretch.stop)) for at in starts]

    return [replace(s, stretches=[b for x in s.stretches for b in blocks(x)]) for s in sources]


def recorded_runs(layout: Layout, intake: IntakeSettings, source: Source) -> Iterator[Episode]:
    batches = recording_steps(layout, intake, source.recording)
    return labelled_runs(layout, batches, source.stretches, len(source.recording))


def labelled_runs(
    layout: Layout, batches: Iterable[Steps], stretches: Sequence[Stretch], rows: int
) -> Iterator[Episode]:
    """Each labelled stretch, healthy ones too, split wherever the engine would start again."""
    stretch_of_row = np.full(rows, -1)
    for number, stretch in enumerate(stretches):
        stretch_of_row[stretch.start : stretch.stop] = number
    runs: list[tuple[str, list[Floats]]] = []
    segmenter = Segmenter()
    current, recent = -1, np.empty((0, layout.frame_width))
    for steps in batches:
        for phase, span, fresh in segmenter.split(steps):
            if phase is not Phase.LIVE:
                continue
            if fresh:
                current, recent = -1, recent[:0]
            live = steps[span]
            frames = trusted(layout, layout.frames(live.values), live.status)
            numbers = stretch_of_row[live.rows]
            for part in equal_runs(numbers):
                previous, current = current, int(numbers[part.start])
                if current >= 0:
                    if current != previous:
                        runs.append((stretches[current].fault, [recent]))
                    runs[-1][1].append(frames[part].copy())
                if not layout.cyclic:
                    recent = np.concatenate([recent, frames[part][-LEAD_IN:]])[-LEAD_IN:]
    return (Episode(fault, np.concatenate(parts), len(parts[0])) for fault, parts in runs)
