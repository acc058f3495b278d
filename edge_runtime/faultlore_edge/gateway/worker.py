"""The second thread, which does whatever may be slow: commands, the database, loading exports."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger("faultlore")


class Worker:
    """Runs jobs in order. A job never touches what the main thread owns, except by `on_main`."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._errands: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._submitted = self._finished = 0
        Thread(target=self._work, name="faultlore-worker", daemon=True).start()

    @property
    def waiting(self) -> int:
        """Jobs not yet finished."""
        return self._submitted - self._finished

    def submit(self, job: Callable[[], object]) -> None:
        self._submitted += 1
        self._jobs.put(job)

    def on_main(self, errand: Callable[[], T]) -> T:
        """For jobs: have the main thread do something between two batches, and wait for it."""
        done: Future[T] = Future()
        self._errands.append((errand, done))
        return done.result()

    def run_errands(self) -> None:
        while self._errands:
            errand, done = self._errands.popleft()
            try:
                done.set_result(errand())
            except Exception as error:  # noqa: BLE001 - raised again in the job that asked
                done.set_exception(error)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception as error:  # noqa: BLE001 - the next job must still run
                log.warning("%s", error)
            self._finished += 1
