"""BDMAFF's category increment on the hydraulic rig: the paper's table II and figures 3 to 5."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import harmonic_mean

import numpy as np

from benchmarks import bdmaff_baselines as baselines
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
from benchmarks.common import print_table, quick_requested
from benchmarks.hydraulic_protocol import CYCLES, Stage, stages
from benchmarks.paper_plots import plot
from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.bdmaff import BdmaffMatcher
from faultlore_edge.export import Export

ABLATIONS = {
    "BDMAFF": {},
    "without the prototype loss": {"prototype_weight": 0},
    "without either loss": {"prototype_weight": 0, "attribute_weight": 0},
}
COMPARED = ["BDMAFF", "joint learning", "plain replay", "sequential fine-tuning"]

Figures = dict[str, list[list[float]]]
"""For each method, a row of figures for each stage."""


def split_features(features: Floats, stage: Stage) -> list[dict[str, Floats]]:
    """The test features of the seen faults, and of the unseen."""
    return [
        {name: features[rows] for name, rows in stage.test.items() if (name in stage.train) == seen}
        for seen in (True, False)
    ]


def judged(matcher: BdmaffMatcher, features: Floats, *judged_stages: Stage) -> list[float]:
    """Seen and unseen accuracy on each stage's test cycles, among that stage's faults."""
    return [
        accuracy(matcher, group, stage.test)
        for stage in judged_stages
        for group in split_features(features, stage)
    ]


def one_seed(seed: int, folder: Path, quick: bool) -> tuple[Figures, Figures]:
    """Accuracies (this stage's, then stage 1's), and the generators' errors (stage 1, unseen)."""
    whole = stages(seed)[: 2 if quick else None]
    before = [{}, *(stage.train for stage in whole)]
    increments = [
        stage._replace(train={k: rows for k, rows in stage.train.items() if k not in known})
        for stage, known in zip(whole, before, strict=False)
    ]
    accuracies: Figures = defaultdict(list)
    errors: Figures = defaultdict(list)

    def plants(method: str, parts: Iterable[Stage], options: Mapping[str, object]) -> list[Path]:
        extra = recipe(seed, **{**options, **(QUICK if quick else {})})
        return [part.plant(folder / f"{method} {i}", extra) for i, part in enumerate(parts)]

    def record(method: str, matchers: Iterable[BdmaffMatcher], features: Floats) -> None:
        for matcher, stage in zip(matchers, whole, strict=True):
            accuracies[method].append(judged(matcher, features, stage, whole[0]))

    runs: dict[str, list[Export]] = {}
    for method, options in (ABLATIONS | {"to the letter": TO_THE_LETTER}).items():
        exports = runs[method] = in_stages(plants(method, increments, options))
        features = features_of(exports[0], CYCLES)
        record(method, (export.knowledge.matcher for export in exports), features)
        for export, stage in zip(exports, whole, strict=True):
            groups = split_features(features, whole[0])[0], split_features(features, stage)[1]
            errors[method].append([centre_error(export, group) for group in groups])

    features = features_of(runs["BDMAFF"][0], CYCLES)  # the ablations share this extractor
    arrivals = [{name: features[rows] for name, rows in part.train.items()} for part in increments]
    plain = runs["without either loss"]
    record("plain replay", baselines.plain_replay(plain, arrivals), features)
    record("sequential fine-tuning", baselines.sequential_fine_tuning(plain, arrivals), features)
    others = [readings(export) for export in runs["BDMAFF"]]
    for method in others[0]:
        record(method, (stage[method] for stage in others), features)
    joint = [runs["BDMAFF"][0], *map(trained, plants("joint", whole[1:], {}))]
    accuracies["joint learning"] = [
        judged(export.knowledge.matcher, features_of(export, CYCLES), stage, whole[0])
        for export, stage in zip(joint, whole, strict=True)
    ]
    return accuracies, errors


def measure(quick: bool) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """`one_seed`'s two tables, each method's as (seeds, stages, figures)."""
    runs = []
    for seed in range(1 if quick else 5):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(one_seed(seed, Path(folder), quick))
    accuracies, errors = (
        {method: np.array([table[method] for table in tables]) for method in tables[0]}
        for tables in zip(*runs, strict=True)
    )
    return accuracies, errors


def summary(figures: Floats) -> list[float]:
    """Seen, unseen, their harmonic mean (equation 16), and that mean's spread over seeds."""
    by_seed = figures[:, :, :2].mean(axis=1)
    means = by_seed.mean(axis=0).tolist()
    return [*means, harmonic_mean(means), float(np.std(list(map(harmonic_mean, by_seed))))]


def main() -> None:
    quick = quick_requested(__doc__)
    accuracies, errors = measure(quick)
    print_table(
        ["method", "seen", "unseen", "harmonic", "sd", "stage 1 seen: at first", "at last"],
        ([name, *summary(x), *x[:, [0, -1], 2].mean(axis=0)] for name, x in accuracies.items()),
    )
    print_table(
        ["centre error", "stage 1 seen: at first", "at last", "unseen"],
        ([name, *x[:, [0, -1], 0].mean(axis=0), x[:, :, 1].mean()] for name, x in errors.items()),
    )
    print(f"{time.process_time() / 60:.1f} core-minutes")
    if not quick:
        curves = {name: accuracies[name].mean(axis=0).T for name in COMPARED}
        panels = {
            "Stage 1's seen faults, % right": {name: x[2] for name, x in curves.items()},
            "Stage 1's unseen faults, % right": {name: x[3] for name, x in curves.items()},
            "Generator's error on stage 1": {k: errors[k][:, :, 0].mean(axis=0) for k in ABLATIONS},
        }
        plot("forgetting", "stage", panels, one_scale=False)


if __name__ == "__main__":
    main()
