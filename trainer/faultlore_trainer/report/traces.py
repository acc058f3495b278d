"""The readings around an episode, against their healthy band."""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from faultlore_edge.core.arrays import Floats
from faultlore_edge.core.engine import Engine
from faultlore_edge.core.model import Model
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.intake import recording_steps
from faultlore_trainer.recordings.recording import Recording
from faultlore_trainer.report.drawing import ALARM, BAND, INK, WIDTH, short, svg, ticks
from faultlore_trainer.report.episodes import SENSORS_TRACED, Episode, Trace
from faultlore_trainer.report.track import Track
from faultlore_trainer.report.truth import NO_FAULT

POINTS = 300
LEAST_CONTEXT = 60
"""Steps shown before and after an episode."""
BAND_PERCENTILES = (0.5, 99.5)


def surroundings(track: Track, episode: Episode) -> slice:
    margin = max(LEAST_CONTEXT, len(episode) // 3)
    return slice(max(episode.start - margin, 0), min(episode.stop + margin, len(track)))


def add_traces(
    engine: Engine, recording: Recording, track: Track, drawn: Sequence[Episode]
) -> None:
    """Which sensors matter is known only afterwards, so this goes over the grid a second time."""
    model, layout = engine.model, engine.model.layout
    wanted = {episode: episode.worth_tracing(engine.knowledge.sheet, layout) for episode in drawn}
    parts: dict[int, list[Floats]] = {i: [] for sensors in wanted.values() for i in sensors}
    if not parts:
        return
    for steps in recording_steps(layout, model.manifest.intake, recording):
        for i, pieces in parts.items():
            pieces.append(_level(layout.sensors[i], steps.values[:, layout.raw_spans[i]]))
    healthy = (track.said == NO_FAULT) & (track.truth <= NO_FAULT)
    for episode, sensors in wanted.items():
        for i in sensors:
            levels, sensor = np.concatenate(parts[i]), layout.sensors[i]
            title, band = (
                short(sensor.name, 34) + _measure(sensor),
                _band(model, i, levels[healthy]),
            )
            episode.traces.append(_trace(title, levels, surroundings(track, episode), band))


def _measure(sensor: Sensor) -> str:
    if sensor.length == 1:
        return ""
    return ", mean of each cycle" if sensor.transform == "raw" else ", RMS"


def _level(sensor: Sensor, samples: Floats) -> Floats:
    """One number for each step, as `_measure` names it."""
    level: Floats = samples.mean(axis=1) if sensor.transform == "raw" else samples.std(axis=1)
    return level


def _band(model: Model, sensor: int, healthy: Floats) -> tuple[float, float] | None:
    """As in training. For a waveform's RMS there is only this recording's healthy time to go by."""
    manifest = model.manifest
    if manifest.detection and manifest.sensors[sensor].transform == "raw":
        return manifest.intake.limits[sensor].band
    if not len(healthy := healthy[np.isfinite(healthy)]):
        return None
    low, high = np.percentile(healthy, BAND_PERCENTILES)
    return float(low), float(high)


def _trace(title: str, levels: Floats, span: slice, band: tuple[float, float] | None) -> Trace:
    shown = levels[span]
    starts = np.arange(0, len(shown), -(-len(shown) // POINTS))
    low, high = np.fmin.reduceat(shown, starts), np.fmax.reduceat(shown, starts)
    return Trace(title, span.start + starts, low, high, band)


def traces_chart(track: Track, episode: Episode, zone: tzinfo) -> Markup:
    figure = Figure((WIDTH, 1.75))
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.16, "top": 0.86, "wspace": 0.24}
    grid = figure.add_gridspec(1, SENSORS_TRACED, **margins)
    span = surroundings(track, episode)
    marks = ticks(track, span, 4, zone)
    for panel, trace in enumerate(episode.traces):
        axes = figure.add_subplot(grid[panel])
        axes.text(0, 1.05, trace.title, transform=axes.transAxes, weight="bold")
        if trace.band:
            axes.axhspan(*trace.band, color=BAND, linewidth=0)
        axes.hlines(0.975, episode.start, episode.stop, ALARM, transform=axes.get_xaxis_transform())
        axes.axvline(episode.start, color=ALARM, linewidth=0.6)
        extremes = np.column_stack([trace.low, trace.high]).ravel()
        axes.plot(trace.steps.repeat(2), extremes, color=INK, linewidth=0.7)
        axes.use_sticky_edges = False
        axes.margins(y=0.12)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.set_xticks(list(marks), list(marks.values()))
        axes.set_xlim(span.start, span.stop)
    return svg(figure)
