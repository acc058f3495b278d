import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from unittest.mock import Mock

import pytest

from benchmarks.gateway_rig import GatewayProcess, describing, payloads, publish, remote
from faultlore_edge.gateway.outbox import MAX_EVENTS, Outbox
from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import SENSORS, Injection, simulate, simulate_schedule
from tests.gateway.support import needs_mosquitto, part, scored, without
from tests.support import free_port, wait_until

COMES_AND_GOES = [Injection("worn bearing", 100, 160, 1.0), Injection("cavitation", 420, 480, 1.0)]


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_results_and_events_equal_scores_through_bad_payloads(site, tmp_path):
    run = simulate_schedule(800, COMES_AND_GOES)
    results = site.feed(part(run, 0, 300))
    for payload in (b"\xff\x00", "{", "[1, 2", "{"):
        site.heard.publish(f"sensors/{ASSET}", payload)
    results += site.feed(part(run, 300))
    expected, events = scored(site.export, run, tmp_path)
    assert results == expected and len(events) >= 2
    assert site.heard.wait_for(len(events), "event") == [e | {"asset": ASSET} for e in events]
    status = site.status(lambda status: status["counters"]["results"] >= 800)
    assert status["counters"]["bad_payloads"] == 4
    assert f"sensors/{ASSET}" in status["last_error"]["message"]
    assert "Traceback" not in site.process.log.read_text()


def test_a_healthy_gateway_writes_nothing_and_says_when_the_feed_stops(site, tmp_path):
    site.look()  # answered after the worker has copied the export
    before, run = written(site.state), simulate(400)
    results = site.feed(part(run, 0, 200))
    site.status(lambda status: status["state"] == "no_data")
    wait_until(lambda: site.heard.json("result")[-1]["state"] == "no_data")
    results += site.feed(part(run, 200))
    assert results == scored(site.export, run, tmp_path)[0]
    assert written(site.state) == before


def test_sigterm_stops_cleanly_and_kill_9_leaves_the_will(site, listen, faultlore):
    second = faultlore("run", site.export, "--broker", site.url, "--state", site.state, check=False)
    assert second.returncode == 1 and "another running gateway" in second.stderr
    assert site.status()["online"]
    site.process.terminate()
    assert site.process.wait(30) == 0
    assert listen("faultlore/+/status").wait_for(1)[0]["online"] is False
    site.start().process.kill()
    site.status(lambda status: status == {"asset": ASSET, "online": False})
    assert "offline" in site.refusal("undo")


@needs_mosquitto
def test_it_waits_for_the_broker_and_subscribes_again(broker, rig_export, listen, tmp_path):
    broker.stop()
    with GatewayProcess(broker.url, rig_export, tmp_path / "state") as gateway:
        wait_until(lambda: "trying again" in gateway.log.read_text())
        for start in (0, 10):
            broker.start()
            heard = listen("faultlore/#")
            heard.wait_until(lambda heard=heard: any(s["online"] for s in heard.json("status")))
            publish(broker.url, payloads(part(simulate(20), start, start + 10)))
            heard.wait_for(10, "result")
            broker.stop()
    broker.start()


@needs_mosquitto
def test_events_raised_while_the_broker_is_down_come_afterwards_in_order(
    site, broker, listen, tmp_path
):
    run = part(simulate_schedule(800, COMES_AND_GOES), 60, 460)
    events = scored(site.export, run, tmp_path)[1]
    rows = listen(f"sensors/{ASSET}")
    site.process.send_signal(signal.SIGSTOP)  # the rows wait in its socket
    publish(site.url, [row.replace(" ", "") for row in payloads(run)], qos=0)
    rows.wait_for(400)
    broker.stop()
    site.process.send_signal(signal.SIGCONT)
    stored = site.state / "events"
    wait_until(
        lambda: [len(p.read_bytes().splitlines()) for p in stored.glob("[!.]*")] == [len(events)]
    )
    site.process.kill()
    broker.start()
    heard = listen("faultlore/+/event")
    site.restart()
    assert without(heard.wait_for(len(events)), "asset") == events and len(events) >= 2
    wait_until(lambda: not list(stored.iterdir()))


