"""The back-test page: the gateway's engine on recordings, against their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path

import numpy as np

from faultlore_edge.core.engine import Engine
from faultlore_edge.core.events import sentence
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.durations import duration
from faultlore_edge.export import Export
from faultlore_schemas.files import zone_named
from faultlore_trainer.progress import progress
from faultlore_trainer.recordings.labels import Label
from faultlore_trainer.report.drawing import KEY, house_style, moment
from faultlore_trainer.report.outcomes import Outcome, most_telling, outcomes_of
from faultlore_trainer.report.pages import Matrix, number, write_page
from faultlore_trainer.report.peaks import Peaks
from faultlore_trainer.report.quality import Quality, add_findings, worst_first
from faultlore_trainer.report.tally import Tally
from faultlore_trainer.report.timeline import Timeline
from faultlore_trainer.report.traces import add_traces, traces_chart
from faultlore_trainer.report.track import Track, follow
from faultlore_trainer.report.truth import Vocabulary, row_truth
from faultlore_trainer.scoring import read_for

SENSORS_AT_A_GLANCE = 30
MOST_EPISODES_LISTED = 5000
DAY_SECONDS = 86400


@dataclass(frozen=True)
class Clock:
    """Steps in the plant's own terms. Without times, they are rows."""

    step_seconds: float | None
    zone: tzinfo

    def at(self, track: Track, step: int) -> str:
        if not track.timed:
            return f"row {track.rows[step]}"
        return f"{moment(int(track.times[step]), self.zone):%Y-%m-%d %H:%M:%S}"

    def lasting(self, steps: float) -> str:
        return duration(steps * self.step_seconds) if self.step_seconds else f"{steps:,.0f} rows"

    @property
    def period(self) -> str:
        return "day" if self.step_seconds else "1,000 rows"

    def rate(self, count: int, steps: int) -> str:
        period = DAY_SECONDS / self.step_seconds if self.step_seconds else 1000
        return number(count * period / steps if steps else None)


def write_backtest_page(
    export: Export,
    knowledge: Knowledge,
    files: Sequence[Path],
    labels: Sequence[Label],
    out: Path,
    most_drawn: int,
) -> None:
    """One recording is in memory at a time. At most `most_drawn` episodes get charts."""
    layout, options = export.layout, export.manifest.reading
    vocabulary = Vocabulary(knowledge.matcher.faults, (label.fault for label in labels))
    peaks = Peaks(len(layout))
    tracks: list[Track] = []
    outcomes: list[Outcome] = []
    quality = [Quality(name) for name in layout.names]
    for path in progress(files, "scoring the recordings"):
        recording = read_for(export, path).arranged(layout)
        truth = row_truth(recording, labels, vocabulary, options)
        engine = Engine(export, knowledge)
        track = follow(engine, recording, truth, vocabulary, peaks, sum(map(len, tracks)))
        outcomes += outcomes_of(track, vocabulary, len(outcomes) + 1)
        # An episode that is not among the most telling so far will not be at the end.
        candidates = [x.episode for x in most_telling(outcomes, most_drawn) if x.track is track]
        add_traces(engine, recording, track, candidates)
        add_findings(quality, recording, track, export.manifest.intake.running)
        tracks.append(track)
        del recording  # before the next is read
    tally = Tally(tracks, outcomes, vocabulary)
    drawn = most_telling(outcomes, most_drawn)
    zone = zone_named(options.timezone)
    timeline = Timeline(tracks, peaks, zone)
    named = [layout.names.index(name) for x in drawn for name in x.episode.sensors]
    worst = peaks.worst_first(named)
    with house_style():
        write_page(
            "backtest.html",
            out,
            export=export,
            sentence=sentence,
            colours=KEY,
            sheet=knowledge.sheet,
            changed_sheet=knowledge.version > 0,
            attributes_learned=bool(knowledge.memory.seen),
            labels=labels[0].source if labels else None,
            clock=Clock(_step_seconds(tracks), zone),
            tracks=tracks,
            tally=tally,
            matrix=_matrix(tally, vocabulary),
            listed=most_telling(outcomes, max(MOST_EPISODES_LISTED, most_drawn)),
            drawn=drawn,
            quality=worst_first(quality),
            timeline=timeline.diagnoses(vocabulary, drawn),
            heat_map=partial(timeline.heat_map, layout.names),
            worst=worst[:SENSORS_AT_A_GLANCE],
            others=worst[SENSORS_AT_A_GLANCE:],
            traces=partial(traces_chart, zone=zone),
        )


def _step_seconds(tracks: Sequence[Track]) -> float | None:
    if not all(track.timed for track in tracks):
        return None
    gaps = np.concatenate([np.diff(track.times) for track in tracks])
    return float(np.median(gaps)) / 1e9 if len(gaps) else None


def _matrix(tally: Tally, vocabulary: Vocabulary) -> Matrix:
    names = vocabulary.names
    shares = {
        name: {names[answer]: row[answer] / row.sum() for answer in np.flatnonzero(row)}
        for name, row in zip(names, tally.confusion, strict=True)
        if row.any()
    }
    right = [names[answer] for answer in vocabulary.right_answer]
    return Matrix(shares, dict(zip(names, right, strict=True)))
