"""How fit each sensor's data is to learn from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.health import levels_of
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.running import UNKNOWN, Rule
from faultlore_edge.core.stuck import END_STOPS
from faultlore_edge.durations import duration
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.detection.record import is_counter
from faultlore_trainer.intake import MIN_CHANGES, error_codes, usual_interval
from faultlore_trainer.recordings.recording import Recording

Grade = Literal["good", "fair", "poor"]
GRADES: tuple[Grade, ...] = ("good", "fair", "poor")
Kind = Literal[
    "missing",
    "constant",
    "gaps",
    "monotonic",
    "several modes",
    "too short",
    "frozen",
    "error codes",
]

NOTABLE_MISSING, POOR_MISSING = 0.01, 0.2
GAP_INTERVALS = 10
ENOUGH_VALUES, ENOUGH_CYCLES = 300, 50
FROZEN_VALUES = 50
SURVEYED_VALUES = 20_000
MODE_GAP = 0.15
"""Two modes have a stretch between them this wide, as a share of the range, and nearly empty."""
DRIVE_WORDS = ("running", "speed|rpm|drehzahl", "current|amps|power|strom")
AT_REST = 0.1


class Finding(NamedTuple):
    kind: Kind
    grade: Grade
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True)
class SensorGrade:
    name: str
    findings: tuple[Finding, ...]

    @property
    def grade(self) -> Grade:
        return max((finding.grade for finding in self.findings), key=GRADES.index, default="good")


@dataclass(frozen=True)
class _Piece:
    clock: Ints
    """Each row's time, or its number where there are no times or the rows are cycles."""
    timed: bool
    levels: Floats
    running: Bools


def layout_of(recording: Recording) -> Layout:
    pairs = zip(recording.sensors, recording.lengths, strict=True)
    return Layout([Sensor(name=name, length=length) for name, length in pairs])


def grade_recording(recording: Recording, running: str | None = None) -> list[SensorGrade]:
    return grade_sensors(layout_of(recording), [(recording, slice(None))], running)


def grade_sensors(
    layout: Layout, parts: Sequence[tuple[Recording, slice]], running: str | None = None
) -> list[SensorGrade]:
    """Over some rows of recordings arranged for `layout`. `running` is a rule for the machine."""
    rule = Rule(running, layout) if running else None
    pieces = []
    for recording, rows in parts:
        levels = levels_of(layout, recording.values[rows])
        times = None if layout.cyclic else recording.times
        clock = np.arange(len(levels)) if times is None else times[rows]
        on = rule.truth(levels) >= UNKNOWN if rule else np.ones(len(levels), dtype=bool)
        pieces.append(_Piece(clock, times is not None, levels, on))
    grades = []
    for i, (name, span) in enumerate(zip(layout.names, layout.raw_spans, strict=True)):
        columns = [np.ascontiguousarray(piece.levels[:, i]) for piece in pieces]
        values = np.concatenate([c[p.running] for c, p in zip(columns, pieces, strict=True)])
        codes = error_codes(values)
        coded = np.isin(values, codes)
        flat = not layout.cyclic or all(_is_flat(r.values[rows, span]) for r, rows in parts)
        findings = (
            *_coverage(pieces, columns),
            *_amount(values, layout.cyclic),
            *_behaviour(values[~np.isnan(values) & ~coded], flat),
            *(Finding("error codes", "fair", f"{(values == c).sum()} × {c:.10g}") for c in codes),
        )
        grades.append(SensorGrade(name, findings))
    return grades


def resting_rule(recordings: Iterable[Recording]) -> str | None:
    """A running rule, if a sensor that tells of speed or load dwells near zero at times."""
    for recording in recordings:
        levels = levels_of(layout_of(recording), recording.values)
        for words in DRIVE_WORDS:
            for i, name in enumerate(recording.sensors):
                if not re.search(words, name, re.I):
                    continue
                values = levels[:, i][~np.isnan(levels[:, i])]
                modes = _modes(values) if len(values) > 1 else None
                if modes and abs(modes[0]) < AT_REST * modes[1]:
                    limit = float(f"{modes[1] / 4:.1g}")
                    return f"{name if name.isidentifier() else repr(name)} > {limit:g}"
    return None


def _is_flat(samples: Floats) -> bool:
    return not (np.ptp(samples, axis=1) > 0).any()


