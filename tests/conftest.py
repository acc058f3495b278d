import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.common import DATA
from tests.support import Listener, new_broker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

FAULTLORE = [sys.executable, "-m", "faultlore_edge"]


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all parallel workers of a run."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def own_config_folder(shared_folder):
    """Tests never touch the developer's key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(shared_folder / "config"))
        yield


@pytest.fixture(scope="session")
def data_dir():
    if not DATA.is_dir():
        pytest.skip(f"no public data at {DATA}; set FAULTLORE_DATA")
    return DATA


@pytest.fixture
def broker():
    with new_broker() as running:
        yield running


@pytest.fixture(scope="session")
def faultlore():
    def run(*args, check=True, **options):
        command = [*FAULTLORE, *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def rig_plant(shared_folder):
    from faultlore_trainer.demo.plant import write_plant

    folder = shared_folder / "rig"
    with FileLock(shared_folder / "rig.lock"):
        if not folder.exists():
            folder.mkdir()
            write_plant(folder)
    return folder / "plant.toml"


@pytest.fixture(scope="session")
def rig_export(shared_folder, rig_plant, own_config_folder):
    from faultlore_trainer.training import train

    folder = shared_folder / "rig-export"
    with FileLock(shared_folder / "rig-export.lock"):
        if not folder.exists():
            train(rig_plant, folder)
    return folder


@pytest.fixture
def listen(broker):
    """`listen(*topics)` gives a Listener that is already subscribed."""
    listeners = []

    def start(*topics):
        listeners.append(Listener(broker.url, topics))
        return listeners[-1]

    yield start
    for listener in listeners:
        listener.close()


@pytest.fixture
def start_gateway(broker, listen, tmp_path):
    """`start_gateway(export, state, *args)` gives the process once it is online.

    Its stderr is in the file `process.log`.
    """
    processes = []

    def start(export, state, *args):
        statuses = listen("faultlore/+/status")
        log = Path(tmp_path / f"gateway-{len(processes)}.log")
        arguments = ["run", export, "--broker", broker.url, "--state", state, *args]
        with log.open("w") as stderr:
            process = subprocess.Popen([*FAULTLORE, *map(str, arguments)], stderr=stderr)
        process.log = log
        processes.append(process)

        def online():
            assert process.poll() is None, log.read_text()
            fresh = [m for m in statuses.messages if not m.retained]
            return any(json.loads(message.payload)["online"] for message in fresh)

        statuses.wait_until(online)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
