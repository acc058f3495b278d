"""The hydraulic rig's category increment, with the extractor frozen after the first stage.

Each later stage's cycles reach the memory by a gateway's updates. Joint training fits the memory
to all the cycles so far at once, on the same extractor.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import command_line, print_table
from benchmarks.diagnosis_common import (
    Answers,
    calibration_error,
    confirmed,
    diagnosing,
    harmonic,
    percent,
    recorded,
    results_of,
    steps_of,
)
from benchmarks.hydraulic_protocol import CYCLES, STAGES, Stage, consecutive, stages
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.memory import Memory
from faultlore_edge.export import Export
from faultlore_trainer.scoring import knowing_sheet

METHODS = ("in stages", "joint", "argmax x W Aᵀ")


def figures(right: dict[str, np.ndarray], stage: Stage) -> list[float]:
    """Seen and unseen accuracy over all cycles, as the paper counts, then as means over classes."""
    groups = [[x for name, x in right.items() if (name in stage.train) is s] for s in (True, False)]
    return [*map(percent, groups), *(np.mean([100 * x.mean() for x in g]) for g in groups)]


def answered(export: Export, known: Knowledge, stage: Stage) -> dict[str, Answers]:
    results = results_of(export, recorded(CYCLES), known)
    return {name: Answers.of([results[i] for i in rows], name) for name, rows in stage.test.items()}


def run(seed: int, count: int = STAGES) -> Iterator[tuple[list[list[float]], list[Answers]]]:
    """At each stage, the `figures` of each of METHODS, and the answers of the first."""
    with tempfile.TemporaryDirectory() as folder:
        chosen = stages(seed)[:count]
        plants = [stage.plant(Path(folder, str(i))) for i, stage in enumerate(chosen)]
        export = diagnosing(plants[0])
        steps, known = steps_of(export, recorded(CYCLES)), export.knowledge
        features = export.features(steps)
        for stage, plant in zip(chosen, plants, strict=True):
            known = knowing_sheet(export, known, plant.parent / "faults.csv")
            episodes = [(name, run) for name, x in stage.train.items() for run in consecutive(x)]
            earlier = known.memory.seen
            for name, cycles in episodes:
                if name not in earlier:
                    known = confirmed(export, known, name, steps[np.array(cycles)])
            memory = Memory.fit(features.shape[1], [(name, features[x]) for name, x in episodes])
            given = answered(export, known, stage)
            joint = answered(export, export.knowing(known.sheet, memory, 0), stage)
            matcher = known.matcher
            plain = np.array(matcher.faults)[(features @ matcher.W @ matcher.A.T).argmax(axis=1)]
            methods = (
                {name: one.right for name, one in given.items()},
                {name: one.right for name, one in joint.items()},
                {name: plain[cycles] == name for name, cycles in stage.test.items()},
            )
            yield [figures(right, stage) for right in methods], list(given.values())


def main(quick: bool, seed: int) -> None:
    runs = [list(run(seed + n, 2 if quick else STAGES)) for n in range(1 if quick else 5)]
    means = np.mean([[methods for methods, _ in split] for split in runs], axis=0)
    rows = [*zip(METHODS, means.mean(axis=0), strict=True)]
    rows += [(f"stage {number}", stage[0]) for number, stage in enumerate(means, 1)]
    print_table(
        ["", "seen", "unseen", "harmonic mean", "by class: seen", "unseen", "harmonic mean"],
        ([name, *x[:2], harmonic(*x[:2]), *x[2:], harmonic(*x[2:])] for name, x in rows),
    )
    given = [one for split in runs for _, stage in split for one in stage]
    print(f"calibration error {calibration_error(given):.1f} points")
    print(f"called unknown {percent(one.unknown for one in given):.1f}%")


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first split's seed")
    main(**vars(parser.parse_args()))
