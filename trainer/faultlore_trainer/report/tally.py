"""How the engine's answers compare with the labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from faultlore_edge.core.arrays import Ints
from faultlore_edge.core.windows import equal_runs
from faultlore_trainer.report.outcomes import Outcome
from faultlore_trainer.report.track import Track
from faultlore_trainer.report.truth import NO_ANSWER, NO_FAULT, Vocabulary


@dataclass(frozen=True)
class FaultTally:
    name: str
    described: bool
    stretches: int
    caught: int
    delay_steps: float | None
    """The median, from the label's start to the first step in alarm."""
    named: float | None
    """The share of its judged steps with the right answer."""


class Tally:
    def __init__(
        self, tracks: Sequence[Track], outcomes: Sequence[Outcome], vocabulary: Vocabulary
    ) -> None:
        self._vocabulary = vocabulary
        size = len(vocabulary.names)
        self.confusion: Ints = np.zeros((size, size), np.int64)
        """Steps, by label and by answer."""
        for track in tracks:
            both = track.judged & (track.truth != NO_ANSWER)
            np.add.at(self.confusion, (track.truth[both], track.said[both]), 1)
        self.judged_steps = sum(int(track.judged.sum()) for track in tracks)
        self.alarm_steps = sum(int((track.said > NO_FAULT).sum()) for track in tracks)
        self.alarms = len(outcomes)
        self.false_alarms = sum(outcome.verdict == "false alarm" for outcome in outcomes)
        self.faults = self._faults(tracks)

    @property
    def healthy_steps(self) -> int:
        return int(self.confusion[NO_FAULT].sum())

    @property
    def healthy_in_alarm(self) -> float | None:
        """An alarm that never ends meets some fault and so is not false, but it shows here."""
        quiet = self.confusion[NO_FAULT, NO_FAULT]
        return float(1 - quiet / self.healthy_steps) if self.healthy_steps else None

    @property
    def named(self) -> float | None:
        return self._named(np.arange(NO_FAULT + 1, len(self.confusion)))

    def _named(self, labels: Ints) -> float | None:
        right = self.confusion[labels, self._vocabulary.right_answer[labels]].sum()
        total = self.confusion[labels].sum()
        return float(right / total) if total else None

    def _faults(self, tracks: Sequence[Track]) -> list[FaultTally]:
        delays: dict[int, list[int | None]] = defaultdict(list)
        for track in tracks:
            for run in equal_runs(track.truth):
                if (label := int(track.truth[run.start])) > NO_FAULT:
                    in_alarm = track.said[run] > NO_FAULT
                    delays[label].append(int(in_alarm.argmax()) if in_alarm.any() else None)
        tallies = []
        for label, each in sorted(delays.items()):
            caught = [delay for delay in each if delay is not None]
            tally = FaultTally(
                name=self._vocabulary.names[label],
                described=self._vocabulary.right_answer[label] == label,
                stretches=len(each),
                caught=len(caught),
                delay_steps=median(caught) if caught else None,
                named=self._named(np.array([label])),
            )
            tallies.append(tally)
        return tallies
