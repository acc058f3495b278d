"""Tennessee Eastman: what a gateway gains from new attributes and from confirmed stretches."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import TEP, TEP_DESCRIBED, print_table, quick_requested, tep_plant, tep_sheet
from benchmarks.diagnosis_common import (
    confirmed,
    diagnosing,
    percent,
    recorded,
    steps_of,
    tep_answers,
)
from benchmarks.tep_protocol import GROUPS, attribute_increment, seen_without
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.export import Export
from faultlore_schemas.names import HEALTHY
from faultlore_trainer.scoring import knowing_sheet
from faultlore_trainer.training import train

EPISODES, REPORTED = 5, (0, 1, 2, 5)
VISIBLE = [fault for fault in TEP_DESCRIBED if fault not in ("d03", "d09", "d15")]


def attribute_stages(seed: int) -> list[tuple[float, float]]:
    """Zero-shot accuracy at each stage: taught to the first stage's export, and trained afresh."""
    seen, unseen, stages = attribute_increment(seed)

    def zero_shot(export: Export, known: Knowledge | None = None) -> float:
        return percent(tep_answers(export, fault, known).right_among_unseen for fault in unseen)

    with tempfile.TemporaryDirectory() as folder:
        plants = [
            tep_plant(Path(folder, str(len(columns))), seen, tep_sheet(attributes=columns))
            for columns in stages
        ]
        exports = [diagnosing(plant) for plant in plants]
        first = exports[0]
        known, rows = first.knowledge, []
        for plant, joint in zip(plants, exports, strict=True):
            known = knowing_sheet(first, known, plant.parent / "faults.csv")
            rows.append((zero_shot(first, known), zero_shot(joint)))
    return rows


def confirmations(unseen: Sequence[str], faults: int = 3) -> Iterator[list[list[float]]]:
    """For each unseen fault and count of episodes: its accuracy, the seen's, the other unseen's.

    The set has one training run of a fault, so the episodes are its fifths in order.
    """
    seen = seen_without(unseen)
    with tempfile.TemporaryDirectory() as folder:
        export = diagnosing(tep_plant(Path(folder), seen))
    for fault in unseen[:faults]:
        steps = steps_of(export, recorded(TEP / f"train/{fault}.csv"))
        states = [export.knowledge]
        for start, stop in pairwise(range(0, len(steps) + 1, len(steps) // EPISODES)):
            states.append(confirmed(export, states[-1], fault, steps[:stop], start))
        groups = [fault], seen, [other for other in unseen if other != fault]
        yield [
            [percent(tep_answers(export, x, states[n]).right for x in group) for group in groups]
            for n in REPORTED
        ]


def excused(faults: Sequence[str] = VISIBLE) -> Iterator[list[float]]:
    """Alarm rates before and after a fault's training run is called healthy: its own, the rest's.

    Each fault stands in for a harmless state that the healthy record did not show.
    """
    with tempfile.TemporaryDirectory() as folder:
        export = train(tep_plant(Path(folder)), Path(folder, "export"), keys=())
    before = {fault: tep_answers(export, fault).alarm for fault in faults}
    for fault in faults:
        steps = steps_of(export, recorded(TEP / f"train/{fault}.csv"))
        known = confirmed(export, export.knowledge, HEALTHY, steps)
        after = {other: tep_answers(export, other, known).alarm for other in faults}
        rest = [other for other in faults if other != fault]
        yield [percent(alarms[x] for x in g) for g in ([fault], rest) for alarms in (before, after)]


def main(quick: bool) -> None:
    stages = np.mean([attribute_stages(seed) for seed in range(1 if quick else 5)], axis=0)
    print_table(["stage", "taught", "joint"], ([i, *x] for i, x in enumerate(stages.tolist(), 1)))
    groups = GROUPS[: 1 if quick else None]
    gains = np.mean([rows for unseen in groups for rows in confirmations(unseen)], axis=0)
    print_table(
        ["episodes", "the confirmed fault", "seen faults", "other unseen faults"],
        ([n, *row] for n, row in zip(REPORTED, gains.tolist(), strict=True)),
    )
    faults = VISIBLE[: 3 if quick else None]
    rates = list(excused(faults))
    print_table(
        ["called healthy", "its alarms before", "after", "other faults' alarms before", "after"],
        ([x, *row] for x, row in zip([*faults, "mean"], [*rates, np.mean(rates, 0)], strict=True)),
    )


if __name__ == "__main__":
    main(quick_requested(__doc__))
