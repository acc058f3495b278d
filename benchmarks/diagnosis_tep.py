"""Tennessee Eastman: zero-shot and generalized diagnosis, beside other methods.

Each split trains on the healthy run and 12 of faults 1-15, and scores rows 160-959 of test runs.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import TEP, TEP_DESCRIBED, TEP_ONSET, command_line, print_table, tep_plant
from benchmarks.diagnosis_common import (
    Answers,
    calibration_error,
    diagnosing,
    harmonic,
    percent,
    recorded,
    steps_of,
    tep_answers,
)
from benchmarks.diagnosis_peers import naive_bayes, random_forest
from benchmarks.tep_protocol import GROUPS, UNDESCRIBED, random_triple, seen_without
from faultlore_edge.export import Export

OURS = "faultlore"
TRIPLES, HELD = 20, 10


class Figures(NamedTuple):
    zero_shot: float
    seen: float
    unseen: float


class Split(NamedTuple):
    unseen: Sequence[str]
    answers: dict[str, Answers]
    methods: dict[str, Figures]
    estimate: tuple[float, float]
    """What `train` printed for seen and for unseen faults."""


def run_split(unseen: Sequence[str], with_peers: bool = True) -> Split:
    seen = seen_without(unseen)
    with tempfile.TemporaryDirectory() as folder:
        export = diagnosing(tep_plant(Path(folder), seen))
    given = {fault: tep_answers(export, fault) for fault in [*TEP_DESCRIBED, *UNDESCRIBED]}
    ours = Figures(
        percent(given[fault].right_among_unseen for fault in unseen),
        percent(given[fault].right for fault in seen),
        percent(given[fault].right for fault in unseen),
    )
    methods = {OURS: ours} | (dict(peers(export)) if with_peers and unseen else {})
    estimates = export.manifest.validation
    return Split(
        unseen, given, methods, (100 * estimates.seen_accuracy, 100 * estimates.unseen_accuracy)
    )


def peers(export: Export) -> Iterator[tuple[str, Figures]]:
    matcher = export.knowledge.matcher
    seen = np.flatnonzero(matcher.seen)

    def read(part: str, fault: str, first: int) -> dict[str, np.ndarray]:
        steps = steps_of(export, recorded(TEP / part / f"{fault}.csv"))
        return {"single rows": steps.values[first:], "our features": export.features(steps, first)}

    train = [read("train", matcher.faults[i], 0) for i in seen]
    test = [read("test", fault, TEP_ONSET) for fault in matcher.faults]

    def figures(scores: np.ndarray) -> Figures:
        truth = np.repeat(np.arange(len(test)), len(scores) // len(test))
        right = scores.argmax(axis=1) == truth
        among_unseen = np.where(matcher.seen, -np.inf, scores).argmax(axis=1) == truth
        known = matcher.seen[truth]
        return Figures(*(percent([x]) for x in (among_unseen[~known], right[known], right[~known])))

    for inputs in train[0]:
        x, tested = (np.vstack([run[inputs] for run in runs]) for runs in (train, test))
        attributes = matcher.A[seen].repeat([len(run[inputs]) for run in train], axis=0)
        for name, fit in ("naive Bayes", naive_bayes), ("random forest", random_forest):
            yield f"{name}, {inputs}", figures(fit(x, attributes, matcher.A)(tested))
    yield "argmax x W Aᵀ, our features", figures(tested @ matcher.W @ matcher.A.T)


def accuracies(splits: Sequence[Split]) -> dict[str, tuple[float, ...]]:
    """For each method: zero-shot, seen, unseen and the harmonic mean of the last two."""
    rows = defaultdict(list)
    for split in splits:
        for method, figures in split.methods.items():
            rows[method].append(figures)
    means = {method: np.mean(figures, axis=0).tolist() for method, figures in rows.items()}
    return {method: (*mean, harmonic(*mean[1:])) for method, mean in means.items()}


def honesty(splits: Sequence[Split]) -> list[float]:
    """Steps called unknown among undescribed, seen and unseen faults; the calibration error."""

    def unknown(wanted: Callable[[Split, str], bool]) -> float:
        return percent(
            x.unknown for s in splits for name, x in s.answers.items() if wanted(s, name)
        )

    return [
        unknown(lambda _, name: name in UNDESCRIBED),
        unknown(lambda split, name: name in seen_without(split.unseen)),
        unknown(lambda split, name: name in split.unseen),
        calibration_error([split.answers[name] for split in splits for name in TEP_DESCRIBED]),
    ]


def reliability(splits: Sequence[Split]) -> Iterator[list[object]]:
    given = [split.answers[name] for split in splits for name in TEP_DESCRIBED]
    for low, high in pairwise((0, 0.5, 0.7, 0.9, 1)):
        inside = [(low < x.confidence) & (x.confidence <= high) for x in given]
        right = (x.right[steps] for x, steps in zip(given, inside, strict=True))
        yield [f"{low} to {high}", percent(inside), percent(right)]


def by_fault(name: str, whole: Answers, splits: Sequence[Split]) -> list[object]:
    """The delay runs from the onset to the first of HELD rows that all rank the fault first."""
    held = np.flatnonzero(np.convolve(whole.right, np.ones(HELD), "valid") == HELD)
    zero_shot = percent(s.answers[name].right_among_unseen for s in splits if name in s.unseen)
    delay = held[0] if len(held) else "never"
    return [name, percent([whole.right]), percent([whole.unknown]), delay, zero_shot]


def main(quick: bool, seed: int, with_peers: bool) -> None:
    groups = [run_split(unseen, with_peers) for unseen in GROUPS[: 1 if quick else None]]
    triples = [
        run_split(random_triple(seed + n), with_peers) for n in range(1 if quick else TRIPLES)
    ]
    columns = ["zero-shot", "seen", "unseen", "harmonic mean"]
    for title, splits in ("four groups", groups), ("random triples", triples):
        print_table([title, *columns], ([name, *row] for name, row in accuracies(splits).items()))
        print(
            "train's estimates (seen, zero-shot):",
            np.mean([s.estimate for s in splits], 0).round(1),
        )
    print_table(["unseen", *columns[:3]], ([" ".join(s.unseen), *s.methods[OURS]] for s in groups))
    whole = run_split(())
    print_table(
        ["unknown %", "undescribed", "seen", "unseen", "calibration error"],
        [["all 15 seen", *honesty([whole])], ["3 unseen", *honesty(groups + triples)]],
    )
    print_table(["first's probability", "% of steps", "right %"], reliability(groups + triples))
    print_table(
        ["fault", "all 15 seen: right %", "unknown %", "rows of delay", "zero-shot %"],
        (by_fault(name, x, groups + triples) for name, x in whole.answers.items()),
    )


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first random triple's seed")
    parser.add_argument("--no-peers", dest="with_peers", action="store_false", help="only ours")
    main(**vars(parser.parse_args()))
