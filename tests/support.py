"""Real brokers and a listening client, for tests and benchmarks."""

import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import paho.mqtt.client as mqtt


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return outcome


class Mosquitto:
    """A mosquitto of our own on a free loopback port, with stock limits unless `config` says."""

    def __init__(self, config="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory()
        self._config = Path(self._folder.name, "mosquitto.conf")
        self._config.write_text(f"listener {self.port} 127.0.0.1\n{config}\n")

    def start(self):
        self.process = subprocess.Popen(
            ["mosquitto", "-c", self._config], stderr=subprocess.DEVNULL
        )
        wait_until(self._listening)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _listening(self):
        assert self.process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()


def new_broker():
    if shutil.which("mosquitto"):
        return Mosquitto()
    from faultlore_trainer.demo.embedded_broker import EmbeddedBroker

    return EmbeddedBroker()


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Listener:
    """A stock paho client that shares no code with the product."""

    wait_until = staticmethod(wait_until)

    def __init__(self, url, topics):
        self.messages = []
        subscribed = threading.Event()
        self._client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(0.05, 0.2)
        client.on_connect = lambda *_: client.subscribe([(t, 1) for t in topics or ["unused"]])
        client.on_subscribe = lambda *_: subscribed.set()

        def hear(_client, _data, m):
            # The embedded broker also sends retained messages that were not asked for.
            if any(mqtt.topic_matches_sub(topic, m.topic) for topic in topics):
                self.messages.append(Message(m.topic, m.payload, bool(m.retain)))

        client.on_message = hear
        host, port = url.removeprefix("mqtt://").split(":")
        client.connect(host, int(port))
        client.loop_start()
        assert subscribed.wait(30)

    def json(self, suffix=""):
        """The payloads so far on topics that end in `suffix`."""
        return [json.loads(m.payload) for m in self.messages[:] if m.topic.endswith(suffix)]

    def wait_for(self, count, suffix=""):
        wait_until(lambda: sum(m.topic.endswith(suffix) for m in self.messages[:]) >= count)
        return self.json(suffix)

    def publish(self, topic, payload, retain=False):
        body = payload if isinstance(payload, bytes | str) else json.dumps(payload)
        self._client.publish(topic, body, qos=1, retain=retain).wait_for_publish(30)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
