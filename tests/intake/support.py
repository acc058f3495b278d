"""Small recordings, and a live intake on a clock that the test turns."""

import json
from pathlib import Path

import numpy as np

from faultlore_edge.core.intake import Intake
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import Status, Steps
from faultlore_edge.feeds.router import Router
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.intake import IntakeOptions
from faultlore_schemas.sensors import Sensor
from faultlore_trainer.intake import fit_intake, recording_steps
from faultlore_trainer.recordings.recording import Recording

SECOND = 10**9
START = 1_772_438_400 * SECOND
"""2026-03-02T08:00:00Z"""
TODAY = START + 300 * 86400 * SECOND
NAMES = ("flow", "speed", "temp")


def noise(rows, width=3, seed=0):
    return (50 + np.random.default_rng(seed).standard_normal((rows, width))).round(6)


def recording(values, seconds="regular", names=NAMES, lengths=None, bad=None):
    if isinstance(seconds, str):
        seconds = np.arange(len(values))
    times = None if seconds is None else START + (np.asarray(seconds) * 1e6).astype(int) * 1000
    return Recording(
        Path("test"),
        tuple(names),
        lengths or (1,) * len(names),
        times,
        np.asarray(values, float),
        np.zeros((len(values), len(names)), bool) if bad is None else bad,
    )


class Plant:
    """The intake settings that a healthy recording gives."""

    def __init__(self, healthy=None, **options):
        healthy = recording(noise(300)) if healthy is None else healthy
        pairs = zip(healthy.sensors, healthy.lengths, strict=True)
        self.layout = Layout([Sensor(name=name, length=length) for name, length in pairs])
        whole = [[slice(0, len(healthy))]]
        self.settings = fit_intake(self.layout, [healthy], whole, IntakeOptions(**options))

    def steps(self, scored):
        return Steps.join(list(recording_steps(self.layout, self.settings, scored)))


class Live:
    """The asset "pump" behind a router."""

    def __init__(self, plant=None, rules=(), now=TODAY):
        plant = plant or Plant()
        self.now = now
        self.intake = Intake(plant.layout, plant.settings, now)
        self.router = Router([FeedRule(**rule) for rule in rules], {"pump": self.intake})
        self._taken = []

    def send(self, payload, topic="sensors/pump", *, after=0.0001, retained=False, take=True):
        if take:
            self.wait(after)
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.router.route(topic, body, retained, self.now)

    def row(self, second, values, **how):
        time = START + round(second * 1e6) * 1000
        self.send({"time": time, **dict(zip(NAMES, values, strict=False))}, **how)

    def rows(self, values, first=0, **how):
        for second, row in enumerate(values, first):
            self.row(second, row, **how)

    def value(self, second, name, value, **how):
        time = START + round(second * 1e6) * 1000
        self.send({"time": time, "value": value}, f"sensors/pump/{name}", **how)

    def wait(self, seconds=0.0, limit=256):
        """Every step so far."""
        self.now += round(seconds * SECOND)
        self._taken.append(self.intake.take(self.now, limit))
        while self.intake.pending:
            self._taken.append(self.intake.take(self.now, limit))
        self._taken = [Steps.join(self._taken)]
        return self._taken[0]


def statuses(steps, sensor):
    return [Status(code).name.lower() for code in steps.status[:, sensor]]


def seconds_of(steps):
    return ((steps.times - START) / SECOND).tolist()


def assert_same(one, other):
    for field in ("times", "values", "status", "running"):
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field), err_msg=field)
