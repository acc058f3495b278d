"""Training many plants at once.

Only the fitting leaves this process. Recordings are read here and exports are written here, so a
cluster needs no shared disk and never sees a key.
"""

import multiprocessing
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.plant import Plant
from faultlore_trainer.preparing import Prepared
from faultlore_trainer.training import Fitted, Fitter, fit, train

CONNECT_SECONDS = 10


class Workers(NamedTuple):
    fitter: Fitter
    jobs: int


class Outcome(NamedTuple):
    plant: Path
    succeeded: bool
    message: str


def fit_on_one_core(prepared: Prepared) -> Fitted:
    """Plants already run side by side, so more threads would only fight each other."""
    import torch

    torch.set_num_threads(1)
    return fit(prepared)


def fit_in_own_process(prepared: Prepared) -> Fitted:
    """A process for each plant: in a shared pool, one that is killed breaks all the others."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", __name__])
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(fit_on_one_core, prepared).result()
        except BrokenProcessPool:
            raise FaultloreError("its process was killed; if for memory, lower --jobs") from None


@contextmanager
def local_workers() -> Iterator[Workers]:
    yield Workers(fit_in_own_process, os.cpu_count() or 1)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    from distributed import Client

    with blaming(f"cluster {address}", ValueError):
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)

    def fit_on_cluster(prepared: Prepared) -> Fitted:
        fitted: Fitted = client.submit(fit_on_one_core, prepared, pure=False).result()
        return fitted

    with client:
        if not (threads := sum(client.nthreads().values())):
            raise FaultloreError(f"cluster {address}: it has no workers")
        yield Workers(fit_on_cluster, threads)


def folder_names(plants: Sequence[Path]) -> dict[Path, str | FaultloreError]:
    """Each plant's name, or why its export cannot have a folder of that name."""
    names: dict[Path, str | FaultloreError] = {}
    for path in plants:
        try:
            names[path] = Plant.from_toml(path).name
        except FaultloreError as error:
            names[path] = error
    counts = Counter(str(name).casefold() for name in names.values())
    for path, name in names.items():
        if name in (".", ".."):
            names[path] = FaultloreError(f"{path}: name: {name!r} cannot name a folder")
        elif isinstance(name, str) and counts[name.casefold()] > 1:
            names[path] = FaultloreError(f"{path}: name: another plant is called {name!r} too")
    return names


def train_fleet(
    plants: Sequence[Path], out: Path, workers: Workers, device: str | None = None
) -> Iterator[Outcome]:
    """Write each plant's export to a folder of its name under `out`, and say how each went."""

    def train_one(path: Path, name: str | FaultloreError) -> Outcome:
        try:
            if isinstance(name, FaultloreError):
                raise name
            export = train(path, out / name, device=device, fitter=workers.fitter)
        except Exception as error:  # noqa: BLE001 - whatever stops one plant, the rest go on
            cause = str(error) if isinstance(error, FaultloreError) else repr(error)
            return Outcome(path, False, cause.removeprefix(f"{path}: "))
        return Outcome(path, True, f"export {export.id} written to {out / name}")

    threads = ThreadPoolExecutor(workers.jobs)
    try:
        jobs = [threads.submit(train_one, *plant) for plant in folder_names(plants).items()]
        yield from (job.result() for job in as_completed(jobs))
    finally:
        threads.shutdown(cancel_futures=True)
