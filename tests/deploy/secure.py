"""A mosquitto on the shipped config and ACL, with credentials from the shipped script."""

import shutil
import subprocess
from pathlib import Path

import pytest

from faultlore_edge.broker import BrokerOptions
from tests.support import Mosquitto

DEPLOY = Path(__file__).parents[2] / "deploy"


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def make_credentials(folder):
    needs("openssl", "mosquitto", "mosquitto_passwd")
    subprocess.run([DEPLOY / "make-credentials", folder, "127.0.0.1"], check=True)
    shutil.copy(DEPLOY / "mosquitto/acl", folder)
    return folder


class SecureBroker(Mosquitto):
    def __init__(self, credentials, *, client_certificates=False):
        config = (DEPLOY / "mosquitto/faultlore.conf").read_text()
        config = config.replace("listener 8883\n", "")
        config = config.replace("/etc/mosquitto/faultlore", str(credentials))
        if client_certificates:
            config = config.replace("require_certificate false", "require_certificate true")
        # Started by root, mosquitto would become a user who cannot read the test's folder.
        super().__init__(config + "user root")
        self.url = f"mqtts://127.0.0.1:{self.port}"
        self.credentials = credentials

    def password(self, login):
        return (self.credentials / f"{login}.password").read_text().strip()

    def options(self, login, **changes):
        right = {
            "url": self.url,
            "username": login,
            "password": self.password(login),
            "ca": self.credentials / "ca.crt",
        }
        return BrokerOptions(**right | changes)

    def arguments(self, login):
        return [
            f"--broker={self.url}",
            f"--ca={self.credentials / 'ca.crt'}",
            f"--username={login}",
            f"--password-file={self.credentials / f'{login}.password'}",
        ]
