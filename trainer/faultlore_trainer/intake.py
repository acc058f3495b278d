"""The grid and the limits of sensor health, found from recordings; and recordings as steps."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from faultlore_edge.core.arrays import Bools, Floats, Ints
from faultlore_edge.core.health import LARGEST, Health, levels_of
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.running import Rule, RunningState
from faultlore_edge.core.steps import Steps
from faultlore_edge.core.stuck import END_STOPS
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.intake import (
    MIN_STEP_SECONDS,
    IntakeOptions,
    IntakeSettings,
    SensorLimits,
    SensorOptions,
)
from faultlore_trainer.gridding import gridded_rows, step_numbers
from faultlore_trainer.recordings.recording import Recording

SURVEY_VALUES, SURVEY_BLOCKS = 20_000_000, 16
"""A larger record is surveyed in evenly spread blocks."""
SPREAD_CYCLES = 50
DEFAULT_SETTLE_STEPS = 10
ROUTINE_SHARE = 0.05
"""Silence before more than this share of the steps is how the asset reports, not a gap."""
HOLD_FACTOR = 3
STUCK_FACTOR, MIN_STUCK_REPEATS, MIN_CHANGES = 4, 10, 30
COUNTER_SHARE = 0.05
"""A sensor is a counter if fewer of its changes than this go the other way."""
RANGE_SIZES, RANGE_SPANS = 10, 100
"""Out of range is this many times a sensor's size, and its healthy span, beyond its values."""
ERROR_CODES = (
    *(999, 999.25, 999.9, 999.99, 9999, 9999.9, 99999, 999999),
    *(3276.7, 3276.8, 6553.5, 2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1),
)
"""What loggers and input cards write for "no reading", with either sign."""


def recording_steps(
    layout: Layout, settings: IntakeSettings, recording: Recording
) -> Iterator[Steps]:
    """`recording` is already arranged for `layout`."""
    health = Health(layout, settings)
    return map(health.assess, gridded_rows(recording, None if layout.cyclic else settings.step_ns))


def fit_intake(
    layout: Layout,
    recordings: Sequence[Recording],
    healthy_slices: Sequence[Sequence[slice]],
    options: IntakeOptions,
    base: IntakeSettings | None = None,
    refit: Collection[int] = (),
) -> IntakeSettings:
    """A `base` keeps its grid, and the limits of its sensors other than those in `refit`."""
    pairs = zip(recordings, healthy_slices, strict=True)
    parts = [(recording, part) for recording, slices in pairs for part in slices]
    everything = survey([(recording, slice(None)) for recording in recordings])
    pieces = survey(parts) if parts else everything
    zeros = np.any([(levels_of(layout, piece.values) == 0).any(axis=0) for piece in everything], 0)
    levels = [levels_of(layout, piece.values) for piece in pieces]
    step = base.step_seconds if base else options.step_seconds or usual_step(pieces, levels)
    numbers = [numbered(piece, None if layout.cyclic else step) for piece in pieces]
    settle = settle_steps(options, step)
    text = options.running
    if base and not text:
        text, settle = base.running, base.settle_steps
    rule = Rule(text, layout) if text else None
    running = [
        RunningState(rule, settle).update(level, number) if rule else np.ones(len(level), bool)
        for level, number in zip(levels, numbers, strict=True)
    ]
    quiet, staggered = (base.quiet_steps, base.staggered) if base else rhythm(numbers)
    # A gap of the whole asset says nothing about how often one sensor reports.
    clocks = [np.diff(number, prepend=0).clip(max=quiet + 1).cumsum() for number in numbers]
    limits = dict(enumerate(base.limits if base else ()))
    for position, sensor in enumerate(layout.sensors):
        if position in refit or position not in limits:
            columns = [level[:, position] for level in levels]
            spread = usual_spread(pieces, position) if sensor.length > 1 else None
            fitted = sensor_limits(columns, clocks, running, spread)
            limits[position] = fitted.model_copy(update={"reads_zero": bool(zeros[position])})
    for name, wishes in options.sensors.items():
        if (found := layout.position(name)) is None:
            raise FaultloreError(f"[intake.sensors] names {name!r}, which is not a sensor")
        limits[found] = overruled(limits[found], wishes)
    return IntakeSettings(
        step_seconds=step,
        quiet_steps=quiet,
        staggered=staggered,
        running=text,
        settle_steps=settle,
        limits=tuple(limits.values()),
    )


