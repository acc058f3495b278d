"""The shipped unit and compose file, and the commands in them against the shipped broker."""

import argparse
import json
import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path
from string import Template

import pytest
import yaml

from faultlore_edge.broker import Link
from faultlore_edge.commands import run
from faultlore_schemas.topics import Topics
from faultlore_trainer.demo.plant import ASSET
from tests.deploy.secure import DEPLOY, needs
from tests.support import wait_until

UNIT = (DEPLOY / "faultlore.service").read_text()
EXECUTABLE = "/opt/faultlore/bin/faultlore"


def analyze(folder, *arguments):
    needs("systemd-analyze")
    (unit := folder / "faultlore.service").write_text(UNIT.replace(EXECUTABLE, sys.executable))
    return subprocess.run(["systemd-analyze", *arguments, unit], capture_output=True, text=True)


def test_systemd_accepts_the_unit(tmp_path):
    done = analyze(tmp_path, "verify")
    # A misspelt key is only a warning.
    assert (done.returncode, "faultlore.service" in done.stderr) == (0, False), done.stderr


def test_systemd_rates_the_unit_as_confined(tmp_path):
    done = analyze(tmp_path, "security", "--offline=true", "--threshold=15")
    assert done.returncode == 0, done.stdout


def start_unit(folder, broker, export, password):
    """The unit's own command line and environment file, with `folder` for /etc/faultlore."""
    shutil.copytree(export, folder / "export")
    shutil.copy(broker.credentials / "ca.crt", folder)
    (folder / "password").write_text(password)
    lines = (DEPLOY / "gateway.env").read_text().splitlines()
    settings = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    settings["BROKER"] = broker.url
    unit = ConfigParser(strict=False, interpolation=None)
    unit.read_string(UNIT.replace("\\\n", ""))
    command = Template(unit["Service"]["ExecStart"]).substitute(settings)
    _, *arguments = [re.sub("/etc/faultlore|%d|%S", ".", word) for word in shlex.split(command)]
    watchdog = {"NOTIFY_SOCKET": f"@{broker.port}-faultlore", "WATCHDOG_USEC": "400000"}
    return subprocess.Popen(
        [sys.executable, "-m", "faultlore_edge", *arguments],
        cwd=folder,
        env=os.environ | settings | watchdog,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.fixture
def systemd(secure):
    """Stands in for systemd: `systemd(message)` waits until the gateway has sent that."""
    if sys.platform != "linux":
        pytest.skip("systemd is Linux's")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(f"\0{secure.port}-faultlore")
        channel.settimeout(60)

        def expect(message):
            wait_until(lambda: channel.recv(100).decode() == message)

        yield expect


def test_the_unit_serves_every_login_over_tls_and_feeds_the_watchdog(
    secure, systemd, rig_export, rig_plant, faultlore, tmp_path
):
    heard = []
    engineer = Link(secure.options("engineer"), ["faultlore/#"], lambda *m: heard.append(m[:2]))

    def newest(topic):
        engineer.poll(0.05)
        return next((json.loads(body) for name, body in heard[::-1] if name == topic), {})

    gateway = start_unit(tmp_path, secure, rig_export, secure.password("gateway"))
    try:
        with engineer:
            systemd("READY=1")
            wait_until(lambda: newest(Topics(ASSET).status).get("online"))
            recording, sheet = (
                rig_plant.parent / x for x in ("worn-bearing-1.csv", "faults-full.csv")
            )
            faultlore("replay", recording, "--asset", ASSET, *secure.arguments("plant"))
            wait_until(lambda: newest(Topics(ASSET).event))
            faultlore("teach", sheet, "--asset", ASSET, "--yes", *secure.arguments("engineer"))
            wait_until(lambda: newest(Topics(ASSET).status)["knowledge"] == 1)
        assert "ALARM" in faultlore("watch", "--once", *secure.arguments("viewer")).stdout
        secure.stop()
        for _ in range(20):  # more than the socket can have queued: an outage is not a hang
            systemd("WATCHDOG=1")
    finally:
        gateway.terminate()
    log = gateway.communicate()[1]
    assert gateway.returncode == 0, log
    stored = [path.read_bytes() for path in (tmp_path / "faultlore").rglob("*") if path.is_file()]
    written = b"".join([log.encode(), *stored, *(body for _, body in heard)])
    assert stored
    assert not any(secure.password(x).encode() in written for x in ("gateway", "engineer"))


def test_a_gateway_with_the_wrong_password_stops_and_says_so(secure, rig_export, tmp_path):
    gateway = start_unit(tmp_path, secure, rig_export, "hunter2")
    try:
        log = gateway.communicate(timeout=60)[1]
    finally:
        gateway.kill()
    assert gateway.returncode == 1
    assert "refused the user name 'gateway' or its password" in log
    assert "hunter2" not in log


def test_compose_mounts_every_file_that_its_commands_name(credentials):
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    broker, gateway = compose["services"]["broker"], compose["services"]["gateway"]
    sources = {target: source for source, target, _ in (v.split(":") for v in broker["volumes"])}
    sources |= {f"/run/secrets/{x}": compose["secrets"][x]["file"] for x in gateway["secrets"]}
    parser = argparse.ArgumentParser()
    run.add_arguments(parser)
    options = parser.parse_args(gateway["command"][1:])
    config = (DEPLOY / sources[broker["command"][-1]]).read_text()
    for target in [*re.findall(r"/etc/\S+", config), str(options.ca), str(options.password_file)]:
        source = Path(sources[target])
        file = credentials / source.name if "credentials" in source.parts else DEPLOY / source
        assert file.stat().st_mode & stat.S_IROTH, f"a container's user cannot read {source}"
