"""Commands that must change nothing, and the keys that decide it."""

import json
import os
import secrets
import time
from unittest.mock import patch

import pytest

from benchmarks.gateway_rig import deploy, describing, remote, variant
from faultlore_edge.gateway.desk import TICKET_SECONDS, Tickets
from faultlore_edge.keys import Signer, own_key_file
from faultlore_schemas.commands import Command, Hello, RevokeKey, Signed, Undo
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import simulate

TOPIC = f"faultlore/{ASSET}/command"


def signed(action, ticket="", asset=ASSET, signer=None):
    signer = signer or Signer()
    command = Command(id=secrets.token_hex(16), asset=asset, ticket=ticket, user="", action=action)
    text = command.model_dump_json()
    return Signed(command=text, key=signer.public_key, signature=signer.sign(text)).model_dump()


def answer(site, payload):
    before = len(answers(site))
    site.heard.publish(TOPIC, payload)
    return site.heard.wait_until(lambda: answers(site)[before:])[0]


def fresh_ticket(site):
    """Replies come in order, so none to an earlier command is still on its way after this."""
    site.heard.publish(TOPIC, hello := signed(Hello()))
    mine = json.loads(hello["command"])["id"]
    return site.heard.wait_until(lambda: [r for r in answers(site) if r["id"] == mine])[0]["ticket"]


def answers(site):
    return [reply for reply in site.heard.json("reply") if reply["outcome"] != "working"]


def test_each_bad_command_changes_nothing_and_gets_its_reason(site, tmp_path):
    with remote(site.url) as gateway:
        teach = describing(gateway, "intruder")
    ticket = fresh_ticket(site)
    good, stranger = signed(teach, ticket), Signer(tmp_path / "stranger.key")
    bad = [
        (b"\xff\x00", "not a signed command"),
        ("[" * 5000, "not a signed command"),
        (b"x" * 100_000, "at most"),
        (good["command"], "not a signed command"),
        (good | {"signature": ""}, "signature is wrong"),
        (good | {"command": good["command"].replace("intruder", "other")}, "signature is wrong"),
        (good | {"command": '{"action": {"do": "format"}}'}, "not a command that"),
        (signed(teach, ticket, signer=stranger) | {"key": good["key"]}, "signature is wrong"),
        (signed(teach, ticket, signer=stranger), "does not obey your key"),
        (signed(teach, ticket, asset="other"), "another asset"),
        (signed(teach, "9" * 9 + ticket), "out of date"),
        (signed(teach), "out of date"),
    ]
    for payload, reason in bad:
        reply = answer(site, payload)
        assert reply["outcome"] in ("refused", "stale") and reason in reply["message"], reply
    site.status(lambda status: TOPIC in (status["last_error"] or {}).get("message", ""))
    assert site.feed(simulate(5))[-1]["knowledge"] == 0
    assert answer(site, good)["outcome"] == "done"
    assert "Traceback" not in site.process.log.read_text()


def test_a_command_is_obeyed_once_however_it_comes_again(site):
    with remote(site.url) as gateway:
        teach = describing(gateway, "once")
    ticket = fresh_ticket(site)
    early_undo, lesson, withheld = (signed(a, ticket) for a in (Undo(), teach, Undo()))
    assert answer(site, early_undo)["outcome"] == "refused"
    assert answer(site, lesson)["outcome"] == "done"
    assert answer(site, early_undo)["outcome"] == "refused"
    assert answer(site, lesson)["outcome"] == "repeat"
    site.process.kill()
    site.heard.publish(TOPIC, withheld, retain=True)
    site.restart()
    site.heard.wait_until(lambda: "retained" in answers(site)[-1]["message"])
    assert answer(site, withheld)["outcome"] == "stale"
    assert answer(site, lesson)["outcome"] == "repeat"
    assert site.look().knowledge == 1


def test_a_ticket_expires():
    tickets = Tickets()
    ticket = tickets.issue()
    assert tickets.valid(ticket) and not Tickets().valid(ticket)
    with patch("time.monotonic", return_value=time.monotonic() + TICKET_SECONDS + 1):
        assert not tickets.valid(ticket)


def test_a_key_may_teach_but_not_deploy_until_it_is_revoked(site, faultlore, tmp_path):
    shown = faultlore("keys", env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}).stdout
    key_file = tmp_path / "faultlore" / own_key_file().name
    assert key_file.stat().st_mode & 0o077 == 0
    site.command("keys", "add", shown.strip(), "--name", "expert")
    assert f"{shown.strip()}  expert  may teach\n" in site.command("keys", "list").stdout
    with remote(site.url, signer=Signer(key_file)) as expert, remote(site.url) as operator:
        expert.ask(describing(expert, "hers", shakes="1"))
        with pytest.raises(FaultloreError, match="permission 'deploy'"):
            deploy(expert, variant(site.export, tmp_path / "hers"))
        with pytest.raises(FaultloreError, match="permission 'keys'"):
            expert.ask(RevokeKey(key="trainer"))
        correction = describing(operator, "hers", shakes="0")
        with pytest.raises(FaultloreError, match=r"conflict.*expert"):
            operator.ask(correction)
        operator.ask(correction.model_copy(update={"overrule": True}))
        with pytest.raises(FaultloreError, match="last key"):
            operator.ask(RevokeKey(key="trainer"))
        site.command("keys", "revoke", "expert")
        deploy(operator, variant(site.export, tmp_path / "keyed", keys=[shown.strip()]))
        site.restart()
        with pytest.raises(FaultloreError, match="does not obey your key"):
            expert.look()


def test_a_keyless_export_obeys_nobody_until_a_key_is_added_on_the_gateway(
    idle_site, faultlore, tmp_path
):
    idle_site.export = variant(idle_site.export, tmp_path / "keyless", keys=[], name=ASSET)
    site = idle_site.start()
    assert "does not obey your key" in site.refusal("history")
    assert "obeys no key" in site.process.log.read_text()
    faultlore("keys", "add", Signer().public_key, "--state", site.state, "--asset", ASSET)
    [entry] = map(json.loads, site.command("history", "--json").stdout.splitlines())
    assert entry["action"] == "keys" and "on the gateway" in entry["who"]


def test_a_key_is_revoked_on_every_asset_even_if_one_refuses(idle_site, faultlore, tmp_path):
    (config := tmp_path / "gateway.toml").write_text(
        'assets = [{name="a"}, {name="b"}, {name="c"}]'
    )
    site, key = idle_site.start("--config", config), Signer(tmp_path / "expert.key").public_key
    site.command("keys", "add", key, "--name", "expert", "--may", "read", "--asset", "c", asset="b")
    listing = faultlore("keys", "list", "--state", site.state).stdout
    assert f"b: {key}  expert  may only read" in listing and listing.count(key) == 2
    with remote(site.url, "b", Signer(tmp_path / "expert.key")) as expert:
        with pytest.raises(FaultloreError, match="permission 'teach'"):
            expert.ask(describing(expert, "hers"))
        done = faultlore("keys", "revoke", "expert", "--state", site.state, check=False)
        assert done.returncode == 1 and "a: no key is called 'expert'" in done.stderr
        with pytest.raises(FaultloreError, match="does not obey your key"):
            expert.look()
    assert key not in faultlore("keys", "list", "--state", site.state).stdout
