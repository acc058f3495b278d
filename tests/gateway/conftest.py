import json

import pytest

from benchmarks.gateway_rig import payloads, publish, remote
from faultlore_trainer.demo.plant import ASSET
from tests.support import wait_until


class Site:
    """A broker, a gateway on the rig's export, and a listener to all that it says."""

    def __init__(self, broker, export, state, start_gateway, listen, faultlore):
        self.url, self.export, self.state = broker.url, export, state
        self._start, self._faultlore = start_gateway, faultlore
        self.heard = listen("faultlore/#")

    def start(self, *options):
        self.process = self._start(self.export, self.state, *options)
        return self

    def restart(self, *options):
        self.process.kill()
        self.process.wait()
        self.start(*options)

    def command(self, *args, asset=ASSET, **options):
        return self._faultlore(*args, "--broker", self.url, "--asset", asset, **options)

    def refusal(self, *args, **options):
        done = self.command(*args, check=False, **options)
        assert done.returncode == 1, done.stdout
        return done.stderr

    def feed(self, run, asset=ASSET):
        """The results of these rows, without any that the wall clock adds."""
        before, topic = len(self.heard.messages), f"faultlore/{asset}/result"

        def arrived():
            found = [m.payload for m in self.heard.messages[before:] if m.topic == topic]
            found = [payload for payload in found if b'"no_data"' not in payload]
            return found if len(found) >= len(run.times) else None

        publish(self.url, payloads(run), asset)
        return [json.loads(payload) for payload in wait_until(arrived)]

    def look(self, asset=ASSET):
        with remote(self.url, asset) as gateway:
            return gateway.look()

    def status(self, condition=lambda status: True, asset=ASSET):
        """The newest status, once it meets the condition."""

        def newest():
            sent = [m for m in self.heard.messages[:] if m.topic.endswith(f"/{asset}/status")]
            status = json.loads(sent[-1].payload) if sent else None
            return status if status and condition(status) else None

        return wait_until(newest)


@pytest.fixture
def idle_site(broker, rig_export, tmp_path, start_gateway, listen, faultlore):
    return Site(broker, rig_export, tmp_path / "state", start_gateway, listen, faultlore)


@pytest.fixture
def site(idle_site):
    return idle_site.start()
