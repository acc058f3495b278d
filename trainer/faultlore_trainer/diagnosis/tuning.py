"""Choosing the matcher's settings on held-out data.

A few faults make a noisy judge, so a default gives way only to what is clearly better.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.matching import Odds
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_trainer.diagnosis.held_out import HeldOut, Trial

ADDITIVE = {"additive": True, "recurrence": 1.0, "novelty": 0.05, "drift": 5.0}
ALTERNATIVES: list[dict[str, Any]] = [
    ADDITIVE | {"offset": 0.1, "isotropy": 0.1, "shrinkage": 0.3},
    ADDITIVE | {"offset": 0.01, "isotropy": 0.001, "shrinkage": 0.06},
]
"""For faults that are combinations of a few conditions, whose effects add up."""
FEWEST_ADDITIVE = 10
"""Fewer faults can pass for sums of their attributes by chance."""
FINE = {"recurrence": 0.02, "shrinkage": 0.1}
"""For faults that differ in fine detail. Only repeated episodes show that the detail recurs."""
CLEAR_ERRORS, CLEAR_GAIN = 2.0, 0.02
"""An alternative must gain this many standard errors over faults, and this much besides."""
DOUBLINGS = np.arange(-3.5, 2.1, 0.5)
DOUBLING_COST = 0.004
"""The Brier score that a temperature must gain to lie a factor of two from its default."""


def tuned(
    held_out: HeldOut, default: DiagnosisSettings
) -> tuple[DiagnosisSettings, list[Trial], list[Trial]]:
    """The settings, and their trials on held-out time and on held-out faults."""
    settings, by_fault = default, held_out.trials(held_out.by_fault, default)
    for changes in ALTERNATIVES if by_fault and len(held_out.faults) >= FEWEST_ADDITIVE else []:
        other = default.model_copy(update=changes)
        trials = held_out.trials(held_out.by_fault, other)
        gains = merits(trials) - merits(by_fault)
        margin = CLEAR_ERRORS * gains.std() / np.sqrt(len(gains)) + CLEAR_GAIN
        if gains.mean() > (margin if settings is default else 0):
            settings, by_fault = other, trials
    by_time = held_out.trials(held_out.by_time, settings)
    if by_time and held_out.repeated and settings is default:
        fine = default.model_copy(update=FINE)
        trials = held_out.trials(held_out.by_time, fine)
        if np.mean(merits(trials) - merits(by_time)) > 2 * CLEAR_GAIN:
            settings, by_time, by_fault = fine, trials, held_out.trials(held_out.by_fault, fine)
    settings = calibrated(settings, "temperature", by_time)
    settings = calibrated(settings, "unseen_temperature", by_fault)
    return calibrated(settings, "novelty_temperature", by_fault), by_time, by_fault


def merits(trials: Sequence[Trial]) -> Floats:
    """Each fault's accuracy, when seen and when unseen alike."""
    roles: dict[int, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for fault, accuracy in zip(trial.tested, trial.accuracies(), strict=True):
            roles[fault][trial.matcher.seen[fault]].append(accuracy)
    return np.array([np.mean([np.mean(x) for x in role.values()]) for role in roles.values()])


def calibrated(
    settings: DiagnosisSettings, temperature: str, trials: Sequence[Trial]
) -> DiagnosisSettings:
    """`settings` with one of the temperatures fitted to the trials."""

    def scaled(doublings: float) -> DiagnosisSettings:
        value = round(float(getattr(settings, temperature) * 2**doublings), 4)
        return settings.model_copy(update={temperature: value})

    def loss(doublings: float) -> float:
        errors = [brier(trial, scaled(doublings)) for trial in trials]
        return float(np.mean(errors)) + DOUBLING_COST * doublings**2

    return scaled(min(DOUBLINGS, key=loss)) if trials else settings


def brier(trial: Trial, settings: DiagnosisSettings) -> float:
    errors = Odds(trial.matcher.seen, settings)(trial.scores)
    errors[np.arange(len(errors)), trial.truth] -= 1
    return float(trial.by_fault((errors**2).sum(axis=1)).mean())
