"""Ranking seen and unseen faults together."""

from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.likeness import Excuses, Likeness
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.prototypes import prototypes
from faultlore_edge.core.signs import Signs, directions
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.sheet import FaultSheet

MARGIN = 0.04
"""By how much "some other fault" must outscore every description to make a step unknown."""
REMOTE = 8.0
"""A distance that no description survives; 1 is the usual error of an unseen fault's guess."""
SLACK, UNREPEATED = 0.15, 0.2
"""How far beyond its usual distance a seen fault may stray; more if it was recorded only once."""
FEW_STEPS = 10
"""A fault with fewer steps than this has not shown its own scatter."""
NOISY = 1.5
"""Up to this many times the usual noise, a guess must be truly nearer than a seen fault."""
LOWEST = -1e6
"""Below any score, and finite so that it can be multiplied by 0."""
SIGN_PAR, SIGN_PAR_ALONE = 0.3, 0.42
"""The fit at which signs say nothing either way; higher where no seen fault can rival them."""


class Matches(NamedTuple):
    probabilities: Floats
    """(steps, faults)"""
    unknown: Bools
    """(steps,) no description fits."""
    excused: Bools
    """(steps,) looks like a stretch that was confirmed healthy."""
    predicted: Floats
    """(steps, columns) x W."""


class AttributeModel:
    """The sheet and the memory as W and A: what every recipe's matcher starts from."""

    def __init__(self, sheet: FaultSheet, memory: Memory) -> None:
        seen = set(memory.seen)
        self.descriptions = Descriptions(sheet, seen)
        self.faults = tuple(row.name for row in self.descriptions.rows if not row.retired)
        self.seen: Bools = np.array([name in seen for name in self.faults], bool)
        self.columns = self.descriptions.columns
        self.A = self.descriptions.A
        self.W = memory.weights(self.descriptions.of(memory.names))

    def agreeing(self, predicted: Floats, fault: int) -> list[str]:
        """The attributes on which one row of x W agrees with `faults[fault]`."""
        return self.descriptions.agreeing(predicted, self.faults[fault])


