import pytest

from benchmarks.detection_common import trained, trained_on_tep
from faultlore_trainer.demo import rig
from faultlore_trainer.demo.plant import FIRST_SEED, HEALTHY_LOADS, HEALTHY_STEPS


@pytest.fixture(scope="session")
def tep(data_dir):
    return trained_on_tep()


@pytest.fixture(scope="session")
def healthy_rig():
    """The rig at five loads and no fault. Its sensors are in the order of rig.SENSORS."""
    runs = [
        rig.simulate(HEALTHY_STEPS, load=load, seed=FIRST_SEED + number).values
        for number, load in enumerate(HEALTHY_LOADS)
    ]
    return trained(runs)
