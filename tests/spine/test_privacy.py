"""The product contacts its broker and nothing else, and onnxruntime's telemetry is off."""

import pytest

# The hook runs before each call, so whatever it objects to never happens.
WATCHER = """
import os, sys

def watch(event, args):
    if event == "import" and args[0] == "onnxruntime":
        note(f"telemetry off: {{os.environ.get('ORT_DISABLE_TELEMETRY') == '1'}}")
    elif event in ("socket.connect", "socket.sendto"):
        note(f"contact {{args[1]}}")
    elif event == "socket.getaddrinfo":
        note(f"contact {{args[:2]}}")

def note(line):
    with open({log!r}, "a") as log:
        print(line, file=log)
    if line not in {allowed!r}:
        os._exit(99)

sys.addaudithook(watch)
"""


@pytest.fixture
def watched(tmp_path, monkeypatch, broker):
    """The lines that commands may log, and the log."""
    port = int(broker.url.rpartition(":")[2])
    allowed = {"telemetry off: True", f"contact {('127.0.0.1', port)}"}
    log = tmp_path / "watched.log"
    (tmp_path / "sitecustomize.py").write_text(WATCHER.format(log=str(log), allowed=allowed))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    return allowed, log


def test_nothing_but_the_broker_is_contacted(
    rig_plant, shift, tmp_path, faultlore, broker, start_gateway, watched
):
    export, gateway = tmp_path / "export", ["--broker", broker.url, "--asset", "demo-rig"]
    faultlore("train", rig_plant, "--out", export)
    faultlore("score", export, shift)
    faultlore("report", export, shift, "--out", tmp_path / "page.html")
    running = start_gateway(export, tmp_path / "state")
    faultlore("replay", shift, *gateway)
    faultlore("teach", rig_plant.with_name("faults-full.csv"), *gateway, "--yes")
    faultlore("deploy", export, *gateway)
    assert running.poll() is None
    allowed, log = watched
    assert set(log.read_text().splitlines()) == allowed
