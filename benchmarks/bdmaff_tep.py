"""BDMAFF's attribute increment on the Tennessee Eastman process: the paper's table III."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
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
CANDIDATES = range(100, 140)
"""Seeds of the triples from which the easiest are picked."""
LAST_STAGE = ["seen, among all", "unseen, among all", "centre error: seen", "centre error: unseen"]
TIMES = ["CPU seconds: first stage", "a later stage"]


def faulty_features(export: Export, faults: Iterable[str]) -> dict[str, Floats]:
    return {name: features_of(export, TEP / f"test/{name}.csv")[TEP_ONSET:] for name in faults}


@cache
def faulty_rows(part: str, fault: str) -> Floats:
    rows = np.genfromtxt(TEP / part / f"{fault}.csv", delimiter=",", skip_header=1)[:, 1:]
    return rows[TEP_ONSET:] if part == "test" else rows


def forest_accuracy(split: AttributeIncrement, stage: int, part: str, trees: int) -> float:
    """A random forest predicts the attributes, and the nearest row wins, much as in FDAT.

    It shares nothing with BDMAFF, so it shows how hard a split is for any method on single rows.
    """
    described = tep_sheet(attributes=split.attributes[stage])[1:]
    sheet = {name: np.array(cells, float) for name, *cells in described}
    training = [faulty_rows("train", name) for name in split.seen]
    targets = np.repeat([sheet[name] for name in split.seen], list(map(len, training)), axis=0)
    forest = RandomForestRegressor(
        trees, max_features="sqrt", min_samples_leaf=3, max_samples=0.5, random_state=0
    ).fit(np.vstack(training), targets)
    unseen = np.array([sheet[name] for name in split.unseen])
    predicted = (forest.predict(faulty_rows(part, name)) for name in split.unseen)
    named = (cdist(attributes, unseen).argmin(axis=1) for attributes in predicted)
    return float(100 * np.mean([guess == i for i, guess in enumerate(named)]))


def one_split(
    split: AttributeIncrement, seed: int, folder: Path, quick: bool, checked: bool
) -> dict[str, list[float]]:
    """Each method's accuracy among the three unseen faults by stage, and the last one's figures."""
    sheets = [tep_sheet(attributes=attributes) for attributes in split.attributes]
    stages = range(len(sheets))
    figures: dict[str, list[float]] = defaultdict(list)

    def plant(method: str, stage: int, options: Mapping[str, object], data: bool) -> Path:
        where, extra = folder / f"{method} {stage}", recipe(seed, **QUICK if quick else options)
        if data:
            return tep_plant(where, split.seen, sheets[stage], extra)
        return write_plant(where, name="tep", sheet=sheets[stage], extra=extra)

    def zero_shot(exports: Iterable[Export]) -> list[float]:
        return [
            accuracy(export.knowledge.matcher, faulty_features(export, split.unseen), split.unseen)
            for export in exports
        ]

    def increments(method: str, options: Mapping[str, object]) -> list[Path]:
        return [plant(method, stage, options, data=stage == 0) for stage in stages]

    exports: list[Export] = []
    seconds = []
    for path in increments("BDMAFF", {}):
        start = time.process_time()
        exports.append(trained(path, exports[-1] if exports else None))
        seconds.append(time.process_time() - start)
    figures["BDMAFF"] = zero_shot(exports)
    joint = (trained(plant("joint", stage, {}, data=True)) for stage in stages[1:])
    figures["joint"] = zero_shot([exports[0], *joint])
    if checked:
        figures["to the letter"] = zero_shot(in_stages(increments("letter", TO_THE_LETTER)))
        longer = trained(plant("longer", stages[-1], {"generator_steps": 2000}, data=True))
        figures["joint, 4 times the generator's steps"] = [np.nan, np.nan, *zero_shot([longer])]
    seen, unseen = (faulty_features(exports[0], faults) for faults in (split.seen, split.unseen))
    for export in exports:
        for method, matcher in readings(export).items():
            figures[method].append(accuracy(matcher, unseen, split.unseen))
    figures["random forest"] = [
        forest_accuracy(split, i, "test", 2 if quick else 30) for i in stages
    ]
    last = exports[-1].knowledge.matcher
    figures["last stage"] = [
        *(accuracy(last, group, last.faults) for group in (seen, unseen)),
        *(centre_error(exports[-1], group) for group in (seen, unseen)),
        seconds[0],
        seconds[-1],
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


def easy_splits() -> list[AttributeIncrement]:
    """The paper names no splits, but its forest got 71% on them. These are the forest's best five.

    It is judged on the training runs here, so neither BDMAFF nor a test file has a say.
    """
    splits = {split.unseen: split for split in map(attribute_increment, CANDIDATES)}.values()
    return sorted(splits, key=lambda split: -forest_accuracy(split, -1, "train", trees=10))[:5]


def report(title: str, figures: dict[str, Floats]) -> dict[str, Floats]:
    """Print the tables, and return the curves to plot."""
    last_stage = figures.pop("last stage").mean(axis=0)
    print_table(
        [title, "stage 1", "stage 2", "stage 3", "stage 3 by split"],
        ([name, *x.mean(axis=0), x[:, -1].round().tolist()] for name, x in figures.items()),
    )
    print_table(LAST_STAGE + TIMES, [last_stage])
    return {name: figures[name].mean(axis=0) for name in ("BDMAFF", "joint", "random forest")}


def main() -> None:
    if quick_requested(__doc__):
        report("one customary triple", measure(customary_splits()[:1], quick=True, checked=False))
        return
    sets = {
        "5 random triples": measure(map(attribute_increment, range(5)), quick=False, checked=True),
        "4 customary triples": measure(customary_splits(), quick=False, checked=False),
        "5 easy triples": measure(easy_splits(), quick=False, checked=False),
    }
    panels = {f"{k}, % right": report(k, figures) | PUBLISHED for k, figures in sets.items()}
    plot("attributes", "stage", panels, one_scale=True)
    print(f"{time.process_time() / 60:.1f} core-minutes")


if __name__ == "__main__":
    main()
