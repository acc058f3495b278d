"""A gateway whose state folder lies on a file system that really is full.

FOLDER must be on a small file system of its own, which this fills. On Linux, without root:

    unshare -Urm sh -c 'mount -t tmpfs -o size=8m none /mnt && python -m benchmarks.full_disk /mnt'
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.gateway_rig import (
    GatewayProcess,
    deploy,
    describing,
    payloads,
    publish,
    remote,
    trained_rig,
    variant,
)
from faultlore_schemas.commands import Confirm, Reply, Undo
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.demo.rig import Injection, simulate_schedule
from tests.support import Listener, Mosquitto

MOST_FREE_BYTES = 2**26
ROWS = 600


def fill(path: Path) -> None:
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def outcome(ask: Callable[[], Reply]) -> str:
    try:
        return f"done: {ask().message}"
    except FaultloreError as error:
        return f"refused: {error}"


def changes(url: str, export: Path, times: list[int]) -> Iterator[tuple[str, str]]:
    with remote(url) as gateway:
        stretch = Confirm(fault="worn bearing", start=times[150], end=times[249])
        yield "teach", outcome(lambda: gateway.ask(describing(gateway, "another")))
        yield "confirm", outcome(lambda: gateway.ask(stretch))
        yield "deploy", outcome(lambda: deploy(gateway, export))
        yield "undo", outcome(lambda: gateway.ask(Undo(lesson=1)))


def story(export: Path, scratch: Path, small: Path) -> Iterator[tuple[str, str, object]]:
    run = simulate_schedule(ROWS, [Injection("worn bearing", 100, 250)])
    newer, ballast = variant(export, scratch / "newer"), small / "ballast"
    # Under `unshare -r` there is no other user for mosquitto to become.
    with (
        Mosquitto("allow_anonymous true\nuser root") as broker,
        GatewayProcess(broker.url, export, small / "state") as gateway,
    ):
        heard = Listener(broker.url, ["faultlore/#"])

        def knows() -> object:
            with remote(broker.url) as connection:
                return connection.look()

        def diagnose() -> str:
            heard.messages.clear()
            publish(broker.url, payloads(run))
            results = [r for r in heard.wait_for(ROWS, "result") if r["state"] != "no_data"]
            return f"{len(results)} results, {len(heard.wait_for(2, 'event'))} events"

        heard.wait_for(1, "status")
        with remote(broker.url) as connection:
            connection.ask(describing(connection, "first"))
        before = knows()
        fill(ballast)
        yield "full", f"{ROWS} rows", diagnose()
        yield from (("full", *each) for each in changes(broker.url, newer, run.times.tolist()))
        gateway.kill()
        fill(ballast)
        gateway.start()
        yield "full", "after kill -9 it knows what it knew", knows() == before
        yield "full", f"{ROWS} rows", diagnose()
        ballast.unlink()
        yield from (("freed", *each) for each in changes(broker.url, newer, run.times.tolist()))
        heard.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    folder = parser.parse_args().folder
    if shutil.disk_usage(folder).free > MOST_FREE_BYTES:
        parser.error(f"{folder} has over {MOST_FREE_BYTES >> 20} MiB free, so it is not filled")
    with trained_rig() as (scratch, export), tempfile.TemporaryDirectory(dir=folder) as small:
        print_table(["disk", "step", "outcome"], story(export, scratch, Path(small)))


if __name__ == "__main__":
    main()
