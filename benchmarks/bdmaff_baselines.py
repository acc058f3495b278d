"""The BDMAFF paper's comparison methods: its networks without its memory and its two losses."""

import copy
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.bdmaff import BdmaffMatcher, OneHot, adapted
from faultlore_edge.core.imagination import SAMPLES, Imagination
from faultlore_edge.core.memory import Memory
from faultlore_edge.export import Export, read_files
from faultlore_schemas.bdmaff import GENERATOR_FILE, BdmaffSettings
from faultlore_schemas.plant import TrainOptions
from faultlore_trainer.bdmaff.stage import Earlier, Stage
from faultlore_trainer.layers import repeatable

Arrivals = Sequence[Mapping[str, Floats]]
"""For each stage, the training features of the faults that are new in it."""
Generator = tuple[BdmaffSettings, Mapping[str, bytes]]


def plain_replay(exports: Sequence[Export], arrivals: Arrivals) -> Iterator[BdmaffMatcher]:
    """RG. `exports` were trained without the two losses, so replay is all that protects them."""
    generators = [(e.manifest.bdmaff, read_files(e.folder, e.manifest)) for e in exports]
    return _fine_tuned(exports, arrivals, generators, replay=True)


def sequential_fine_tuning(
    exports: Sequence[Export], arrivals: Arrivals
) -> Iterator[BdmaffMatcher]:
    """SFT. From the first of the same exports, each stage sees only its own faults."""
    first = exports[0]
    generators: list[Generator] = [
        (first.manifest.bdmaff, read_files(first.folder, first.manifest))
    ]
    options = TrainOptions(bdmaff=first.manifest.bdmaff.options)
    for export, new in zip(exports[1:], arrivals[1:], strict=True):
        real = list(new.items())
        memory = Memory.fit(real[0][1].shape[1], real)
        stage = Stage(export.manifest.sheet, memory, real, options, torch.Generator())
        with repeatable():
            generators.append(stage.after(Earlier((), *generators[-1])))
    return _fine_tuned(exports, arrivals, generators, replay=False)


def _fine_tuned(
    exports: Sequence[Export], arrivals: Arrivals, generators: Sequence[Generator], *, replay: bool
) -> Iterator[BdmaffMatcher]:
    """W moves as little as fits the stage's data, which is where gradient descent would take it.

    That is equations 9 to 11 with a blank memory each time.
    """
    weights = None
    for export, new, (settings, files) in zip(exports, arrivals, generators, strict=True):
        matcher = copy.copy(export.knowledge.matcher)
        rows = dict(
            zip(matcher.faults, OneHot(matcher.descriptions).of(matcher.faults), strict=True)
        )
        data = [(features, rows[name]) for name, features in new.items()]
        imagination = Imagination(files[GENERATOR_FILE], settings)
        scale = np.sqrt(settings.usual_count / SAMPLES)
        for name, seen in zip(matcher.faults, matcher.seen, strict=True):
            if not seen or (replay and name not in new):
                imagined = imagination.features(np.array(settings.rows[name]))
                data.append((scale * imagined, scale * rows[name]))
        start = np.zeros_like(matcher.W_tmp) if weights is None else weights
        matcher.W_tmp = weights = adapted(start, Memory.fit(len(start)).P, data)
        yield matcher