def test_the_event_store_is_bounded(tmp_path):
    outbox = Outbox(Mock(ready=False, publish=Mock(return_value=None)), "t", tmp_path / "events")
    for number in range(MAX_EVENTS + 5):
        outbox.add(b"%d" % number, 1.0)
    outbox.send(1.0)
    assert outbox.lost == 5
    assert list(map(int, (tmp_path / "events").read_bytes().split())) == [*range(5, MAX_EVENTS + 5)]


def test_assets_share_an_export_but_not_lessons_and_a_config_maps_topics(idle_site, tmp_path):
    (config := tmp_path / "gateway.toml").write_text(
        'assets = [{name = "a"}, {name = "b", top = 2}]\n[[feeds]]\ntopic = "plc/7"\nasset = "b"\n'
    )
    site = idle_site.start("--config", config)
    site.status(lambda status: status["online"], "b")
    with remote(site.url, "a") as gateway:
        gateway.ask(describing(gateway, "only on a"))
    run = simulate(100)
    for row in payloads(run):
        site.heard.publish("plc/7", row)
    last_a, last_b = site.feed(run, "a")[-1], site.heard.wait_for(100, "b/result")[-1]
    assert (last_a["knowledge"], last_b["knowledge"]) == (1, 0)
    assert last_a["sensors"][:2] == last_b["sensors"]
    site.process.kill()
    for name in "ab":
        site.status(lambda status: not status["online"], name)


FAILING_ENGINE = """
import sys
from faultlore_edge import cli
from faultlore_edge.core.engine import Engine
process = Engine.process
Engine.process = lambda self, steps: 1 / 0 if (steps.values == 666).any() else process(self, steps)
sys.exit(cli.main())
"""


def test_an_engine_failure_stops_neither_its_asset_nor_another(idle_site, tmp_path):
    (config := tmp_path / "gateway.toml").write_text('assets = [{name = "a"}, {name = "b"}]')
    site, run = idle_site, simulate(20)
    arguments = [site.export, "--broker", site.url, "--state", site.state, "--config", config]
    with subprocess.Popen([sys.executable, "-c", FAILING_ENGINE, "run", *arguments]) as process:
        try:
            for name in "ab":
                site.status(lambda status: status["online"], name)
            site.heard.publish("sensors/a", json.loads(payloads(run)[0]) | {SENSORS[0]: 666})
            status = site.status(lambda status: status["counters"]["engine_errors"], "a")
            assert "ZeroDivisionError" in status["last_error"]["message"]
            assert site.feed(run, "b") and site.feed(part(run, 1), "a")
        finally:
            process.kill()


def test_metrics_and_the_watchdog(idle_site, monkeypatch):
    port, name = free_port(), f"faultlore-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")
        site = idle_site.start("--metrics", port)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    site.feed(simulate(100))
    site.status(lambda status: status["counters"]["results"] >= 100)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    metrics = dict(line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    assert float(metrics[f'faultlore_results_total{{asset="{ASSET}"}}']) >= 100
    assert metrics[f'faultlore_online{{asset="{ASSET}"}}'] == "1.0"
    states = {name: value for name, value in metrics.items() if name.startswith("faultlore_state")}
    assert sorted(states.values()) == ["0.0"] * 4 + ["1.0"]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ('assets = [{name = "a"}, {name = "a"}]', "two assets are named 'a'"),
        ('assets = [{nam = "a"}]', "assets.0.nam: unknown key"),
        ('assets = [{export = "nowhere"}]', "nowhere: not an export"),
        ('[[feeds]]\ntopic = "t"\nasset = "nobody"', "nobody"),
    ],
)
def test_a_bad_config_is_named(faultlore, rig_export, broker, tmp_path, config, reason):
    (path := tmp_path / "gateway.toml").write_text(config)
    arguments = "--broker", broker.url, "--state", tmp_path / "state", "--config", path
    done = faultlore("run", rig_export, *arguments, check=False)
    assert done.returncode == 1 and reason in done.stderr


def test_a_command_without_a_gateway_says_so(idle_site):
    assert "no gateway answers for asset 'nobody'" in idle_site.refusal("undo", asset="nobody")
