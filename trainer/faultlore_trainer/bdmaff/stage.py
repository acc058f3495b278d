"""One learning stage. Algorithms 1 and 2 are one path, since a sheet may grow both ways at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from faultlore_edge.core.arrays import Floats, Ints
from faultlore_edge.core.bdmaff import OneHot
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.imagination import Imagination, column_matches
from faultlore_edge.core.memory import Memory
from faultlore_edge.export import pack_arrays, read_arrays
from faultlore_schemas.bdmaff import GENERATOR_FILE, HEAD_START_FILE, NETWORKS_FILE, BdmaffSettings
from faultlore_schemas.plant import TrainOptions
from faultlore_schemas.sheet import FaultSheet
from faultlore_trainer.bdmaff.generative import Curriculum, GenerativeModel
from faultlore_trainer.bdmaff.networks import AttributeLoss
from faultlore_trainer.bdmaff.prototypes import head_start_for, new_prototypes

REPLAYED_SAMPLES = 256

Labelled = Sequence[tuple[str, Floats]]
"""(fault, rows) pairs; a fault may come more than once."""


@dataclass(frozen=True)
class Earlier:
    """What the stage before left behind. None of it is a sample."""

    seen: tuple[str, ...]
    settings: BdmaffSettings
    files: Mapping[str, bytes]


def stacked(labelled: Labelled, names: Sequence[str]) -> tuple[Floats, Ints]:
    """All rows, and the position in `names` of each one's fault."""
    faults = [np.full(len(rows), names.index(fault)) for fault, rows in labelled]
    return np.vstack([rows for _, rows in labelled]), np.concatenate(faults)


class Stage:
    """`memory` has already learned this stage's `real` features (Algorithm 1, lines 7 and 17)."""

    def __init__(
        self,
        sheet: FaultSheet,
        memory: Memory,
        real: Labelled,
        options: TrainOptions,
        rng: torch.Generator,
    ) -> None:
        self._memory, self._real, self._options, self._rng = memory, real, options, rng
        self._descriptions = Descriptions(sheet, memory.seen)
        self._coding = OneHot(self._descriptions)
        self._model = GenerativeModel(len(self._descriptions.columns), rng)
        self._seen_rows = [memory.names.index(name) for name in memory.seen]

    def first(self, pretrained: Floats) -> tuple[BdmaffSettings, dict[str, bytes]]:
        """Start from the prototypes of equation 2."""
        head_start = self._head_start_for(pretrained)
        self._teach_generator(self._real, head_start)
        return self._settings(), self._files(self._model.to_onnx(), head_start)

    def after(self, earlier: Earlier) -> tuple[BdmaffSettings, dict[str, bytes]]:
        matches = column_matches(earlier.settings, self._descriptions)
        self._model.resume(read_arrays(earlier.files[NETWORKS_FILE], NETWORKS_FILE), matches)
        head_start = self._coding.head_start(earlier.files[HEAD_START_FILE], matches)
        new_attributes = self._new_attributes(earlier, matches)
        new_columns = [column for group in new_attributes for column in group]
        head_start[:, new_columns] = 0
        self._teach_generator([*self._replay(earlier), *self._real], head_start)
        # Algorithm 1 imagines the earlier stages' faults for W^tmp; Algorithm 2 does not.
        settings = self._settings(earlier.seen if self._real else ())
        generator = self._model.to_onnx()
        if new_attributes:  # Algorithm 2, lines 14 to 17
            seen = self._memory.seen
            imagination = Imagination(generator, settings, REPLAYED_SAMPLES)
            generated = [
                (name, imagination.features(np.array(settings.rows[name]))) for name in seen
            ]
            loss = AttributeLoss(new_attributes, self._coding.of(seen))
            prototypes = new_prototypes(*stacked(generated, seen), loss, self._rng)
            head_start[:, new_columns] = self._head_start_for(prototypes)[:, new_columns]
        return settings, self._files(generator, head_start)

    def _head_start_for(self, prototypes: Floats) -> Floats:
        return head_start_for(prototypes, self._memory, self._coding.of(self._memory.names))

    def _replay(self, earlier: Earlier) -> Labelled:
        """Algorithm 1, line 10; Algorithm 2, line 8. The old generator needs the old rows."""
        settings = earlier.settings
        imagination = Imagination(earlier.files[GENERATOR_FILE], settings, REPLAYED_SAMPLES)
        rows = imagination.conditions(self._descriptions)
        return [
            (name, imagination.features(np.array(settings.rows.get(name, rows[name]))))
            for name in earlier.seen
        ]

    def _new_attributes(self, earlier: Earlier, matches: Mapping[int, int]) -> list[list[int]]:
        """The columns of each attribute that is new, or has a new value or a corrected cell."""
        names = [name for name in earlier.seen if name in earlier.settings.rows]
        now = self._descriptions.of(names)
        unchanged = {
            current
            for trained, current in matches.items()
            if np.allclose(
                [earlier.settings.rows[name][trained] for name in names], now[:, current]
            )
        }
        attributes = zip(self._coding.groups, self._descriptions.spans, strict=True)
        return [
            group for group, span in attributes if set(range(span.start, span.stop)) - unchanged
        ]

    def _teach_generator(self, labelled: Labelled, head_start: Floats) -> None:
        memory, seen, rows = self._memory, self._memory.seen, self._seen_rows
        features, faults = stacked(labelled, seen)
        curriculum = Curriculum(
            features=features[:, :-1],
            faults=faults,
            conditions=self._descriptions.of(seen),
            centres=memory.means[rows, :-1],
            prototypes=memory.weights(self._coding.of(memory.names)) + memory.P @ head_start,
            attribute_loss=AttributeLoss(self._coding.groups, self._coding.of(seen)),
        )
        self._model.learn(curriculum, self._options)

    def _settings(self, replayed: tuple[str, ...] = ()) -> BdmaffSettings:
        descriptions, options = self._descriptions, self._options
        return BdmaffSettings(
            columns=descriptions.columns,
            rows=dict(zip(descriptions.names, descriptions.A.tolist(), strict=True)),
            usual=descriptions.usual.tolist(),
            replayed=replayed,
            seed=options.seed,
            usual_count=float(np.median(self._memory.counts[self._seen_rows])),
            options=options.bdmaff,
        )

    def _files(self, generator: bytes, head_start: Floats) -> dict[str, bytes]:
        return {
            GENERATOR_FILE: generator,
            HEAD_START_FILE: self._coding.stored(head_start),
            NETWORKS_FILE: pack_arrays(self._model.arrays()),
        }
