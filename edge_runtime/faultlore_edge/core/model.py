"""An export's fitted parts, ready to run. Immutable, so any number of assets can share one."""

from collections.abc import Mapping

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.detection import DetectionModels, Detector
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.knowledge import Knowledge, Matching
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.matching import Matcher
from faultlore_edge.core.memory import Memory
from faultlore_edge.core.steps import Steps
from faultlore_edge.core.windows import along_run, trusted, unbroken_runs
from faultlore_schemas.manifest import EXTRACTOR_FILE, Manifest
from faultlore_schemas.sheet import FaultSheet

BLOCK, BLOCK_VALUES, SMALLEST_BLOCK = 256, 2**14, 16
"""Steps per inference call: enough to amortise the call, few enough to need little memory."""
PROBE_STEPS = 3


class Model:
    def __init__(
        self, identity: str, manifest: Manifest, files: Mapping[str, bytes], memory: Memory
    ) -> None:
        self.id = identity
        self.manifest = manifest
        self.layout = Layout(manifest.sensors)
        self.block = min(max(BLOCK_VALUES // self.layout.frame_width, SMALLEST_BLOCK), BLOCK)
        self.extractor_layout = Layout(manifest.sensors[: manifest.extractor_sensors])
        self._extractor = Graph(files[EXTRACTOR_FILE])
        self._recipe_files = files if manifest.bdmaff else {}
        detection = manifest.detection
        self.detection = DetectionModels(self.layout, detection, files) if detection else None
        self.detection_window = detection.window if detection else 1
        self.warm_up = max(manifest.diagnosis.warm_up, self.detection_window)
        self.window = max(manifest.diagnosis.window, self.detection_window)
        self.knowledge = self.knowing(manifest.sheet, memory, 0)

    def knowing(self, sheet: FaultSheet, memory: Memory, version: int) -> Knowledge:
        settings = self.manifest.diagnosis
        matcher: Matching
        if self.manifest.bdmaff:
            from faultlore_edge.core.bdmaff import BdmaffMatcher

            files = self._recipe_files
            matcher = BdmaffMatcher(sheet, memory, settings, self.manifest.bdmaff, files)
        else:
            matcher = Matcher(sheet, memory, settings, self.extractor_layout)
        return Knowledge(sheet, memory, version, matcher)

    def extract(self, sequence: Floats) -> Floats:
        """The features of each full window of a sequence of frames."""
        return self._extractor(sequence[:, : self.extractor_layout.frame_width])[0]

    def run_features(self, frames: Floats, onset: int = 0) -> Floats:
        """The features that the engine would rank along an unbroken run, from `onset` on."""
        settings = self.manifest.diagnosis
        features = along_run(self.extract, settings.window, frames, self.block)
        return features[max(onset, settings.warm_up - 1) :]

    def features(self, steps: Steps, onset: int = 0) -> Floats:
        """The features of a raw stretch whose steps before `onset` only lead up to it."""
        frames = trusted(self.layout, self.layout.frames(steps.values), steps.status)
        parts = [
            self.run_features(frames[run], int(np.searchsorted(run, onset)))
            for run in unbroken_runs(steps)
        ]
        return np.concatenate(parts) if parts else np.empty((0, 0))

    def probe(self, values: Floats) -> dict[str, Floats]:
        """What each fitted part makes of some raw steps, repeated as needed: the self-test."""
        values = np.resize(values, (self.window - 1 + PROBE_STEPS, self.layout.raw_width))
        frames = self.layout.frames(values)
        features = self.extract(frames)[-PROBE_STEPS:]
        outputs = {"features": features}
        if self.detection:
            status = np.zeros((PROBE_STEPS, len(self.layout)), np.uint8)
            sequence = frames[self.window - self.detection_window :]
            outputs["scores"] = Detector(self.detection).detect(sequence, status).scores
        return outputs