def rhythm(numbers: Sequence[Ints]) -> tuple[int, bool]:
    """How many silent steps are usual, and whether any step has several rows."""
    advances = np.concatenate([np.diff(number) for number in numbers])
    silences = advances[advances > 0] - 1
    routine = np.count_nonzero(silences) > ROUTINE_SHARE * len(silences)
    quiet = HOLD_FACTOR * math.ceil(np.quantile(silences, 0.99)) if routine else 0
    return quiet, bool((advances == 0).any())


def survey(parts: Sequence[tuple[Recording, slice]]) -> list[Recording]:
    share = SURVEY_VALUES / max(1, sum(recording.values[part].size for recording, part in parts))
    pieces = []
    for recording, part in parts:
        rows = range(len(recording))[part]
        stride = max(1, math.ceil(len(rows) / (SURVEY_BLOCKS if share < 1 else 1)))
        for start in rows[::stride]:
            cut = slice(start, min(rows.stop, start + math.ceil(stride * min(share, 1))))
            times = None if recording.times is None else recording.times[cut]
            pieces.append(replace(recording, times=times, values=recording.values[cut]))
    return pieces


def usual_step(pieces: Sequence[Recording], levels: Sequence[Floats]) -> float | None:
    """The usual interval, in seconds, of the fastest of the sensors that report often."""
    pairs = zip(pieces, levels, strict=True)
    timed = [(piece.times, ~np.isnan(level)) for piece, level in pairs if piece.times is not None]
    counts = np.sum([came.sum(axis=0) for _, came in timed], axis=0)
    steps = []
    for sensor in np.argsort(-counts, kind="stable")[:5] if timed else ():
        intervals = np.concatenate([np.diff(times[came[:, sensor]]) for times, came in timed])
        if len(intervals) and 2 * counts[sensor] >= counts.max():
            steps.append(usual_interval(intervals))
    return max(min(steps) / 1e9, MIN_STEP_SECONDS) if steps else None


def usual_interval(intervals: Ints) -> float:
    """Unmoved by gaps and by skipped samples, and a round number under jitter."""
    usual = float(np.quantile(intervals, 0.25, method="nearest"))
    for _ in range(3):
        near = intervals[abs(intervals - usual) <= usual / 2]
        usual = float(near.mean())
    doubt = 3 * float(near.std()) / math.sqrt(len(near))
    unit = next((size for size in (3600e9, 60e9) if usual + doubt >= size), 1.0)
    roundings = (float(f"{usual / unit:.{digits}g}") * unit for digits in (1, 2, 3, 4))
    return next((value for value in roundings if abs(value - usual) <= doubt), usual)


def numbered(piece: Recording, step_seconds: float | None) -> Ints:
    if piece.times is None or step_seconds is None:
        return np.arange(len(piece))
    return step_numbers(piece.times, round(step_seconds * 1e9))[0]


def settle_steps(options: IntakeOptions, step_seconds: float | None) -> int:
    if options.settle_seconds is None:
        default = DEFAULT_SETTLE_STEPS if options.running else 0
        return default if options.settle_steps is None else options.settle_steps
    if step_seconds is None:
        raise FaultloreError("the recordings have no times: give settle_steps, not settle_seconds")
    return math.ceil(round(options.settle_seconds / step_seconds, 6))


def usual_spread(pieces: Sequence[Recording], sensor: int) -> float:
    cycles = np.concatenate([piece.samples(sensor)[:SPREAD_CYCLES] for piece in pieces])
    whole = cycles[(abs(cycles) <= LARGEST).all(axis=1)]
    return float(np.median(whole.std(axis=1))) if len(whole) else 0.0


