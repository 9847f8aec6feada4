"""The workers that run a team's tests side by side."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ..runners.pytest.messages import Collected
from ..runners.pytest.runner import Worker
from ..runners.source import Source
from ..system.process.cutoff import Cutoff
from ..system.process.outside import cores

_Task = TypeVar("_Task")
_QUICK_COLLECTION = 0.5


class Crew:
    """Up to one worker for each core. Tests that really change files or servers take turns."""

    def __init__(self, source: Source, cutoff: Cutoff) -> None:
        self.cutoff = cutoff
        self.workers: list[Worker] = []
        self.source, self._stop = source, Cutoff(within=cutoff)

    def close(self) -> None:
        with ThreadPoolExecutor(len(self.workers) or 1) as pool:
            list(pool.map(Worker.close, self.workers))

    def collect(self) -> Collected | None:
        """If the first worker takes long, a second one starts to collect too. None at the cutoff."""
        found: list[Collected] = []
        is_over = threading.Event()

        def collect(worker: Worker) -> None:
            try:
                if worker is self.workers[0] or not is_over.wait(_QUICK_COLLECTION):
                    found.append(worker.collect())
            finally:
                is_over.set()

        self._with_each(collect, 2)
        return found[0] if found else None

    def share(self, tasks: Sequence[_Task], do: Callable[[Worker, _Task], None], most: int) -> None:
        """Among at most so many workers. Returns early at the cutoff."""
        waiting = collections.deque(tasks)

        def work(worker: Worker) -> None:
            while not self._stop.is_set():
                try:
                    task = waiting.popleft()
                except IndexError:
                    break
                do(worker, task)
            worker.rest()

        self._with_each(work, most)

    def _with_each(self, work: Callable[[Worker], None], most: int) -> None:
        size = 1 if self.source.writable or self.source.reachable else max(1, min(cores(), most))
        self.workers += [Worker(self.source, self._stop) for _ in range(size - len(self.workers))]

        def until_stopped(worker: Worker) -> None:
            try:
                with contextlib.suppress(KeyboardInterrupt):  # The cutoff has come, or another one failed.
                    work(worker)
            except BaseException:
                self._stop.set()
                raise

        with ThreadPoolExecutor(size) as pool:
            try:
                list(pool.map(until_stopped, self.workers[:size]))
            except BaseException:
                self._stop.set()
                raise
