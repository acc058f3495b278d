import pytest

from tests.conftest import own_config_folder, shared_folder  # noqa: F401


@pytest.fixture(scope="session")
def export_of(tmp_path_factory):
    """`export_of(plant)` trains each simulated plant once."""
    from faultlore_trainer.training import train

    exports = {}

    def trained(plant, extra=""):
        if (plant, extra) not in exports:
            folder = tmp_path_factory.mktemp("plant")
            exports[plant, extra] = train(plant.write(folder, extra), folder / "export")
        return exports[plant, extra]

    return trained
