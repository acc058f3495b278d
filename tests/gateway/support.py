import json
import shutil
import socket
import time
from contextlib import contextmanager, suppress
from threading import Thread

import pytest

from faultlore_edge.broker import BrokerOptions
from faultlore_edge.core.results import to_json
from faultlore_edge.export import Export
from faultlore_trainer.demo.rig import Run, write_recording
from faultlore_trainer.scoring import knowing_sheet, read_for, score_recording

needs_mosquitto = pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs mosquitto")


@contextmanager
def slow_link(url, bytes_per_second):
    """The URL of a relay to a broker on loopback, for one client."""

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                time.sleep(len(data) / bytes_per_second)
                sink.sendall(data)

    def relay():
        with door.accept()[0] as client:
            Thread(target=pump, args=(broker, client), daemon=True).start()
            pump(client, broker)

    with (
        socket.create_server(("127.0.0.1", 0)) as door,
        socket.create_connection(BrokerOptions(url).address) as broker,
    ):
        Thread(target=relay, daemon=True).start()
        yield f"mqtt://127.0.0.1:{door.getsockname()[1]}"


def part(run, start, stop=None):
    return Run(run.times[start:stop], run.values[start:stop])


def scored(export_folder, run, folder, sheet=None):
    """What `score` says of a run, as the gateway would publish it: results, then events."""
    export = Export.open(export_folder)
    recording = read_for(export, write_recording(folder / "run.csv", run))
    knowledge = knowing_sheet(export, export.knowledge, sheet)
    batches = list(score_recording(export, recording, knowledge))
    results = json.loads(to_json([result for batch, _ in batches for result in batch]))
    events = json.loads(to_json([event for _, batch in batches for event in batch]))
    return without(results, "row"), events


def without(messages, *keys):
    return [{key: value for key, value in m.items() if key not in keys} for m in messages]
