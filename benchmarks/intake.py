"""CPU time of the intake: each kind of live message beside its bare parse, and long recordings."""

import json
import time
import tracemalloc
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from benchmarks.common import print_table, quick_requested
from faultlore_edge.core.intake import Intake
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import iso_times
from faultlore_edge.feeds.router import Router
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.intake import IntakeOptions, IntakeSettings
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.intake import fit_intake, recording_steps
from faultlore_trainer.recordings.recording import Recording

START_NS = 1_772_438_400 * 10**9
REPEATS = 5

Message = tuple[str, bytes]


def made_up(rows: int, sensors: int, jitter: float = 0.0, blank: float = 0.0) -> Recording:
    """Noise at one row a second, rounded so that values sometimes repeat."""
    rng = np.random.default_rng(0)
    block = rng.normal(50, 1, (min(rows, 10_000), sensors)).round(3)
    block[rng.random(block.shape) < blank] = np.nan
    values = np.resize(block, (rows, sensors))
    times = START_NS + ((np.arange(rows) + rng.uniform(0, jitter, rows)) * 1e3).astype(int) * 10**6
    names = tuple(f"tag_{number:03}" for number in range(sensors))
    return Recording(Path(), names, (1,) * sensors, times, values, np.zeros(values.shape, bool))


def fitted(recording: Recording) -> tuple[Layout, IntakeSettings]:
    layout = Layout([Sensor(name=name) for name in recording.sensors])
    return layout, fit_intake(layout, [recording], [[slice(None)]], IntakeOptions())


def feeds(recording: Recording) -> dict[str, tuple[list[Message], int]]:
    """Each feed's messages, and how many of them come between two turns of the engine."""
    rows = [dict(zip(recording.sensors, row, strict=True)) for row in recording.values.tolist()]
    stamped = list(zip(iso_times(recording.times), rows, strict=True))

    def message(topic: str, **fields: object) -> Message:
        return topic, json.dumps(fields).encode()

    def kepware(stamp: str, row: dict[str, float]) -> Message:
        ms = int(np.datetime64(stamp[:-1], "ms").astype(int))
        return message(
            "kepware", values=[{"id": k, "v": v, "q": True, "t": ms} for k, v in row.items()]
        )

    whole = [message("sensors/a", time=stamp, **row) for stamp, row in stamped]
    extra = [message("sensors/a", time=stamp, shift="B", **row) for stamp, row in stamped]
    single = [
        message(f"sensors/a/{name}", time=stamp, value=value)
        for stamp, row in stamped
        for name, value in row.items()
    ]
    return {
        "one value": (single, 512),
        "a row, in batches of 64": (whole, 64),
        "a row, answered alone": (whole, 1),
        "a row with an unknown tag": (extra, 64),
        "a Kepware row": ([kepware(*pair) for pair in stamped], 64),
    }


def live_costs(rows: int) -> list[tuple[str, float, float]]:
    """Microseconds a message: from payload to steps, and for the JSON parse alone."""
    recording = made_up(rows, 52)
    layout, settings = fitted(recording)
    table = []
    for label, (messages, batch) in feeds(recording).items():
        timings = []
        for _ in range(REPEATS):
            intake = Intake(layout, settings, time.time_ns())
            route = Router([FeedRule(topic="kepware", preset="kepware")], {"a": intake}).route
            began, steps = time.process_time(), 0
            for start in range(0, len(messages), batch):
                for topic, payload in messages[start : start + batch]:
                    route(topic, payload, False)
                steps += len(intake.take(time.time_ns()))
            middle = time.process_time()
            for _, payload in messages:
                from_json(payload)
            timings.append((middle - began, time.process_time() - middle))
            assert steps == rows
        table.append((label, *(np.min(timings, axis=0) / len(messages) * 1e6).tolist()))
    return table


def file_costs(rows: int, messy: bool) -> tuple[str, str, float, float, float]:
    """Seconds to fit and to grid 300 sensors, and the most MB that gridding holds at once."""
    recording = made_up(rows, 300, *((0.2, 0.01) if messy else ()))
    began = time.process_time()
    layout, settings = fitted(recording)
    middle = time.process_time()
    tracemalloc.start()
    for _ in islice(recording_steps(layout, settings, recording), 3):
        pass
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    resumed = time.process_time()
    assert sum(map(len, recording_steps(layout, settings, recording))) == rows
    kind = "jitter, 1% blank" if messy else "clean"
    return f"{rows:,}", kind, middle - began, time.process_time() - resumed, peak


def main() -> None:
    quick = quick_requested(__doc__)
    print_table(
        ["message (52 sensors)", "intake µs", "JSON parse µs"], live_costs(100 if quick else 2000)
    )
    sizes = [3000] if quick else [150_000, 1_500_000]
    costs = (file_costs(rows, messy) for rows in sizes for messy in (False, True))
    print_table(["rows of 300 sensors", "kind", "fit s", "grid s", "extra MB"], costs)


if __name__ == "__main__":
    main()
