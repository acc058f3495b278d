"""BDMAFF's attribute increment on the Tennessee Eastman process: the paper's table III."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benchmarks.bdmaff_common import (
    QUICK,
    TO_THE_LETTER,
    accuracy,
    centre_error,
    features_of,
    in_stages,
    readings,
    recipe,
    trained,
)
from benchmarks.common import (
    TEP,
    TEP_ONSET,
    print_table,
    quick_requested,
    tep_plant,
    tep_sheet,
    write_plant,
)
from benchmarks.paper_plots import plot
from benchmarks.tep_protocol import GROUPS, AttributeIncrement, attribute_increment, seen_without
from faultlore_edge.core.arrays import Floats
from faultlore_edge.export import Export

PUBLISHED = {"paper: BDMAFF": [65.99, 68.69, 72.49], "paper: joint": [65.99, 71.30, 76.89]}
CHECKS = {
    "to the letter": TO_THE_LETTER,
    "generator trained 4 times as long": {"generator_steps": 2000},
}
LAST_STAGE = ["seen, among all", "unseen, among all", "centre error: seen", "centre error: unseen"]


def faulty_features(export: Export, faults: Iterable[str]) -> dict[str, Floats]:
    return {name: features_of(export, TEP / f"test/{name}.csv")[TEP_ONSET:] for name in faults}


def forest_accuracy(split: AttributeIncrement, trees: int) -> list[float]:
    """A random forest predicts the attributes, and the nearest row wins, much as in FDAT.

    It shares nothing with BDMAFF, so it shows how hard a split is for any method on single rows.
    """

    def rows(path: str) -> Floats:
        return np.genfromtxt(TEP / path, delimiter=",", skip_header=1)[:, 1:]

    training = [rows(f"train/{name}.csv") for name in split.seen]
    tests = [rows(f"test/{name}.csv")[TEP_ONSET:] for name in split.unseen]
    accuracies = []
    for attributes in split.attributes:
        sheet = {
            name: np.array(cells, float) for name, *cells in tep_sheet(attributes=attributes)[1:]
        }
        targets = np.repeat([sheet[name] for name in split.seen], list(map(len, training)), axis=0)
        forest = RandomForestRegressor(trees, max_features="sqrt", random_state=0)
        forest.fit(np.vstack(training), targets)
        unseen = np.array([sheet[name] for name in split.unseen])
        named = [
            ((forest.predict(x)[:, None] - unseen) ** 2).sum(axis=2).argmin(axis=1) for x in tests
        ]
        accuracies.append(100 * np.mean([guess == i for i, guess in enumerate(named)]))
    return accuracies


def one_split(
    split: AttributeIncrement, seed: int, folder: Path, quick: bool, checked: bool
) -> dict[str, list[float]]:
    """Each method's accuracy among the three unseen faults at each stage, and LAST_STAGE."""
    sheets = [tep_sheet(attributes=attributes) for attributes in split.attributes]
    figures: dict[str, list[float]] = defaultdict(list)

    def plant(method: str, stage: int, options: Mapping[str, object], data: bool) -> Path:
        where, extra = folder / f"{method} {stage}", recipe(seed, **QUICK if quick else options)
        if data:
            return tep_plant(where, split.seen, sheets[stage], extra)
        return write_plant(where, name="tep", sheet=sheets[stage], extra=extra)

    def record(method: str, exports: list[Export]) -> None:
        for export in exports:
            unseen = faulty_features(export, split.unseen)
            figures[method].append(accuracy(export.knowledge.matcher, unseen, split.unseen))

    def increments(method: str, options: Mapping[str, object]) -> list[Export]:
        exports = in_stages(plant(method, i, options, data=i == 0) for i in range(len(sheets)))
        record(method, exports)
        return exports

    exports = increments("BDMAFF", {})
    later = range(1, len(sheets))
    record("joint", [exports[0], *(trained(plant("joint", i, {}, data=True)) for i in later)])
    seen, unseen = (faulty_features(exports[0], faults) for faults in (split.seen, split.unseen))
    if checked:
        for method, options in CHECKS.items():
            increments(method, options)
    for export in exports:
        for method, matcher in readings(export).items():
            figures[method].append(accuracy(matcher, unseen, split.unseen))
    figures["random forest"] = forest_accuracy(split, 2 if quick else 30)
    last = exports[-1].knowledge.matcher
    figures["last stage"] = [
        *(accuracy(last, group, last.faults) for group in (seen, unseen)),
        *(centre_error(exports[-1], group) for group in (seen, unseen)),
    ]
    return figures


def measure(splits: Iterable[AttributeIncrement], quick: bool, checked: bool) -> dict[str, Floats]:
    """Each method's figures as (splits, stages)."""
    runs = []
    for seed, split in enumerate(splits):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(one_split(split, seed, Path(folder), quick, checked))
    return {method: np.array([run[method] for run in runs]) for method in runs[0]}


def customary_splits() -> list[AttributeIncrement]:
    """The four triples that the zero-shot literature uses."""
    return [
        AttributeIncrement(seen_without(group), group, attribute_increment(seed).attributes)
        for seed, group in enumerate(GROUPS)
    ]


def report(title: str, figures: dict[str, Floats]) -> dict[str, Floats]:
    """Print the tables, and return the curves to plot."""
    last_stage = figures.pop("last stage").mean(axis=0)
    print_table(
        [title, "stage 1", "stage 2", "stage 3", "stage 3 by split"],
        ([name, *x.mean(axis=0), x[:, -1].round().tolist()] for name, x in figures.items()),
    )
    print_table(LAST_STAGE, [last_stage])
    return {name: figures[name].mean(axis=0) for name in ("BDMAFF", "joint", "random forest")}


def main() -> None:
    if quick_requested(__doc__):
        report("one customary triple", measure(customary_splits()[:1], quick=True, checked=False))
        return
    sets = {
        "5 random triples": measure(map(attribute_increment, range(5)), quick=False, checked=True),
        "4 customary triples": measure(customary_splits(), quick=False, checked=False),
    }
    panels = {f"{k}, % right": report(k, figures) | PUBLISHED for k, figures in sets.items()}
    plot("attributes", "stage", panels)
    print(f"{time.process_time() / 60:.1f} core-minutes")


if __name__ == "__main__":
    main()
