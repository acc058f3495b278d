"""Is anything wrong? Each sensor's own autoencoder and the relations between sensors answer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Codes, Floats, Ints
from faultlore_edge.core.autoencoders import Autoencoders
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.relations import Relations
from faultlore_edge.core.smoothing import Average, pace_of
from faultlore_edge.core.steps import Status
from faultlore_edge.core.suspects import Suspects
from faultlore_edge.core.watched import Watched
from faultlore_schemas.detection import RELATIONS_FILE, DetectionSettings

MIN_RATIO, MAX_RATIO = 0.1, 1e6
FLOOR = 1.0
"""No score is lower. Being reconstructed better than usual is no news, and would rank as noise."""
PART_INPUTS, SHORTEST_PART = 40_000, 8
"""A batch is worked through in parts of about this many inputs, which stay in the CPU's cache."""


class Detections(NamedTuple):
    scores: Floats
    """(steps, sensors) smoothed E(NLL) relative to health; NaN without data."""
    uncertainty: Floats
    """(steps, sensors) the same for Var(NLL)."""
    shares: Floats
    """(steps, sensors) the strongest evidence, own or relational, as a share of its limit."""
    level: Floats
    """(steps,) the largest of those."""
    suspect: Ints
    """(steps,) the one sensor that explains the latest trouble, or -1."""


class DetectionModels:
    """The fitted parts, shared by every asset on an export."""

    def __init__(
        self, layout: Layout, settings: DetectionSettings, files: Mapping[str, bytes]
    ) -> None:
        self.watched = Watched(layout)
        self.window = settings.window
        self.pace = pace_of(layout)
        self.part_steps = max(SHORTEST_PART, PART_INPUTS // (self.window * self.watched.width))
        self.autoencoders = Autoencoders(self.watched, settings, files)
        self.relations = Relations.from_bytes(files[RELATIONS_FILE])
        self.waveforms = np.array([sensor.transform != "raw" for sensor in layout.sensors])
        self.healthy = np.array([(s.nll, s.variance, s.nll) for s in settings.sensors]).T
        self.margin = np.array([sensor.limit - 1 for sensor in settings.sensors])
        self.level_limit = np.array([sensor.level_limit for sensor in settings.sensors])


class Detector:
    """One asset's recent evidence. Nothing here learns, so a lasting fault never becomes normal."""

    def __init__(self, models: DetectionModels) -> None:
        self._models = models
        self._suspects = Suspects(models.relations, models.pace, models.waveforms)
        self.restart()

    def restart(self) -> None:
        pace, sensors = self._models.pace, len(self._models.margin)
        self._log_scores = Average(pace.score, np.zeros(2 * sensors))
        self._evidence = Average(pace.evidence, np.zeros(3 * sensors))
        self._suspects.restart()

    def detect(self, frames: Floats, status: Codes) -> Detections:
        """`frames` holds the steps of `status`, led by the `window - 1` steps before them."""
        size, lead = self._models.part_steps, self._models.window - 1
        if len(status) <= size:
            return self._part(frames, status)
        starts = range(0, len(status), size)
        parts = [self._part(frames[i : i + lead + size], status[i : i + size]) for i in starts]
        return Detections(*map(np.concatenate, zip(*parts, strict=True)))

    def _part(self, frames: Floats, status: Codes) -> Detections:
        models, steps, cap = self._models, len(status), self._models.pace.cap
        frames = models.watched.frames(frames)
        ratios = models.autoencoders(frames) / models.healthy
        moments, from_level = ratios[:, :2], ratios[:, 2:]
        own = np.maximum(
            (ratios[:, :1] - from_level - 1) / models.margin, from_level / models.level_limit
        )
        if gaps := np.count_nonzero(unscored := np.isnan(own)):
            own[unscored] = 0
            moments = np.where(unscored, 1, moments)

        # Averaging logarithms forgets a huge score nearly as soon as a small one.
        logs = np.log(np.minimum(np.maximum(moments, MIN_RATIO), MAX_RATIO)).reshape(steps, -1)
        scores = np.maximum(np.exp(self._log_scores.follow(logs)), FLOOR).reshape(moments.shape)
        if gaps:
            np.copyto(scores, np.nan, where=unscored)

        levels = models.watched.levels(frames[models.window - 1 :])
        shares = np.concatenate([own, models.relations.evidence(levels)], axis=1)
        capped = np.minimum(np.maximum(shares, -cap), cap).reshape(steps, -1)
        evidence = self._evidence.follow(capped).reshape(shares.shape)
        flagged = status >= Status.STUCK.value
        evidence[:, 0][flagged] = cap
        np.abs(evidence[:, 1], out=evidence[:, 1])
        strongest = evidence.max(axis=1)
        level = strongest.max(axis=1)
        suspects = self._suspects.follow(levels, evidence[:, 0], flagged, level)
        return Detections(scores[:, 0], scores[:, 1], strongest, level, suspects)