def _coverage(pieces: Sequence[_Piece], columns: Sequence[Floats]) -> Iterator[Finding]:
    """Judged by the sensor's own usual interval, so a slow sensor is not a missing one."""
    present = [np.flatnonzero(~np.isnan(column)) for column in columns]
    waits = [np.diff(piece.clock[rows]) for piece, rows in zip(pieces, present, strict=True)]
    every_wait = np.concatenate(waits)
    if not len(every_wait):
        return
    usual = usual_interval(every_wait[:: 1 + len(every_wait) // SURVEYED_VALUES])
    absent, gaps = 0.0, []
    for piece, rows, wait in zip(pieces, present, waits, strict=True):
        clock = piece.clock
        # Where the whole file pauses no row lacks a value: that is a gap, and nothing is missing.
        absent += np.minimum(np.diff(rows) - 1, (wait / usual - 0.5).clip(0) // 1).sum()
        ends = [clock[rows[0]] - clock[0], clock[-1] - clock[rows[-1]]] if len(rows) else []
        absent += sum(end // usual for end in ends) if ends else np.ptp(clock) // usual + 1
        gaps += [(gap, piece.timed) for gap in wait[wait >= GAP_INTERVALS * usual].tolist()]
    share = absent / (absent + sum(map(len, present)))
    if share >= NOTABLE_MISSING:
        yield Finding("missing", "poor" if share >= POOR_MISSING else "fair", f"{share:.0%}")
    if gaps:
        longest, timed = max(gaps)
        size = duration(longest / 1e9) if timed else f"{longest - 1} rows"
        yield Finding("gaps", "fair", f"{len(gaps)}, the longest {size}")


def _amount(values: Floats, cyclic: bool) -> Iterator[Finding]:
    count = int(np.count_nonzero(~np.isnan(values)))
    enough, what = (ENOUGH_CYCLES, "cycles") if cyclic else (ENOUGH_VALUES, "values")
    if not count:
        yield Finding("missing", "poor", "100%")
    elif count < enough:
        detail = f"{count} {what}, where {enough} or more are wanted"
        yield Finding("too short", "poor" if count < enough / 3 else "fair", detail)


def _behaviour(values: Floats, flat_within_cycles: bool) -> Iterator[Finding]:
    if len(values) < 2:
        return
    if values.min() == values.max():
        if flat_within_cycles:
            yield Finding("constant", "poor", f"always {values[0]:g}")
    elif is_counter(values):
        way = "rises" if values[-1] > values[0] else "falls"
        yield Finding("monotonic", "fair", f"only ever {way}")
    else:
        if modes := _modes(values):
            yield Finding("several modes", "fair", "around {:.4g} and {:.4g}".format(*modes))
        yield from _frozen(values)


def _frozen(values: Floats) -> Iterator[Finding]:
    """Of a sensor that otherwise changes with nearly every sample."""
    starts = np.flatnonzero(np.diff(values, prepend=np.inf))
    lengths = np.diff(starts, append=len(values))
    longest = (lengths * ~np.isin(values[starts], END_STOPS)).argmax()
    value, length = values[starts[longest]], lengths[longest]
    lively = len(starts) >= MIN_CHANGES and np.quantile(lengths, 0.9) == 1
    if lively and length >= FROZEN_VALUES and value not in END_STOPS:
        yield Finding("frozen", "fair", f"at {value:g} for {length:,} values")


def _modes(values: Floats) -> tuple[float, float] | None:
    """The typical values on both sides of the emptiest stretch, if the sensor dwells on each."""
    sample = values[:: 1 + len(values) // SURVEYED_VALUES]
    marks = np.quantile(sample, np.linspace(0.01, 0.99, 99))
    widths = marks[4:-2] - marks[2:-4]
    low, high = marks[widths.argmax() + 2], marks[widths.argmax() + 4]
    levels = np.unique(sample)
    one_digit = len(levels) > 2 and high - low <= 2 * np.diff(levels).min()
    above = values > (low + high) / 2
    dwells = np.count_nonzero(np.diff(above)) < min(above.sum(), (~above).sum()) / 10
    if high - low <= MODE_GAP * (marks[-1] - marks[0]) or one_digit or not dwells:
        return None
    return float(np.median(values[~above])), float(np.median(values[above]))
