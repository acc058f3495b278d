"""A real gateway process on the simulated rig, for the gateway's benchmarks and tests."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultlore_edge.broker import BrokerOptions, Link
from faultlore_edge.core.steps import iso_times
from faultlore_edge.export import Sealed
from faultlore_edge.packing import zipped
from faultlore_edge.remote import Remote, in_chunks
from faultlore_schemas.commands import Deploy, Reply, Teach
from faultlore_schemas.lessons import RowEdit, SheetEdit
from faultlore_schemas.manifest import MANIFEST_FILE
from faultlore_trainer.demo.plant import ASSET, write_plant
from faultlore_trainer.demo.rig import SENSORS, Run


@contextmanager
def trained_rig() -> Iterator[tuple[Path, Path]]:
    """A scratch folder, and an export of the rig in it that trusts a key made for the occasion."""
    from faultlore_trainer.training import train

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
        yield folder, train(write_plant(folder / "plant"), folder / "export").folder


def variant(export: Path, folder: Path, **changes: object) -> Path:
    """The same models as another export: its manifest differs, by default in its name alone."""
    shutil.copytree(export, folder)
    manifest = json.loads((folder / MANIFEST_FILE).read_text())
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest | {"name": folder.name} | changes))
    return folder


def payloads(run: Run) -> list[str]:
    rows = zip(iso_times(run.times), run.values.tolist(), strict=True)
    return [json.dumps({"time": t, **dict(zip(SENSORS, row, strict=True))}) for t, row in rows]


def publish(url: str, messages: list[str], asset: str = ASSET, qos: int = 1) -> None:
    """In lots that the broker's queue can hold."""
    with Link(BrokerOptions(url)) as link:
        link.wait_ready()
        for start in range(0, len(messages), 100):
            for message in messages[start : start + 100]:
                link.publish(f"sensors/{asset}", message, qos)
            link.drain()


def remote(url: str, asset: str = ASSET, signer=None) -> Remote:
    return Remote(BrokerOptions(url), asset, signer)


def describing(gateway: Remote, fault: str, **cells: str) -> Teach:
    edit = SheetEdit(rows=(RowEdit(name=fault, cells=cells or {"shakes": "1"}),))
    return Teach(edit=edit, sheet_digest=gateway.look().sheet_digest)


def deploy(gateway: Remote, export: Path) -> Reply:
    sealed = Sealed.read(export)
    digests, chunks = in_chunks(zipped(export, sealed))
    return gateway.ask(Deploy(export=sealed.id, chunks=digests), chunks)


class GatewayProcess:
    def __init__(self, url: str, export: Path, state: Path, *options: object) -> None:
        arguments = ("run", export, "--broker", url, "--state", state, *options)
        self._command = [sys.executable, "-m", "faultlore_edge", *map(str, arguments)]
        self.log = state.with_suffix(".log")

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "GatewayProcess":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def process_figure(pid: int, file: str, name: str) -> int:
    """From Linux's /proc: VmRSS or VmHWM (kB) in `status`, or write_bytes in `io`."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9
