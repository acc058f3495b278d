import pytest

from tests.deploy.secure import SecureBroker, make_credentials


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    return make_credentials(tmp_path_factory.mktemp("site") / "credentials")


@pytest.fixture
def secure(credentials):
    with SecureBroker(credentials) as running:
        yield running
