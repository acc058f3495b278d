"""Fitting the default recipe's diagnosis."""

from dataclasses import dataclass

import numpy as np

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.graph import Graph
from faultlore_edge.core.memory import Memory
from faultlore_schemas.diagnosis import DiagnosisSettings, Validation
from faultlore_schemas.names import HEALTHY
from faultlore_schemas.sensors import Transform
from faultlore_trainer.graphs import GraphBuilder
from faultlore_trainer.training_set import TrainingSet


@dataclass(frozen=True)
class FittedDiagnosis:
    extractor: bytes
    memory: Memory
    settings: DiagnosisSettings
    validation: Validation


def sensor_transform(samples: Floats) -> Transform:
    """Whether (cycles, length) samples repeat a shape, or are a waveform with no fixed phase."""
    return "bands" if samples.shape[1] >= 256 else "raw"


def fit_diagnosis(data: TrainingSet, seed: int) -> FittedDiagnosis:
    window = 1 if data.layout.cyclic else 16
    width = data.layout.frame_width
    reference = np.ma.masked_invalid(np.vstack(data.healthy or [e.frames for e in data.episodes]))
    scale = reference.std(axis=0).filled(1)
    g = GraphBuilder("extractor")
    z = g.op("Sub", g.input("frames", ["steps", width]), reference.mean(axis=0).filled(0))
    z = g.op("Div", z, np.where(scale > 1e-9, scale, 1))
    z = g.op("Where", g.op("IsNaN", z), 0.0, z)
    total = g.op("CumSum", g.op("Pad", z, [1, 0, 0, 0]), 0)
    sums = g.op(
        "Sub", g.op("Slice", total, [window], [2**62]), g.op("Slice", total, [0], [-window])
    )
    features = g.op("Pad", g.op("Div", sums, float(window)), [0, 0, 0, 1], 1.0)
    extractor = g.finish({"features": features})
    graph, padding = Graph(extractor), np.full((window - 1, width), np.nan)
    stretches = [(HEALTHY, frames, 0) for frames in data.healthy]
    stretches += [(e.fault, e.frames, e.onset) for e in data.episodes]
    episodes = [(name, graph(np.vstack([padding, x]))[0][onset:]) for name, x, onset in stretches]
    settings = DiagnosisSettings(window=window, warm_up=min(window, 8))
    return FittedDiagnosis(extractor, Memory.fit(width + 1, episodes), settings, Validation())
