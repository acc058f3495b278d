"""Tennessee Eastman: detection, false alarms and delay, beside PCA and an isolation forest.

Everything is fitted on the 500 rows of train/d00. Detection is the share of rows 160-959 in alarm.
False alarms are counted on test/d00 and on the first 160 rows of every other test run.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest

from benchmarks.common import TEP_ONSET, print_table, quick_requested
from benchmarks.detection_common import delay, episodes, tep_run, trained_on_tep, watched
from benchmarks.diagnosis_common import percent
from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.export import Export

FAULTS = [f"d{number:02}" for number in range(1, 22)]
INVISIBLE = ("d03", "d09", "d15")
MINUTES_PER_ROW, ROWS_PER_DAY = 3, 480
OTHER_RATES = (1e-2, 1e-4, 1e-6)
EXPLAINED_VARIANCE, PEER_QUANTILE, PEER_FOLDS = 0.9, 0.99, 5

Alarms = Callable[[Floats], Bools]
Statistics = Callable[[Floats], Floats]
"""Rows to (rows, statistics), each of which rises with trouble."""


class Figures(NamedTuple):
    detected: float
    """Without the three invisible faults."""
    detected_of_all: float
    false_alarms: float
    false_alarms_a_day: float
    median_delay_minutes: float
    by_fault: dict[str, float]


def figures(alarms: Alarms) -> Figures:
    runs = {name: alarms(tep_run(name)) for name in FAULTS}
    healthy = [alarms(tep_run("d00")), *(alarm[:TEP_ONSET] for alarm in runs.values())]
    faulty = {name: alarm[TEP_ONSET:] for name, alarm in runs.items()}
    visible = [alarm for name, alarm in faulty.items() if name not in INVISIBLE]
    return Figures(
        percent(visible),
        percent(faulty.values()),
        percent(healthy),
        sum(map(episodes, healthy)) * ROWS_PER_DAY / sum(map(len, healthy)),
        MINUTES_PER_ROW * float(np.median([delay(alarm) for alarm in visible])),
        {name: percent([alarm]) for name, alarm in faulty.items()},
    )


def alarms_of(export: Export) -> Alarms:
    return lambda run: watched(export, run).alarm


def pca(healthy: Floats) -> Statistics:
    """Hotelling's T² and the squared prediction error."""
    mean, spread = healthy.mean(axis=0), healthy.std(axis=0)
    model = PCA(EXPLAINED_VARIANCE, whiten=True).fit((healthy - mean) / spread)

    def statistics(rows: Floats) -> Floats:
        code = model.transform(scaled := (rows - mean) / spread)
        errors = scaled - model.inverse_transform(code)
        return np.column_stack([(code**2).sum(axis=1), (errors**2).sum(axis=1)])

    return statistics


def isolation_forest(healthy: Floats) -> Statistics:
    model = IsolationForest(random_state=0).fit(healthy)
    return lambda rows: -model.score_samples(rows)[:, None]


def peer(fit: Callable[[Floats], Statistics], chosen: slice = slice(None)) -> Alarms:
    """Its limits come from held-out blocks of the training run, as faultlore's do."""
    healthy = tep_run("d00", "train")
    blocks = np.array_split(np.arange(len(healthy)), PEER_FOLDS)
    held_out = np.vstack([fit(np.delete(healthy, block, 0))(healthy[block]) for block in blocks])
    statistics, limits = fit(healthy), np.quantile(held_out, PEER_QUANTILE, axis=0)
    return lambda run: (statistics(run) > limits)[:, chosen].any(axis=1)


def methods(quick: bool) -> Iterator[tuple[str, Alarms]]:
    yield "faultlore", alarms_of(trained_on_tep())
    yield "PCA, T² or SPE", peer(pca)
    if not quick:
        yield "PCA, T²", peer(pca, slice(1))
        yield "PCA, SPE", peer(pca, slice(1, 2))
        yield "isolation forest", peer(isolation_forest)
        for rate in OTHER_RATES:
            export = trained_on_tep(f"[alarm]\nfalse_alarm_rate = {rate}")
            yield f"faultlore, false_alarm_rate = {rate:g}", alarms_of(export)


def main() -> None:
    found = {name: figures(alarms) for name, alarms in methods(quick_requested(__doc__))}
    header = ["18 faults %", "21 faults %", "false alarms %", "a day", "median delay, minutes"]
    print_table(["method", *header], ([name, *row[:-1]] for name, row in found.items()))
    print_table(["fault", "detected %"], found["faultlore"].by_fault.items())


if __name__ == "__main__":
    main()
