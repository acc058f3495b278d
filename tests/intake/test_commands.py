"""`replay` and `check --broker`, through a real broker."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from faultlore_trainer.demo.plant import ASSET
from faultlore_trainer.demo.rig import SENSORS, simulate, write_recording

WITHOUT_THE_TRAINER = (
    "import sys; sys.modules.update(torch=None, pandas=None, faultlore_trainer=None);"
    "from faultlore_edge.cli import main; sys.exit(main())"
)


def scored(faultlore, export, path):
    results = map(json.loads, faultlore("score", export, path).stdout.splitlines())
    return [{key: value for key, value in result.items() if key != "row"} for result in results]


def diagnosed(listener):
    return [result for result in listener.json() if result["state"] != "no_data"]


def test_replays_lose_nothing_to_a_stalled_gateway_and_equal_score(
    faultlore, rig_export, broker, listen, start_gateway, tmp_path
):
    path = write_recording(tmp_path / "run.csv", simulate(2500, seed=1))
    expected = scored(faultlore, rig_export, path)
    gateway = start_gateway(rig_export, tmp_path / "state")
    results, rows = listen(f"faultlore/{ASSET}/result"), listen(f"sensors/{ASSET}")
    arguments = ["replay", path, "--broker", broker.url, "--asset", ASSET]
    gateway.send_signal(signal.SIGSTOP)
    with subprocess.Popen([sys.executable, "-m", "faultlore_edge", *arguments]) as replay:
        rows.wait_for(400)
        time.sleep(1)
        assert len(rows.messages) == 400
        gateway.send_signal(signal.SIGCONT)
    assert replay.returncode == 0
    faultlore(*arguments)
    results.wait_until(lambda: len(diagnosed(results)) >= 5000)
    assert diagnosed(results) == expected * 2


def test_replay_needs_no_gateway_and_keeps_to_a_speed(faultlore, broker, listen, tmp_path):
    path = tmp_path / "cycles.npz"
    np.savez(path, shake=np.arange(12.0).reshape(3, 4))
    rows = listen("sensors/#")
    arguments = ["replay", path, "--broker", broker.url, "--asset", "fan", "--speed", "2"]
    with subprocess.Popen([sys.executable, "-m", "faultlore_edge", *arguments]) as replay:
        assert rows.wait_for(1) == [{"time": None, "shake": [0, 1, 2, 3]}]
    assert replay.returncode == 0
    assert rows.wait_for(3)[2]["shake"] == [8, 9, 10, 11]


@pytest.mark.parametrize(("option", "value"), [("--speed", "0"), ("--asset", "a/b")])
def test_replay_refuses_bad_arguments(faultlore, broker, option, value):
    arguments = ["--broker", broker.url, "--asset", "a", option, value]
    done = faultlore("replay", "x.csv", *arguments, check=False)
    assert done.returncode == 1
    assert option in done.stderr


def check(broker, export, *arguments):
    """The command, once it listens."""
    command = [sys.executable, "-c", WITHOUT_THE_TRAINER, "check", export, "--broker", broker.url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([*command, "--seconds", "2", *arguments], **pipes)
    assert "listening" in process.stderr.readline()
    return process


def rig_rows(count):
    return [dict(zip(SENSORS, row, strict=True)) for row in simulate(count).values.tolist()]


def test_check_passes_a_feed_that_fits(rig_export, broker, listen):
    publisher, process = listen(), check(broker, rig_export)
    for second, row in enumerate(rig_rows(4)):
        publisher.publish(f"sensors/{ASSET}", {"time": time.time() + second, **row})
    assert process.communicate()[0] == f"{ASSET}: heard 8 of 8 sensors, all as the export expects\n"
    assert process.returncode == 0


def test_check_names_each_difference_and_publishes_nothing(rig_export, broker, listen, tmp_path):
    config = tmp_path / "gateway.toml"
    config.write_text(
        '[[feeds]]\ntopic = "plc/{asset}"\n'
        '[[feeds]]\ntopic = "spBv1.0/#"\npreset = "sparkplug"\nrebirth_seconds = 5\n'
    )
    everything = listen("#")
    process = check(broker, rig_export, "--config", config, "--asset", "p7")
    for step, row in enumerate(rig_rows(4)):
        row["fluid_temp"] = row["fluid_temp"] * 1.8 + 32
        row["motor_curent"] = row.pop("motor_current")
        everything.publish("plc/p7", {"time": round(time.time()) + 3600 + 5 * step, **row})
    everything.publish("spBv1.0/g/NDATA/n", b"\x12\x02\x10\x01")
    report = process.communicate()[0]
    for finding in [
        "p7: heard 7 of 8 sensors",
        "not heard: 'motor_current'",
        "unmatched tag: 'motor_curent' on plc/p7; is it 'motor_current'?",
        "wrong rate: every sensor comes every 5 s, but every 1 s in training",
        "clock skew: every sensor is stamped 60 min ahead of this machine's clock; a local time?",
        "°F for °C? Then set scale = 0.555556, offset = -17.7778",
        "birth was missed",
    ]:
        assert finding in report
    assert report.count("out of range") == 1
    assert len(everything.messages) == 5


def test_check_fails_when_it_hears_no_sensor(rig_export, broker, listen):
    publisher, process = listen(), check(broker, rig_export)
    publisher.publish("sensors/rig-2/flow", 1)
    report, errors = process.communicate()
    assert process.returncode == 1
    assert "other assets are publishing: 'rig-2'" in report
    assert "no sensor was heard" in errors
