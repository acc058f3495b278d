import json

import pytest

from faultlore_trainer.demo.rig import Injection, simulate_schedule, write_recording


@pytest.fixture(scope="session")
def shift(tmp_path_factory):
    """A run of the rig that training has not seen, with a known and an undescribed fault."""
    faults = [Injection("worn bearing", 100, 250), Injection("cavitation", 450, 600)]
    run = simulate_schedule(600, faults, seed=7)
    return write_recording(tmp_path_factory.mktemp("shift") / "shift.csv", run)


@pytest.fixture(scope="session")
def score(faultlore):
    def run(*args):
        return [json.loads(line) for line in faultlore("score", *args).stdout.splitlines()]

    return run
