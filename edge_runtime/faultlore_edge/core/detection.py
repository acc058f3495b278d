"""Is anything wrong? Each sensor's own autoencoder and the relations between sensors answer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Codes, Floats, Ints
from faultlore_edge.core.autoencoders import Autoencoders
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.relations import Relations, sensor_levels
from faultlore_edge.core.smoothing import CYCLES, ROWS, Average
from faultlore_edge.core.steps import Status
from faultlore_edge.core.suspects import NOBODY, suspect
from faultlore_edge.core.windows import Lookback
from faultlore_schemas.detection import RELATIONS_FILE, DetectionSettings

MAX_SCORE = 1e6
"""An absurd reading is forgotten as quickly as one this large."""


class Detections(NamedTuple):
    scores: Floats
    """(steps, sensors) smoothed E(NLL) relative to health; NaN without data."""
    uncertainty: Floats
    """(steps, sensors) the same for Var(NLL)."""
    level: Floats
    """(steps,) the strongest evidence as a share of its limit."""
    suspect: Ints
    """(steps,) the one sensor that explains the latest trouble, or NOBODY."""


class DetectionModels:
    """The fitted parts, shared by every asset on an export."""

    def __init__(
        self, layout: Layout, settings: DetectionSettings, files: Mapping[str, bytes]
    ) -> None:
        self.layout = layout
        self.window = settings.window
        self.pace = CYCLES if layout.cyclic else ROWS
        self.autoencoders = Autoencoders(layout, settings, files)
        self.relations = Relations.from_bytes(files[RELATIONS_FILE])
        self.healthy = np.array([(s.nll, s.variance) for s in settings.sensors]).T
        self.margin = np.array([sensor.limit - 1 for sensor in settings.sensors])


class Detector:
    """One asset's recent evidence. Nothing here learns, so a lasting fault never becomes normal."""

    def __init__(self, models: DetectionModels) -> None:
        self._models = models
        self._suspect = NOBODY
        self.restart()

    def restart(self) -> None:
        pace, sensors = self._models.pace, len(self._models.layout)
        self._scores = Average(pace.score, np.ones(2 * sensors))
        self._evidence = Average(pace.evidence, np.zeros(3 * sensors))
        self._span = round(2 / pace.evidence) - 1
        self._recent = Lookback(self._span, sensors)

    def detect(self, frames: Floats, status: Codes) -> Detections:
        """`frames` holds the steps of `status`, led by the `window - 1` steps before them."""
        models, (steps, sensors) = self._models, status.shape
        ratios = np.minimum(models.autoencoders(frames) / models.healthy, MAX_SCORE)
        unscored = np.isnan(ratios)
        ratios[unscored] = 1
        scores = self._scores.follow(ratios.reshape(steps, -1)).reshape(ratios.shape)
        scores[unscored] = np.nan

        levels = sensor_levels(models.layout, frames[models.window - 1 :])
        own = (ratios[:, :1] - 1) / models.margin
        evidence = np.concatenate([own, models.relations.evidence(levels)], axis=1)
        capped = evidence.reshape(steps, -1).clip(-models.pace.cap, models.pace.cap)
        smoothed = self._evidence.follow(capped).reshape(evidence.shape)
        np.abs(smoothed[:, 1], out=smoothed[:, 1])
        flagged = status >= Status.STUCK
        smoothed[:, 0][flagged] = models.pace.cap
        level = smoothed.max(axis=(1, 2))

        recent = self._recent.extend(levels)
        suspects = np.empty(steps, np.int64)
        for step, beyond in enumerate((level > 1).tolist()):
            if beyond:
                span = recent[step : step + self._span]
                self._suspect = suspect(models.relations, span, smoothed[step, 0], flagged[step])
            suspects[step] = self._suspect
        return Detections(scores[:, 0], scores[:, 1], level, suspects)
