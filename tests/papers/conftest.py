import pytest

from tests.papers.valves import SEEN, UNSEEN, trained


@pytest.fixture(scope="session")
def first_stage(tmp_path_factory, own_config_folder):
    return trained(tmp_path_factory.mktemp("first"), SEEN, SEEN + UNSEEN[:1])
