"""What the load tests stand on: a broker, exports, and processes under test."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.gateway_rig import GatewayProcess
from benchmarks.speed.plants import Simulated
from benchmarks.speed.wire import Wire, message
from faultlore_trainer.training import train
from tests.support import Listener, Mosquitto

RESULTS = "faultlore/plant/result"
RUNTIME_IMPORTS = "import numpy, onnxruntime, paho.mqtt.client; from pydantic import BaseModel"
STEPS_AHEAD = 100
# With its stock queue of 1,000 the broker would drop a backlog rather than hand it over.
BROKER_CONFIG = "allow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true"


class Bench:
    def __init__(self, folder: Path, broker: Mosquitto, scale: float) -> None:
        self.folder, self.broker, self._scale = folder, broker, scale
        self.exports: dict[Simulated, Path] = {}
        self._numbers = count()

    def sized(self, full: int) -> int:
        return max(1, round(full * self._scale))

    def new_path(self, name: str) -> Path:
        return self.folder / f"{next(self._numbers)}-{name}"

    def export(self, plant: Simulated) -> Path:
        if plant not in self.exports:
            folder = self.new_path("plant")
            self.exports[plant] = train(plant.write(folder), folder / "export").folder
        return self.exports[plant]

    def wire(self, topic: str = RESULTS) -> Wire:
        return Wire(self.broker.port, topic)

    @contextmanager
    def gateway(self, plant: Simulated) -> Iterator["Served"]:
        export, statuses = self.export(plant), Listener(self.broker.url, ["faultlore/+/status"])
        began = time.perf_counter()
        with GatewayProcess(self.broker.url, export, self.new_path("state")) as gateway:
            served = Served(gateway.process.pid, statuses)
            while not served.status().get("online"):
                assert gateway.process.poll() is None, gateway.log.read_text()
                time.sleep(0.005)
            served.start_seconds = time.perf_counter() - began
            yield served
        statuses.wait_until(lambda: not served.status()["online"])
        statuses.close()

    @contextmanager
    def stock_paho(self, job: str, qos: int = 0) -> Iterator[int]:
        script = Path(__file__).with_name("stock_paho.py")
        command = [sys.executable, script, str(self.broker.port), job, str(qos)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                yield process.pid
            finally:
                process.kill()


class Served:
    """A gateway that is online."""

    def __init__(self, pid: int, listener: Listener) -> None:
        self.pid, self._listener = pid, listener
        self.start_seconds = 0.0

    def status(self) -> dict:
        return (self._listener.json() or [{}])[-1]

    def counters(self) -> dict[str, int]:
        """From a status sent after this call, with nothing left waiting."""
        before = self.status()
        self._listener.wait_until(lambda: (now := self.status()) != before and not now["backlog"])
        return self.status()["counters"]


def row_messages(plant: Simulated, first: int, count: int) -> list[bytes]:
    return [message("sensors/plant", row) for row in plant.rows(first, count)]


def keep_up(wire: Wire, messages: list[bytes], per_result: int = 1) -> None:
    """Send as fast as results come back."""
    for start in range(0, len(messages), per_result * STEPS_AHEAD):
        lot, before = messages[start : start + per_result * STEPS_AHEAD], wire.heard
        wire.send(lot)
        wire.wait_for(before + len(lot) // per_result)


@contextmanager
def new_bench(quick: bool) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(BROKER_CONFIG) as broker:
        os.environ["XDG_CONFIG_HOME"] = str(Path(scratch, "config"))
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the baselines that import onnxruntime
        yield Bench(Path(scratch), broker, 0.02 if quick else 1.0)
