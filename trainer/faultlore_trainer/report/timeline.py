"""The timeline and the heat map. Recordings lie side by side on one axis of steps."""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from faultlore_edge.core.arrays import Bools, Ints
from faultlore_edge.core.windows import equal_runs
from faultlore_trainer.report.drawing import (
    ALARM,
    FAINT,
    IDLE,
    INK,
    LABEL,
    RIGHT,
    WIDTH,
    WRONG,
    short,
    svg,
    ticks,
)
from faultlore_trainer.report.outcomes import Outcome
from faultlore_trainer.report.peaks import Peaks
from faultlore_trainer.report.track import Track
from faultlore_trainer.report.truth import NO_ANSWER, NO_FAULT, Vocabulary

MOST_LANES = 24
LEFT, RIGHT_MARGIN, BOTTOM = 2.1, 0.7, 0.3
"""Inches, the same in both charts so that they line up."""
PLOT_WIDTH = WIDTH - LEFT - RIGHT_MARGIN
CHARACTER_WIDTH = 0.075
SCORES = LogNorm(2, 200)
SHADES = ["white", "#fff1c2", "#fdb04f", "#f0562b", "#c2171d", "#67000d"]
HEAT = LinearSegmentedColormap.from_list("heat", SHADES).with_extremes(bad=FAINT)
NOTABLE_SHARE = 0.2
"""Of a bin's steps in alarm. A diagnosis with less, as at an onset, would be blown out of scale."""


class Timeline:
    def __init__(self, tracks: Sequence[Track], peaks: Peaks, zone: tzinfo) -> None:
        self._tracks, self._peaks, self._zone = tracks, peaks, zone
        self._steps = sum(map(len, tracks))

    def diagnoses(self, vocabulary: Vocabulary, drawn: Sequence[Outcome]) -> Markup:
        """A lane for each fault, where its labels and its diagnoses meet or fail to."""
        truth = np.concatenate([track.truth for track in self._tracks])
        said = np.concatenate([track.said for track in self._tracks])
        wrong = (truth != NO_ANSWER) & (said != vocabulary.right_answer[truth])
        lanes = _lanes(vocabulary, np.concatenate([truth, said]))
        figure, axes = self._chart(["episode", "alarm", *lanes, "not judged"], 0.24)
        in_alarm = self._binned(said > NO_FAULT)
        self._bars(axes, 1, in_alarm > 0, ALARM, 0.5)
        for lane, codes in enumerate(lanes.values(), 2):
            diagnosed = np.isin(said, codes)
            self._bars(axes, lane, self._binned(np.isin(truth, codes)) > 0, LABEL, 0.86)
            for steps, colour in ((diagnosed & wrong, WRONG), (diagnosed & ~wrong, RIGHT)):
                self._bars(axes, lane, self._binned(steps) > NOTABLE_SHARE * in_alarm, colour, 0.36)
        self._bars(axes, len(lanes) + 2, self._binned(said == NO_ANSWER) > 0, IDLE, 0.36)
        axes.hlines(np.arange(len(lanes) + 2) + 0.5, 0, self._steps, FAINT, linewidth=0.4)
        free_from = 0.0
        for outcome in drawn:
            text, at = str(outcome.number), outcome.track.offset + outcome.episode.start
            if at >= free_from:
                axes.text(at, 0.05, text, va="center", color=RIGHT, url=f"#episode-{text}")
                free_from = at + self._steps_for(text + " ")
        return svg(figure)

    def heat_map(self, names: Sequence[str], sensors: Ints) -> Markup:
        row_height = 0.22 if len(sensors) < 20 else 0.16
        figure, axes = self._chart([names[i] for i in sensors], row_height)
        grid, width = self._peaks.grid, self._peaks.width
        extent = (0, len(grid) * width, len(sensors) - 0.5, -0.5)
        scores = np.maximum(grid[:, sensors].T, 1)  # a score of 0 has no logarithm
        image = axes.imshow(
            scores, HEAT, SCORES, aspect="auto", interpolation="none", extent=extent
        )
        share = min(1.6 / (len(sensors) * row_height), 1)
        key = figure.colorbar(image, cax=axes.inset_axes((1.01, 1 - share, 0.012, share)))
        key.set_ticks([2, 20, 200], labels=["2", "20", "200+"])
        key.minorticks_off()
        return svg(figure)

    def _chart(self, rows: Sequence[str], row_height: float) -> tuple[Figure, Axes]:
        tracks = self._tracks
        names = [short(track.path.name, 24) for track in tracks] if tracks[1:] else []
        slanted = any(self._steps_for(n) > len(t) for n, t in zip(names, tracks, strict=False))
        top = 0.1 if not names else 0.2 + 0.05 * max(map(len, names)) if slanted else 0.3
        height = top + len(rows) * row_height + BOTTOM
        figure = Figure((WIDTH, height))
        box = LEFT / WIDTH, BOTTOM / height, PLOT_WIDTH / WIDTH, 1 - (top + BOTTOM) / height
        axes = figure.add_axes(box, xlim=(0, self._steps), ylim=(len(rows) - 0.5, -0.5), yticks=[])
        for position, row in enumerate(rows):  # far quicker than ticks, with hundreds of rows
            axes.text(-0.006 * self._steps, position, short(row), ha="right", va="center")
        marks = {
            track.offset + step: text
            for track in tracks
            for step, text in self._ticks(track).items()
        }
        axes.set_xticks(list(marks), list(marks.values()))
        borders = [track.offset for track in tracks[1:]]
        axes.vlines(borders, -0.5, len(rows) - 0.5, INK, linewidth=0.3)
        free_from = 0.0
        for name, track in zip(names, tracks, strict=False):
            if track.offset >= free_from:
                angle = 50 if slanted else 0
                at = track.offset + (min(len(track) / 2, self._steps_for("xx")) if slanted else 0)
                axes.text(at, -0.7, name, size=8, rotation=angle, rotation_mode="anchor")
                free_from = track.offset + self._steps_for("xx")
        return figure, axes

    def _ticks(self, track: Track) -> dict[float, str]:
        return ticks(track, slice(0, len(track)), 11 * len(track) // self._steps, self._zone)

    def _steps_for(self, text: str) -> float:
        """How many steps a text covers."""
        return len(text) * CHARACTER_WIDTH / PLOT_WIDTH * self._steps

    def _binned(self, on: Bools) -> Ints:
        """Counted in the heat map's bins, so that one step in a year still shows."""
        return np.add.reduceat(on, np.arange(0, len(on), self._peaks.width), dtype=np.int64)

    def _bars(self, axes: Axes, lane: int, binned: Bools, colour: str, height: float) -> None:
        width = self._peaks.width
        runs = [run for run in equal_runs(binned) if binned[run.start]]
        spans = [(run.start * width, (run.stop - run.start) * width) for run in runs]
        axes.broken_barh(spans, (lane - height / 2, height), facecolors=colour)


def _lanes(vocabulary: Vocabulary, codes: Ints) -> dict[str, list[int]]:
    """The commonest faults by name, and the rest together."""
    present, counts = np.unique(codes[codes > NO_FAULT], return_counts=True)
    commonest = present[(-counts).argsort(kind="stable")].tolist()
    lanes = {vocabulary.names[code]: [code] for code in sorted(commonest[:MOST_LANES])}
    if rest := commonest[MOST_LANES:]:
        lanes[f"{len(rest)} other faults"] = rest
    return lanes
