"""Tennessee Eastman: which faults are unseen, and in what order the attributes arrive."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from benchmarks.common import TEP_DESCRIBED, tep_sheet

GROUPS = [
    tuple(f"d{number:02}" for number in group)
    for group in [(1, 6, 14), (4, 7, 10), (8, 11, 12), (2, 3, 5)]
]
UNDESCRIBED = [f"d{number}" for number in range(16, 22)]
ATTRIBUTE_STAGES = 3


class AttributeIncrement(NamedTuple):
    seen: list[str]
    unseen: tuple[str, ...]
    attributes: list[list[str]]
    """The columns known at each stage, earlier stages included."""


def seen_without(unseen: Collection[str]) -> list[str]:
    return [fault for fault in TEP_DESCRIBED if fault not in unseen]


def random_triple(seed: int) -> tuple[str, ...]:
    return tuple(sorted(np.random.default_rng(seed).choice(TEP_DESCRIBED, 3, False).tolist()))


def attribute_increment(seed: int) -> AttributeIncrement:
    unseen = random_triple(seed)
    columns = np.random.default_rng(seed).permutation(tep_sheet()[0][1:]).tolist()
    ends = (round(len(columns) * n / ATTRIBUTE_STAGES) for n in range(1, ATTRIBUTE_STAGES + 1))
    return AttributeIncrement(seen_without(unseen), unseen, [columns[:end] for end in ends])
