"""Prometheus metrics. They are read off each asset's newest status, so they cost nothing a row."""

from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from prometheus_client import REGISTRY, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from faultlore_schemas.errors import blaming
from faultlore_schemas.results import State
from faultlore_schemas.status import Status

GAUGES = {
    "online": "1 while the asset is connected to the broker and subscribed",
    "alarm": "1 while the alarm is on",
    "knowledge": "The version of the asset's lessons",
    "backlog": "Steps that wait for the engine",
    "state": "1 for the asset's state",
    "fault": "1 for the diagnosis",
    "export": "1 for the export being served",
    "sensor_score": "The worst sensors' scores; about 1 when healthy",
}


class StatusCollector(Collector):
    def __init__(self, statuses: Callable[[], Iterable[Status]]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterable[Metric]:
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        for status in self._statuses():
            for name, labels, value in gauges(status):
                labels = {"asset": status.asset, **labels}
                gauge = GaugeMetricFamily(f"faultlore_{name}", GAUGES[name], labels=list(labels))
                families.setdefault(name, gauge).add_metric(list(labels.values()), value)
            for name, count in status.counters.items():
                about = f"{name.replace('_', ' ').capitalize()} since the gateway started"
                counter = CounterMetricFamily(f"faultlore_{name}", about, labels=["asset"])
                families.setdefault(name, counter).add_metric([status.asset], count)
        return families.values()


def gauges(status: Status) -> Iterator[tuple[str, dict[str, str], float]]:
    for name in ("online", "alarm", "knowledge", "backlog"):
        yield name, {}, getattr(status, name) or 0
    for state in get_args(State):
        yield "state", {"state": state}, state == status.state
    for name in ("fault", "export"):
        if text := getattr(status, name):
            yield name, {name: text}, 1
    for sensor in status.sensors:
        if sensor["score"] is not None:
            yield "sensor_score", {"sensor": sensor["name"]}, sensor["score"]


def serve_metrics(address: str, statuses: Callable[[], Iterable[Status]]) -> None:
    """`address` is a port on loopback, or HOST:PORT."""
    host, _, port = address.rpartition(":")
    REGISTRY.register(StatusCollector(statuses))
    with blaming(f"--metrics {address}", ValueError, OverflowError):
        start_http_server(int(port), host.strip("[]") or "127.0.0.1")
