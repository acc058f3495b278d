"""The gateway through a real mosquitto on loopback, beside stock paho clients."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks.common import command_line, print_table, write_csv
from benchmarks.gateway_rig import cpu_seconds, process_figure
from benchmarks.speed.bench import RUNTIME_IMPORTS, Bench, keep_up, new_bench, row_messages
from benchmarks.speed.plants import Simulated, times
from benchmarks.speed.wire import Wire, message
from faultlore_edge.core.steps import iso_times

Figures = Iterator[tuple[str, str]]
USUAL = Simulated()
REPEATS = 5


def megabytes(pid: int, figure: str = "VmHWM") -> float:
    return process_figure(pid, "status", figure) * 1024 / 1e6


def work_off(pid: int, wire: Wire, messages: list[bytes], results: int) -> tuple[float, float]:
    """The wall and CPU seconds that a process takes over messages that piled up while it slept."""
    os.kill(pid, signal.SIGSTOP)
    wire.send(messages)
    wire.settle()
    wall, cpu = time.perf_counter(), cpu_seconds(pid)
    os.kill(pid, signal.SIGCONT)
    wire.wait_for(wire.heard + results, nap=0.002)
    return time.perf_counter() - wall, cpu_seconds(pid) - cpu


def value_messages(plant: Simulated, first: int, steps: int, qos: int) -> list[bytes]:
    rows = zip(
        iso_times(times(first, steps)), plant.values(steps, seed=first).tolist(), strict=True
    )
    return [
        message(f"sensors/plant/{name}", f'{{"value":{value},"time":"{stamp}"}}'.encode(), qos)
        for stamp, row in rows
        for name, value in zip(plant.names, row, strict=True)
    ]


def rows_under_backlog(bench: Bench) -> Figures:
    rows = row_messages(USUAL, 0, bench.sized(8000))
    ours, theirs = [], []
    for _ in range(REPEATS):
        with bench.gateway(USUAL) as gateway, bench.wire() as wire:
            ours.append(work_off(gateway.pid, wire, rows, len(rows))[1] / len(rows))
        with bench.stock_paho("republish") as pid, bench.wire() as wire:
            theirs.append(work_off(pid, wire, rows, len(rows))[1] / len(rows))
    cost, baseline = 1e6 * median(ours), 1e6 * median(theirs)
    yield (
        "CPU a 52-sensor row",
        f"{cost:.0f} µs; bare paho {baseline:.0f} µs; {cost / baseline:.2f}×",
    )


def one_value_a_message(bench: Bench) -> Figures:
    steps = bench.sized(2000)
    values, end = value_messages(USUAL, 0, steps, qos=1), message("sensors/plant/end", b"", 1)
    ours, theirs = [], {1: [], 0: []}
    for _ in range(REPEATS):
        with bench.gateway(USUAL) as gateway, bench.wire() as wire:
            ours.append(len(values) / work_off(gateway.pid, wire, values, steps)[0])
        for qos, rates in theirs.items():
            with bench.stock_paho("discard", qos) as pid, bench.wire() as wire:
                rates.append(len(values) / work_off(pid, wire, [*values, end], 1)[0])
    for qos, rates in theirs.items():
        rate, baseline = median(ours), median(rates)
        figures = f"{rate:,.0f}; stock paho {baseline:,.0f}; {rate / baseline:.2f}×"
        yield f"Values a second, beside a subscriber at QoS {qos}", figures


def round_trips(wire: Wire, rows: list[bytes], pause: float) -> str:
    seconds = []
    for row in rows:
        time.sleep(pause)
        began, before = time.perf_counter(), wire.heard
        wire.send([row])
        wire.wait_for(before + 1)
        seconds.append(time.perf_counter() - began)
    return "p50 {:.2f} ms, p99 {:.2f} ms".format(*1e3 * np.percentile(seconds, [50, 99]))


def latency(bench: Bench) -> Figures:
    rows = row_messages(USUAL, 0, bench.sized(1000))
    with bench.gateway(USUAL), bench.wire() as wire:
        ours = round_trips(wire, rows, 0.01)
    with bench.stock_paho("republish"), bench.wire() as wire:
        yield "Publish to result", f"{ours}; bare paho {round_trips(wire, rows, 0.01)}"


def idle(bench: Bench) -> Figures:
    rows = row_messages(USUAL, 0, 100 + bench.sized(30))
    with bench.gateway(USUAL) as gateway, bench.wire() as wire:
        round_trips(wire, rows[:100], 0)
        wall, cpu = time.perf_counter(), cpu_seconds(gateway.pid)
        round_trips(wire, rows[100:], 1.0)
        share = (cpu_seconds(gateway.pid) - cpu) / (time.perf_counter() - wall)
    yield "One row a second", f"{share:.2%} of a core"


def imports_alone() -> tuple[float, float]:
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    script = f"{RUNTIME_IMPORTS}; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        figures = time.perf_counter() - began, megabytes(process.pid)
        process.communicate(b"\n")
    return figures


def start_up(bench: Bench) -> Figures:
    ours, theirs = [], []
    for _ in range(REPEATS):
        with bench.gateway(USUAL) as gateway:
            ours.append(gateway.start_seconds)
        theirs.append(imports_alone()[0])
    took, baseline = median(ours), median(theirs)
    yield "Start to first status", f"{took:.2f} s; imports {baseline:.2f} s; {took / baseline:.2f}×"


def command(bench: Bench, *arguments: object) -> subprocess.Popen:
    where = ["--broker", bench.broker.url, "--asset", "plant"]
    line = [sys.executable, "-m", "faultlore_edge", *map(str, arguments), *where]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def peak_memory(bench: Bench) -> Figures:
    """With the history full, and then after a lesson of each kind."""
    yield "Peak memory of the imports", f"{imports_alone()[1]:.0f} MB"
    for plant in (USUAL, Simulated(sensors=bench.sized(500))):
        count = bench.sized(2_500_000) // plant.sensors
        with bench.gateway(plant) as gateway, bench.wire() as wire:
            keep_up(wire, row_messages(plant, 0, count))
            diagnosing = megabytes(gateway.pid)
            first, last = iso_times(times(count - 300, 300)[[0, -1]])
            assert command(bench, "confirm", "new", "--from", first, "--to", last).wait() == 0
            assert command(bench, "teach", "--retire", "fault 0", "--yes").wait() == 0
            figures = f"{diagnosing:.0f} MB; {megabytes(gateway.pid):.0f} MB after lessons"
            yield f"Peak memory, {plant.sensors} sensors", figures


def teaching_under_load(bench: Bench) -> Figures:
    lessons, sent = bench.sized(20), 0
    with bench.gateway(USUAL) as gateway, bench.wire() as wire:
        for lesson in range(lessons):
            sheet = Simulated(described=16 + lesson, attributes=21 + lesson).sheet()
            teach = command(bench, "teach", write_csv(bench.new_path("s.csv"), sheet), "--yes")
            while teach.poll() is None:
                wire.send(row_messages(USUAL, sent, 100))
                sent += 100
                time.sleep(0.05)
            assert teach.returncode == 0
        counters = gateway.counters()
        assert counters["results"] >= sent
    outcome = f"{sent:,} rows sent, {counters['shed']} values shed"
    yield f"{lessons} lessons under a feed that does not wait", outcome


def overload(bench: Bench) -> Figures:
    rows = row_messages(USUAL, 0, bench.sized(150_000))
    with bench.gateway(USUAL) as gateway, bench.wire("nothing") as wire:
        wire.send(rows)
        wire.settle()
        shed = gateway.counters()["shed"] // USUAL.sensors
        memory = megabytes(gateway.pid)
    yield f"{len(rows):,} rows at once", f"{shed:,} shed and counted; peak {memory:.0f} MB"


def soak(bench: Bench) -> Figures:
    """Without the libraries' code, which the kernel drops and loads as it likes."""
    steps, memory = bench.sized(1925), []
    with bench.gateway(USUAL) as gateway, bench.wire() as wire:
        for lot in range(100):
            keep_up(wire, value_messages(USUAL, lot * steps, steps, qos=0), USUAL.sensors)
            memory.append(megabytes(gateway.pid, "RssAnon"))
    marks = ", ".join(f"{memory[lot - 1]:.1f}" for lot in (25, 50, 75, 100))
    yield f"Heap after each quarter of {100 * steps * USUAL.sensors:,} messages", f"{marks} MB"


TESTS = {
    test.__name__: test
    for test in (
        *(rows_under_backlog, one_value_a_message, latency, idle, start_up, peak_memory),
        *(teaching_under_load, overload, soak),
    )
}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=TESTS, default=TESTS)
    args = parser.parse_args()
    with new_bench(args.quick) as bench:
        print_table(["work", "measured"], (f for name in args.only for f in TESTS[name](bench)))