class Matcher(AttributeModel):
    """Scores hypotheses: the seen faults as measured, guesses from rows, and "some other fault"."""

    def __init__(
        self, sheet: FaultSheet, memory: Memory, settings: DiagnosisSettings, layout: Layout
    ) -> None:
        super().__init__(sheet, memory)
        self._odds = Odds(self.seen, settings)
        self._compared = compared = slice(settings.compared)
        self._symptoms = slice(settings.compared, settings.compared + memory.responses.shape[2])
        self._excuses = Excuses(memory, compared)
        well_known = well_recorded(memory, settings)
        measured = [name for name, seen in zip(self.faults, self.seen, strict=True) if seen]
        rows = [r for r in self.descriptions.rows if not r.retired and r.name not in well_known]
        guessed = [row.name for row in rows]
        # Each fault's first and last hypothesis; only a barely recorded one has two.
        places = list(enumerate([*measured, *guessed]))
        ends = {name: i for i, name in reversed(places)}, {name: i for i, name in places}
        self._ends = np.array([[end[name] for name in self.faults] for end in ends], int)

        self._measured, self._likeness = len(measured), None
        self._floors, self._typical = np.zeros(len(places) + 1), np.full(len(places) + 1, np.inf)
        described = np.zeros(len(guessed), bool)
        if memory.seen:
            expected = prototypes(self.descriptions, measured, guessed, memory, settings)
            self._likeness = likeness = Likeness(expected, memory, settings)
            self._floors[len(measured) :] = NOISY * np.expm1(settings.novelty) * likeness.noise
            occasions = memory.episodes * np.minimum(memory.counts / FEW_STEPS, 1)
            typical = likeness.noises + SLACK + UNREPEATED / occasions
            self._typical[: len(measured)] = typical[[memory.names.index(x) for x in measured]]
            described = self.descriptions.blank_share(guessed) < 1

        signs = [directions(row, memory.responses, layout) for row in rows]
        signed = np.array([len(found) > 0 for found in signs], bool)
        self._signed = len(measured) + np.flatnonzero(signed)
        self._signs = Signs([found for found in signs if len(found)]) if signed.any() else None

        # A row that says nothing fits as well as "some other fault", and must not win for that.
        handicaps = np.append(np.where(described | signed, 0, 2 * MARGIN), MARGIN)
        self._priors = np.append(np.zeros(len(measured)), settings.novelty - handicaps)
        self._priors[self._signed] -= SIGN_PAR if memory.seen else SIGN_PAR_ALONE

    def scores(self, features: Floats) -> Floats:
        """(steps, faults), the higher the likelier."""
        return self._by_fault(self._weighed(features)[1])

    def match(self, features: Floats) -> Matches:
        distances, scores = self._weighed(features)
        # With an empty sheet, "some other fault" is all there is.
        best = scores[:, : len(self._priors) - 1 or 1].argmax(axis=1)
        steps = np.arange(len(best))
        nearest = distances[steps, best]
        # The farther a seen fault strays, the more clearly it must beat "some other fault".
        strange = nearest * (1 + nearest - self._typical[best]) > distances[:, -1]
        outdone = (best >= self._measured) & (scores[steps, best] <= scores[:, -1])
        unknown = strange | outdone | (nearest > REMOTE)
        odds = self._odds(self._by_fault(scores))
        return Matches(odds, unknown, self._excused(features, distances), features @ self.W)

    def _excused(self, features: Floats, distances: Floats) -> Bools:
        """A confirmed false alarm never excuses a step that is nearer to a recorded fault."""
        excused = self._excuses(features)
        if self._likeness and excused.any():
            nearest = self._likeness.from_excuses(features[:, self._compared]).min(axis=1)
            excused &= nearest <= distances[:, : self._measured].min(axis=1, initial=np.inf)
        return excused

    def _weighed(self, features: Floats) -> tuple[Floats, Floats]:
        """Each hypothesis's distance and score. The last stands for any other fault."""
        if self._likeness:
            distances = self._likeness.from_faults(features[:, self._compared])
        else:
            distances = np.ones((len(features), len(self._priors)))
        scores = self._priors - np.log(distances + self._floors)
        if self._signs:
            scores[:, self._signed] += self._signs.fit(features[:, self._symptoms])
        return distances, scores

    def _by_fault(self, scores: Floats) -> Floats:
        best: Floats = scores[:, self._ends].max(axis=1)
        return best


def well_recorded(memory: Memory, settings: DiagnosisSettings) -> set[str]:
    """Faults whose data can stand in for their description.

    One short stretch may show only a fault's onset, and must not cost it what its row says.
    """
    counts = dict(zip(memory.names, memory.counts, strict=True))
    usual = float(np.median([counts[name] for name in memory.seen] or [0]))
    enough = max(usual / 2, 2 * (settings.window - 1))
    return {name for name in memory.seen if counts[name] >= enough}


class Odds:
    """Scores to probabilities, with a temperature among seen faults, among unseen, and between."""

    def __init__(self, seen: Bools, settings: DiagnosisSettings) -> None:
        groups = np.array([seen, ~seen])
        self._within = 1 / np.where(seen, settings.temperature, settings.unseen_temperature)
        self._outside = np.where(groups, 0, LOWEST)
        self._between = groups * (1 / settings.novelty_temperature - self._within)

    def __call__(self, scores: Floats) -> Floats:
        leaders = (scores[:, None] + self._outside).max(axis=2, initial=LOWEST)
        return probabilities(scores * self._within + leaders @ self._between)


def probabilities(scores: Floats, temperature: float = 1.0) -> Floats:
    odds = np.exp((scores - scores.max(axis=1, keepdims=True, initial=-np.inf)) / temperature)
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
