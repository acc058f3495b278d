"""A gateway over a real mosquitto: 100 assets, one of them flooded, and 100 swaps of its export."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, quick_requested, write_csv, write_plant
from benchmarks.gateway_rig import (
    GatewayProcess,
    cpu_seconds,
    deploy,
    payloads,
    process_figure,
    publish,
    remote,
    trained_rig,
    variant,
)
from faultlore_edge.broker import BrokerOptions, Link
from faultlore_edge.core.steps import iso_times
from faultlore_edge.gateway.live import WARM_UP_STEPS
from faultlore_trainer.demo.rig import SENSORS, START_NS, STEP_NS, simulate
from tests.support import Listener, Mosquitto, wait_until

TEN_SENSORS = (*SENSORS, "second_flow", "second_vibration")
Figures = dict[str, float]

# Raw MQTT packets: no client library is quick enough to overload a gateway from one core.
FLOOD = """
import itertools, socket, sys, time
port, asset, row = int(sys.argv[1]), sys.argv[2], sys.argv[3]
link = socket.create_connection(("127.0.0.1", port))
link.sendall(b"\\x10\\x0c\\x00\\x04MQTT\\x04\\x02\\x00\\x00\\x00\\x00")
topic = f"sensors/{asset}".encode()
def packet(second):
    body = bytes([0, len(topic)]) + topic + row.replace("TIME", str(second)).encode()
    return bytes([0x30, len(body) % 128 + 128, len(body) // 128]) + body
for start in itertools.count(1_700_000_000, 300):
    link.sendall(b"".join(map(packet, range(start, start + 300))))
    time.sleep(0.01)
"""


def ten_sensor_rows(steps: int, seed: int) -> list[dict[str, object]]:
    run, twin = simulate(steps, seed=seed), np.random.default_rng(seed).normal(1, 0.01, (steps, 2))
    copied = run.values[:, [SENSORS.index("flow"), SENSORS.index("vibration")]]
    rows = zip(iso_times(run.times), np.hstack([run.values, copied * twin]).round(4), strict=True)
    return [{"time": t, **dict(zip(TEN_SENSORS, row.tolist(), strict=True))} for t, row in rows]


def ten_sensor_export(folder: Path) -> Path:
    """The rig with two more sensors, and two made-up faults to rank."""
    from faultlore_trainer.training import train

    rows = ten_sensor_rows(3000, 0)
    for row in rows[2400:2700]:
        row["flow"] *= 0.8
    for row in rows[2700:]:
        row["vibration"] *= 1.5
    path = write_csv(folder / "ten.csv", [list(rows[0]), *(list(row.values()) for row in rows)])
    labels = [(path, 0, 2399, "healthy"), (path, 2400, 2699, "low"), (path, 2700, "", "shaky")]
    return train(write_plant(folder / "ten", labels=labels), folder / "ten-export").folder


def delays(url: str, assets: list[str], rows: Iterator[dict], seconds: int) -> list[float]:
    """One row a second for each asset, evenly staggered: the ms from each publish to its result."""
    sent, found = {}, []

    def receive(topic: str, payload: bytes, retained: bool) -> None:
        result = json.loads(payload)
        if began := sent.pop((topic.split("/")[1], result["time"]), None):
            found.append(1e3 * (time.perf_counter() - began))

    with Link(BrokerOptions(url), [f"faultlore/{name}/result" for name in assets], receive) as link:
        link.wait_ready()
        due = time.perf_counter()
        for _ in range(seconds):
            row = next(rows)
            for name in assets:
                sent[name, row["time"]] = time.perf_counter()
                link.publish(f"sensors/{name}", json.dumps(row))
                due += 1 / len(assets)
                while (left := due - time.perf_counter()) > 0:
                    link.poll(left)
        while sent and time.perf_counter() < due + 10:
            link.poll(0.1)
    return found


def many_assets(folder: Path, count: int, seconds: int) -> tuple[Figures, Figures]:
    """Figures for a calm period, and for one in which the first asset is flooded."""
    export, names = ten_sensor_export(folder), [f"asset-{number}" for number in range(count)]
    (config := folder / "gateway.toml").write_text(
        "".join(f'[[assets]]\nname = "{name}"\n' for name in names)
    )
    rows = iter(ten_sensor_rows(100 + 2 * seconds, 1))
    with (
        Mosquitto("allow_anonymous true\nset_tcp_nodelay true") as broker,
        GatewayProcess(broker.url, export, folder / "many", "--config", config) as gateway,
    ):
        pid, statuses = gateway.process.pid, Listener(broker.url, ["faultlore/+/status"])
        wait_until(lambda: len({s["asset"] for s in statuses.json() if s["online"]}) == count)
        warm_up = [json.dumps(next(rows)) for _ in range(100)]
        warm = json.loads(warm_up[-1])["time"]
        for name in names[1:]:
            publish(broker.url, warm_up, name)
        wait_until(
            lambda: (
                len({s["asset"] for s in statuses.json() if s["last_step"] == warm}) == count - 1
            )
        )

        def period() -> Figures:
            began, cpu = time.monotonic(), cpu_seconds(pid)
            written = process_figure(pid, "io", "write_bytes")
            found = delays(broker.url, names[1:], rows, seconds)
            first = [s for s in statuses.json(f"/{names[0]}/status") if s["online"]][-1]
            return {
                "results of the other assets, % of rows": 100 * len(found) / (count - 1) / seconds,
                "their delay, median ms": float(np.median(found)),
                "their delay, p99 ms": float(np.percentile(found, 99)),
                "gateway CPU, % of a core": 100
                * (cpu_seconds(pid) - cpu)
                / (time.monotonic() - began),
                "peak memory, MB": process_figure(pid, "status", "VmHWM") / 1e3,
                "bytes written to disk": process_figure(pid, "io", "write_bytes") - written,
                "first asset's results": first["counters"]["results"],
                "its samples counted as shed": first["counters"]["shed"],
            }

        calm = period()
        row = json.dumps(json.loads(warm_up[0]) | {"time": "TIME"}).replace('"TIME"', "TIME")
        with subprocess.Popen(
            [sys.executable, "-c", FLOOD, str(broker.port), names[0], row]
        ) as flood:
            try:
                wait_until(lambda: statuses.json(f"/{names[0]}/status")[-1]["counters"]["shed"])
                flooded = period()
            finally:
                flood.kill()
        statuses.close()
    return calm, flooded


def swaps(export: Path, folder: Path, count: int) -> list[float]:
    """The gateway's memory in MB after each deploy of a new export, with rows in between."""
    memory = []
    with Mosquitto() as broker, GatewayProcess(broker.url, export, folder / "swaps") as gateway:
        statuses = Listener(broker.url, ["faultlore/+/status"])
        statuses.wait_for(1)
        # A swap warms up on the history, so its cost would grow until there is this much.
        publish(broker.url, payloads(simulate(WARM_UP_STEPS)))
        with remote(broker.url) as connection:
            for number in range(count):
                start = START_NS + (WARM_UP_STEPS + 10 * number) * STEP_NS
                publish(broker.url, payloads(simulate(10, seed=number, start_ns=start)))
                deploy(connection, variant(export, folder / f"swap-{number}"))
                memory.append(process_figure(gateway.process.pid, "status", "VmRSS") / 1e3)
        statuses.close()
    return memory


def main() -> None:
    quick = quick_requested(__doc__)
    with trained_rig() as (folder, export):
        calm, flooded = many_assets(folder, *((20, 3) if quick else (100, 30)))
        print_table(["", "calm", "one flooded"], [(k, calm[k], flooded[k]) for k in calm])
        memory = swaps(export, folder, 20 if quick else 100)
    tenths = range(len(memory) // 10, len(memory) + 1, len(memory) // 10)
    print_table(["after swap", *tenths], [["MB", *(memory[number - 1] for number in tenths)]])


if __name__ == "__main__":
    main()