def error_codes(values: Floats) -> list[float]:
    """The codes among a sensor's values, if they lie far from all its others.

    >>> error_codes(np.array([40.0, -9999, 41, 32767])), error_codes(np.array([990, 999, 995.0]))
    ([-9999.0, 32767.0], [])
    """
    large = values[abs(values) >= ERROR_CODES[0]]
    codes = np.unique(large[np.isin(abs(large), ERROR_CODES)]).tolist()
    rest = values[~np.isin(values, codes) & (abs(values) <= LARGEST)] if codes else values[:0]
    if not len(rest) or rest.min() == rest.max():
        return []
    reach = max(np.ptp(rest), abs(rest).max())
    return [code for code in codes if not rest.min() - reach <= code <= rest.max() + reach]


def sensor_limits(
    columns: Sequence[Floats],
    clocks: Sequence[Ints],
    running: Sequence[Bools],
    spread: float | None,
) -> SensorLimits:
    """Each argument has one array for each piece of the survey."""
    intervals, waits, flats, everything, healthy = [], [], [], [], []
    codes = error_codes(np.concatenate(columns)) if spread is None else []
    for column, clock, on in zip(columns, clocks, running, strict=True):
        came = (abs(column) <= LARGEST) & ~np.isin(column, codes)
        values, on = column[came], on[came]
        intervals.append(np.diff(clock[came], append=clock[-1] + 1))
        changes = np.flatnonzero(np.diff(values, prepend=np.inf))
        # From change to change: as long as a source that sends only changes would be silent.
        waits.append(np.diff(clock[came][changes], append=clock[-1] + 1))
        counted = np.append(0, on.cumsum())
        flat = np.diff(counted[changes], append=counted[-1])
        flats.append(flat[(flat > 0) & ~np.isin(values[changes], END_STOPS)])
        everything.append(values)
        healthy.append(values[on])
    wait, flat, seen, values = map(np.concatenate, (waits, flats, everything, healthy))
    if not len(values):
        return SensorLimits(hold=HOLD_FACTOR, band=(-LARGEST, LARGEST))
    low, high = float(values.min()), float(values.max())
    span, size = high - low, max(abs(low), abs(high))
    margin = max(RANGE_SIZES * size, RANGE_SPANS * span)
    moves = np.diff(values)
    against = min(np.count_nonzero(moves > 0), np.count_nonzero(moves < 0))
    # A totaliser or an hour meter outgrows any range, and rests whenever there is nothing to count.
    counts = against < COUNTER_SHARE * len(flat)
    varies = len(flat) >= MIN_CHANGES and not counts
    valid = (seen.min() - margin, seen.max() + margin) if varies and spread is None else None
    return SensorLimits(
        hold=HOLD_FACTOR * max(1, int(np.quantile(wait, 0.99, method="higher"))),
        valid=short_of(codes, valid or (-LARGEST, LARGEST), low) if codes else valid,
        stuck_after=max(MIN_STUCK_REPEATS, STUCK_FACTOR * int(flat.max())) if varies else None,
        band=np.quantile(values, [0.005, 0.995]).tolist(),
        spread=spread,
        every=max(1.0, float(np.median(np.concatenate(intervals)))),
    )


def short_of(
    codes: Sequence[float], valid: tuple[float, float], usual: float
) -> tuple[float, float]:
    """The part of a range around a `usual` value that holds none of the codes."""
    low = max([valid[0], *(code + 1 for code in codes if code < usual)])
    return low, min([valid[1], *(code - 1 for code in codes if code > usual)])


def overruled(limits: SensorLimits, wishes: SensorOptions) -> SensorLimits:
    given = {
        "valid": wishes.range,
        "hold": wishes.stale_after_steps,
        "stuck_after": wishes.stuck_after_samples,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    if wishes.stuck_after_samples == 0:
        return limits.model_copy(update=changes | {"stuck_after": None})
    return limits.model_copy(update=changes)
