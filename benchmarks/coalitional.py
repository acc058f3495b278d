"""The coalitional paper's experiments: does a centralised autoencoder blame healthy sensors?"""

import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import product

import numpy as np
from scipy import stats

from benchmarks import shift_protocol
from benchmarks.coalitional_methods import (
    POSTHOC,
    Amplitudes,
    fit_methods,
    spectrum,
    spectrum_and_level,
)
from benchmarks.common import DATA, print_table, quick_requested
from benchmarks.paper_plots import plot
from benchmarks.shift_protocol import Cycles, Trial
from faultlore_schemas.coalitional import ConvolutionalOptions

QUICK = ConvolutionalOptions(members=2, epochs=40, capacity=0.5)
DEPTHS, CAPACITIES = (1, 2, 3), (0.5, 1.0, 2.0)
REFERENCE, CENTRALISED = "coalitional BAE, E(NLL)", "centralised BAE, E(NLL)"
STRONG_CORRELATION = 0.8

Trials = dict[str, list[Trial]]
"""Each method's trials, in the same order, so that they pair up."""


def measure(runs: Iterable[Cycles], options: ConvolutionalOptions, of: Amplitudes) -> Trials:
    found: Trials = defaultdict(list)
    fit = partial(fit_methods, options=options, of=of)
    for run in runs:
        for trial in shift_protocol.trials(run, fit, posthoc=POSTHOC):
            found[trial.method].append(trial)
    return found


def mean(trials: list[Trial], figure: str) -> float:
    return float(np.mean([getattr(trial, figure) for trial in trials]))


def paired_p(ones: list[Trial], others: list[Trial]) -> str:
    """Wilcoxon's two-sided signed-rank test of their SEQI; blank if nothing differs."""
    differences = [one.seqi - other.seqi for one, other in zip(ones, others, strict=True)]
    return f"{stats.wilcoxon(differences).pvalue:.2g}" if any(differences) else ""


def report(title: str, found: Trials) -> None:
    """p sets each method against REFERENCE."""
    seqi = {method: [trial.seqi for trial in trials] for method, trials in found.items()}
    rows = []
    for method, trials in sorted(found.items(), key=lambda item: -mean(item[1], "seqi")):
        figures = [mean(trials, figure) for figure in ("g_sdc", "g_sser", "seqi", "pearson")]
        strong = sum(trial.pearson >= STRONG_CORRELATION for trial in trials)
        p = paired_p(trials, found[REFERENCE])
        rows.append([method, *figures, f"{strong} of {len(trials)}", p])
    print_table([title, "G_SDC", "G_SSER", "SEQI", "Pearson", "Pearson ≥ 0.8", "p"], rows)
    print(f"Friedman's test over all methods: p = {stats.friedmanchisquare(*seqi.values())[1]:.2g}")


def report_sizes(bearings: list[Cycles], default: Trials) -> None:
    """The paper's nine sizes. Single autoencoders stand in for ensembles, to save time."""
    usual = ConvolutionalOptions()
    rows = []
    for depth, capacity in product(DEPTHS, CAPACITIES):
        found = default
        if (depth, capacity) != (usual.depth, usual.capacity):
            options = ConvolutionalOptions(members=1, depth=depth, capacity=capacity)
            found = measure(bearings, options, spectrum)
        pair = found["coalitional AE, E(NLL)"], found["centralised AE, E(NLL)"]
        figures = (mean(trials, figure) for figure in ("seqi", "pearson") for trials in pair)
        rows.append([depth, capacity, *figures, paired_p(*pair)])
    header = ["SEQI: coalitional", "centralised", "Pearson: coalitional", "centralised", "p"]
    print_table(["depth", "capacity", *header], rows)


def main() -> None:
    quick = quick_requested(__doc__)
    options = QUICK if quick else ConvolutionalOptions()
    bearings = list(shift_protocol.bearings(DATA).values())[: 1 if quick else None]
    on_bearings = measure(bearings, options, spectrum)
    report("PRONOSTIA", on_bearings)
    rig = dict(list(shift_protocol.hydraulic_decline(DATA).items())[: 3 if quick else None])
    on_rig = measure([rig], options, spectrum_and_level)
    for count in 1, len(rig) - 1:
        chosen = {
            m: [t for t in trials if len(t.shifting) == count] for m, trials in on_rig.items()
        }
        report(f"hydraulic, {count} of {len(rig)} shifting", chosen)
    if not quick:
        labels = ["horizontal (shifting)", "vertical (healthy)"]
        panels = {
            f"Bearing 1_1: {m}": dict(zip(labels, on_bearings[m][0].scores.T, strict=True))
            for m in (CENTRALISED, REFERENCE)
        }
        plot("blame", "test cycle", panels, one_scale=True, log=True)
        report_sizes(bearings, on_bearings)
    print(f"{time.process_time() / 60:.1f} core-minutes")


if __name__ == "__main__":
    main()
