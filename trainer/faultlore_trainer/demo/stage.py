"""What the story plays on: the real commands, each a process of its own, and the rig's feed."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faultlore_edge.broker import BrokerOptions, Link
from faultlore_edge.core.steps import iso_times
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.results import Event, Result
from faultlore_schemas.status import Status
from faultlore_schemas.topics import Topics
from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import SENSORS, Run

TOPICS = Topics(ASSET)
ROWS_PER_SECOND = 100
"""Slow enough for the story to be read as it unfolds."""
PATIENCE_SECONDS = 60
GATEWAY_LOG = "gateway.log"


class Commands:
    """Runs `faultlore` in `folder`, which also gets the key and every temporary file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("FAULTLORE_")}
        self._environment = inherited | dict.fromkeys(["XDG_CONFIG_HOME", "TMPDIR"], str(folder))

    @contextmanager
    def started(self, *arguments: str, **streams: Any) -> Iterator[subprocess.Popen[str]]:
        print(f"   $ faultlore {shlex.join(arguments)}")
        with subprocess.Popen(
            [sys.executable, "-m", "faultlore_edge", *arguments],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            text=True,
            **streams,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, *arguments: str) -> None:
        with self.started(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise FaultloreError(f"`{arguments[0]}` failed:\n{errors}")
        for line in output.splitlines():
            print(f"   {line}")


class Stage:
    """Feeds a running gateway, and keeps what it publishes."""

    def __init__(self, broker_url: str, on_event: Callable[[Event], None]) -> None:
        self.results: list[Result] = []
        self.events: list[Event] = []
        self.status: Status | None = None
        self._on_event = on_event
        self._failure: Callable[[], str | None] = lambda: None
        self._broker_url = broker_url
        topics = [TOPICS.result, TOPICS.event, TOPICS.status]
        self._link = Link(BrokerOptions(broker_url), topics, self._hear)

    @contextmanager
    def gateway(self, commands: Commands, export: str) -> Iterator[Status]:
        log = commands.folder / GATEWAY_LOG
        arguments = "run", export, "--broker", self._broker_url, "--state", "state"
        with (
            self._link,
            log.open("w") as stream,
            commands.started(*arguments, stdout=stream, stderr=stream) as process,
        ):
            self._failure = lambda: None if process.poll() is None else log.read_text()
            self._wait(lambda: bool(self.status and self.status.online), "come online")
            assert self.status
            yield self.status

    def play(self, run: Run, span: slice) -> list[Result]:
        """Publish these steps of the run, and return the gateway's result for each."""
        times = iso_times(run.times[span])
        self.results.clear()
        for stamp, values in zip(times, run.values[span].tolist(), strict=True):
            row = {"time": stamp, **dict(zip(SENSORS, values, strict=True))}
            self._link.publish(TOPICS.rows, json.dumps(row), qos=1)
            due = time.monotonic() + 1 / ROWS_PER_SECOND
            while (left := due - time.monotonic()) > 0:
                self._link.poll(left)
        self._wait(lambda: any(r["time"] == times[-1] for r in self.results[::-1]), "answer")
        return [result for result in self.results if result["state"] != "no_data"]

    def _wait(self, done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if (log := self._failure()) is not None:
                raise FaultloreError(f"the gateway stopped:\n{log}")
            if time.monotonic() > deadline:
                raise FaultloreError(f"the gateway did not {what} in {PATIENCE_SECONDS} s")
            self._link.poll(0.05)

    def _hear(self, topic: str, payload: bytes, _retained: bool) -> None:
        if topic == TOPICS.result:
            self.results.append(json.loads(payload))
        elif topic == TOPICS.event:
            self.events.append(json.loads(payload))
            self._on_event(self.events[-1])
        elif topic == TOPICS.status:
            self.status = Status.model_validate_json(payload)
