"""BDMAFF's diagnosis (Zhao, Yue and Zhao). Equation numbers are the paper's."""

import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.descriptions import Descriptions
from faultlore_edge.core.imagination import SAMPLES, Imagination, column_matches
from faultlore_edge.core.likeness import Excuses
from faultlore_edge.core.matching import AttributeModel, Matches, probabilities
from faultlore_edge.core.memory import Memory
from faultlore_schemas.bdmaff import GENERATOR_FILE, HEAD_START_FILE, BdmaffSettings
from faultlore_schemas.diagnosis import DiagnosisSettings
from faultlore_schemas.sheet import FaultSheet


class OneHot:
    """The paper's coding of A, in which "no" has a column too. Those follow A's own columns.

    Without them, equation 13 would favour whichever fault has the most flags set.
    """

    def __init__(self, descriptions: Descriptions) -> None:
        self._descriptions = descriptions
        self.flags = [span.start for span in descriptions.spans if span.stop - span.start == 1]
        own = len(descriptions.columns)
        self.width = own + len(self.flags)
        self.groups = [list(range(span.start, span.stop)) for span in descriptions.spans]
        """The columns of each attribute."""
        for no, group in enumerate((group for group in self.groups if len(group) == 1), own):
            group.append(no)

    def of(self, names: Sequence[str]) -> Floats:
        rows = self._descriptions.of(names)
        return np.hstack([rows, 1 - rows[:, self.flags]])

    def head_start(self, stored: bytes, matches: Mapping[int, int]) -> Floats:
        """An export's (features, columns, yes and no) head start, in this coding.

        Equation 11 carries a starting W along as a fixed term: W = P (SᵀA + head start).
        `matches` maps stored columns to today's; any other column starts from nothing.
        """
        then = np.load(io.BytesIO(stored), allow_pickle=False)
        now = np.zeros((len(then), len(self._descriptions.columns), 2))
        now[:, list(matches.values())] = then[:, list(matches)]
        return np.hstack([now[:, :, 0], now[:, self.flags, 1]])

    def stored(self, head_start: Floats) -> bytes:
        """What `head_start` reads."""
        own = len(self._descriptions.columns)
        table = np.zeros((len(head_start), own, 2))
        table[:, :, 0], table[:, self.flags, 1] = head_start[:, :own], head_start[:, own:]
        buffer = io.BytesIO()
        np.save(buffer, table)
        return buffer.getvalue()


def adapted(
    weights: Floats, p: Floats, faults: Iterable[tuple[Floats, Floats]], worth: float = 1
) -> Floats:
    """W after equations 9 to 11 on each fault's (features, attribute row).

    Each sample counts `worth` times. All are taken at once, as (I + P XᵀX)⁻¹ P, which is
    where 9 and 10 lead but inverts a matrix of P's size however many samples there are.
    """
    gram, pull = np.zeros_like(p), np.zeros_like(weights)
    for features, row in faults:
        gram += features.T @ features
        pull += features.T @ (row - features @ weights)
    return weights + np.linalg.solve(np.eye(len(p)) + worth * p @ gram, worth * p @ pull)


class BdmaffMatcher(AttributeModel):
    """Ranks by W^tmp. Imagined features never reach the lasting W or the memory."""

    def __init__(
        self,
        sheet: FaultSheet,
        memory: Memory,
        diagnosis: DiagnosisSettings,
        settings: BdmaffSettings,
        files: Mapping[str, bytes],
    ) -> None:
        super().__init__(sheet, memory)
        coding = OneHot(self.descriptions)
        lasting = memory.weights(coding.of(memory.names))
        matches = column_matches(settings, self.descriptions)
        if settings.options.prototypes == "softmax":
            lasting = lasting + memory.P @ coding.head_start(files[HEAD_START_FILE], matches)
        self._rows = coding.of(self.faults)
        imagination = Imagination(files[GENERATOR_FILE], settings)
        conditions = imagination.conditions(self.descriptions)
        # The generator knows a seen fault by its row, so one since corrected is not replayed.
        replayed = {settings.rows[name] for name in settings.replayed}
        imagined = (
            (imagination.features(conditions[name]), row)
            for name, row, seen in zip(self.faults, self._rows, self.seen, strict=True)
            if not seen or tuple(conditions[name]) in replayed
        )
        # Algorithm 1, lines 19 and 20; Algorithm 2, lines 18 and 19.
        worth = settings.options.imagined_weight * settings.usual_count / SAMPLES
        self.W_tmp = adapted(lasting, memory.P, imagined, worth)
        # Imagined features show nothing of an attribute that the generator was never told of.
        for group in coding.groups:
            if not set(group) & set(matches.values()):
                self.W_tmp[:, group] = lasting[:, group]
        self._temperature = diagnosis.temperature
        self._excuses = Excuses(memory)

    def scores(self, features: Floats) -> Floats:
        """Equation 13 before its argmax: (steps, faults)."""
        return features @ self.W_tmp @ self._rows.T

    def match(self, features: Floats) -> Matches:
        scores = self.scores(features)
        unknown = np.ones(len(features), bool)
        if self.faults:
            # A wrong attribute adds 2, so this asks whether even the best row is half wrong.
            misfit = (features @ self.W_tmp).clip(0, 1) - self._rows[scores.argmax(axis=1)]
            unknown = (misfit**2).sum(axis=1) >= len(self.descriptions.attributes)
        odds = probabilities(scores, self._temperature)
        return Matches(odds, unknown, self._excuses(features), features @ self.W)
