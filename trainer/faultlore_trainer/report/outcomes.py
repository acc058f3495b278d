"""Each episode beside the labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from faultlore_trainer.report.episodes import Episode
from faultlore_trainer.report.track import Track
from faultlore_trainer.report.truth import NO_FAULT, Vocabulary

Verdict = Literal["right", "wrong", "false alarm", "unlabelled"]


@dataclass(frozen=True)
class Outcome:
    number: int
    track: Track
    episode: Episode
    label: str | None
    """The fault that is labelled for most of the episode."""
    verdict: Verdict


def outcomes_of(track: Track, vocabulary: Vocabulary, first_number: int) -> Iterator[Outcome]:
    for number, episode in enumerate(track.episodes, first_number):
        truth = track.truth[episode.start : episode.stop]
        if len(faults := truth[truth > NO_FAULT]):
            label = int(np.bincount(faults).argmax())
            right = vocabulary.right_answer[label] == vocabulary.code(episode.diagnosis)
            verdict: Verdict = "right" if right else "wrong"
            yield Outcome(number, track, episode, vocabulary.names[label], verdict)
        else:
            verdict = "false alarm" if truth[0] == NO_FAULT else "unlabelled"
            yield Outcome(number, track, episode, None, verdict)


def most_telling(outcomes: Sequence[Outcome], count: int) -> list[Outcome]:
    """The longest of each verdict in turn, so that long faults do not crowd out false alarms."""
    places: Counter[Verdict] = Counter()
    ranks = {}
    for outcome in sorted(outcomes, key=lambda outcome: -len(outcome.episode)):
        places[outcome.verdict] += 1
        ranks[outcome.number] = places[outcome.verdict], outcome.verdict
    chosen = set(sorted(ranks, key=ranks.__getitem__)[:count])
    return [outcome for outcome in outcomes if outcome.number in chosen]
