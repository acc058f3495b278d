"""TLS, client certificates, passwords and the shipped ACL, against a real mosquitto."""

import argparse
import stat
import subprocess
from contextlib import ExitStack

import pytest

from faultlore_edge.broker import BrokerOptions, Link, add_broker_arguments, poll_all
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.topics import Topics
from tests.deploy.secure import DEPLOY, SecureBroker, make_credentials
from tests.support import Mosquitto, wait_until


@pytest.fixture(scope="module")
def other_site(tmp_path_factory):
    return make_credentials(tmp_path_factory.mktemp("other") / "credentials")


@pytest.fixture
def demanding(credentials):
    with SecureBroker(credentials, client_certificates=True) as running:
        yield running


def certificate(folder, login="gateway"):
    return {"cert": folder / f"{login}.crt", "cert_key": folder / f"{login}.key"}


def connect(options):
    with Link(options) as link:
        link.wait_ready()
        return link.ready


def parsed(*arguments):
    parser = argparse.ArgumentParser()
    add_broker_arguments(parser)
    return BrokerOptions.from_args(parser.parse_args(arguments))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"password": "not-the-password"}, "refused the user name 'gateway' or its password"),
        ({"username": None, "password": None}, "needs a login: give --username"),
        ({"ca": None}, "certificate is not trusted.*--ca"),
    ],
)
def test_a_failed_login_says_why(secure, changes, message):
    with pytest.raises(FaultloreError, match=message) as caught:
        connect(secure.options("gateway", **changes))
    assert "not-the-password" not in str(caught.value)


def test_a_broker_certified_by_another_authority_is_not_trusted(secure, other_site):
    with pytest.raises(FaultloreError, match=r"certificate is not trusted.*ca\.crt"):
        connect(secure.options("gateway", ca=other_site / "ca.crt"))


def test_a_certificate_for_another_name_is_not_trusted(secure):
    with pytest.raises(FaultloreError, match="not valid for 'localhost'"):
        connect(secure.options("gateway", url=f"mqtts://localhost:{secure.port}"))


def test_the_wrong_scheme_suggests_the_right_one(secure):
    with pytest.raises(FaultloreError, match="use mqtts://"):
        connect(BrokerOptions(f"mqtt://127.0.0.1:{secure.port}"))
    with Mosquitto() as plain, pytest.raises(FaultloreError, match="use mqtt://"):
        connect(BrokerOptions(f"mqtts://127.0.0.1:{plain.port}"))


def test_client_certificates(demanding, credentials, other_site):
    assert connect(demanding.options("gateway", **certificate(credentials)))
    with pytest.raises(FaultloreError, match="demands a client certificate, give --cert"):
        connect(demanding.options("gateway"))
    with pytest.raises(FaultloreError, match="trusts the client certificate"):
        connect(demanding.options("gateway", **certificate(other_site)))


def test_unusable_certificate_files_are_named(secure, credentials, other_site, tmp_path):
    locked = tmp_path / "locked.key"
    encrypt = ["openssl", "pkey", "-aes256", "-passout", "pass:phrase", "-out", locked]
    subprocess.run([*encrypt, "-in", credentials / "gateway.key"], check=True)
    cases = {
        None: "gateway.crt with no --cert-key",
        locked: "locked.key: the key is encrypted",
        other_site / "gateway.key": "mismatch",
        tmp_path / "absent.key": "absent.key: No such file",
    }
    for key, message in cases.items():
        with pytest.raises(FaultloreError, match=message):
            connect(secure.options("gateway", cert=credentials / "gateway.crt", cert_key=key))
    with pytest.raises(FaultloreError, match=r"--ca .*acl: .*no certificate"):
        connect(secure.options("gateway", ca=credentials / "acl"))


def test_the_password_comes_from_the_environment_or_a_file(secure, tmp_path, monkeypatch):
    password = secure.password("viewer")
    arguments = secure.arguments("viewer")[:-1]
    monkeypatch.setenv("FAULTLORE_PASSWORD", password)
    assert connect(options := parsed(*arguments))
    assert password not in repr(options)
    monkeypatch.setenv("FAULTLORE_PASSWORD", "overruled by the file")
    (from_notepad := tmp_path / "password.txt").write_text(password + "\r\n", "utf-8-sig")
    assert connect(parsed(*arguments, f"--password-file={from_notepad}"))


@pytest.mark.parametrize("url", ["mqtts://me:s3cret@127.0.0.1", "mqtt://127.0.0.1?password=s3cret"])
def test_a_password_in_the_url_is_refused_and_not_repeated(url):
    with pytest.raises(FaultloreError, match="--password-file") as caught:
        BrokerOptions(url)
    assert "s3cret" not in str(caught.value)


def test_an_encrypted_link_subscribes_again_after_a_broker_restart(secure):
    heard = []
    topic = Topics("pump").result
    with Link(secure.options("viewer"), [topic], lambda *message: heard.append(message)) as viewer:
        viewer.wait_ready()
        secure.stop()
        wait_until(lambda: viewer.poll(0.05) or not viewer.ready)
        secure.start()
        wait_until(lambda: viewer.poll(0.05) or viewer.ready)
        with Link(secure.options("gateway")) as gateway:
            gateway.wait_ready()
            gateway.publish(topic, large := b"x" * 300_000, qos=1)
            gateway.drain()
        wait_until(lambda: viewer.poll(0.05) or heard)
    assert heard == [(topic, large, False)]


def test_the_acl_lets_each_login_do_its_job_and_nothing_else(secure):
    pump = Topics("pump")
    readings, news = {pump.rows, pump.sensor("flow")}, {pump.result, pump.event, pump.status}
    writes = {
        "plant": readings,
        "gateway": news | {pump.reply},
        "engineer": {pump.command},
        "viewer": set(),
    }
    everything = set().union(*writes.values())
    reads = {"plant": set(), "gateway": readings | {pump.command}}
    reads |= {"engineer": everything, "viewer": news}
    heard = {login: set() for login in writes}

    def recorder(login):
        return lambda topic, sender, retained: heard[login].add((topic, sender.decode()))

    with ExitStack() as stack:
        links = {
            login: stack.enter_context(Link(secure.options(login), ["#"], recorder(login)))
            for login in writes
        }
        wait_until(lambda: poll_all(links.values(), 0.05) or all(x.ready for x in links.values()))
        for login, link in links.items():
            for topic in everything | {"plc/setpoint"}:
                link.publish(topic, login, qos=1)
            link.drain()
        # The broker answers in order, so whatever it forwarded precedes this acknowledgement.
        for link in links.values():
            link.publish("plc/setpoint", "", qos=1)
            link.drain()
    sent = {(topic, login) for login, topics in writes.items() for topic in topics}
    assert heard == {login: {m for m in sent if m[0] in topics} for login, topics in reads.items()}


def test_credentials_are_private_and_never_replaced(credentials):
    for path in (credentials, credentials / "ca.key", credentials / "engineer.password"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    key = (credentials / "ca.key").read_bytes()
    again = subprocess.run([DEPLOY / "make-credentials", credentials, "x"], capture_output=True)
    assert again.returncode
    assert (credentials / "ca.key").read_bytes() == key
