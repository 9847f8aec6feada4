"""The runners that run a team's tests side by side."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from ..runners.protocol import Runner, Suite
from ..runners.pytest.runner import PytestRunner
from ..runners.source import Source
from ..system.process.cutoff import Cutoff
from ..system.process.outside import cores

_Task = TypeVar("_Task")
_TICK = 2.0


class Pool:
    """Up to one runner for each core. Tests that really change files or servers take turns."""

    def __init__(self, source: Source, cutoff: Cutoff) -> None:
        self.source, self.cutoff = source, cutoff
        self.runners: list[Runner] = []
        self._stop = Cutoff(within=cutoff)

    def close(self) -> None:
        with ThreadPoolExecutor(len(self.runners) or 1) as threads:
            list(threads.map(lambda runner: runner.close(), self.runners))

    def collect(self) -> Suite | None:
        """Return None at the cutoff. Any other runner collects when it first has a test to run."""
        found: list[Suite] = []
        self._with_each(lambda runner: found.append(runner.collect()), 1)
        return found[0] if found else None

    def share(
        self,
        tasks: Sequence[_Task],
        do: Callable[[Runner, _Task], None],
        most: int,
        on_tick: Callable[[], object] = lambda: None,
    ) -> None:
        """Do the tasks with at most so many runners. Return early at the cutoff."""
        waiting = collections.deque(tasks)

        def work(runner: Runner) -> None:
            while not self._stop.is_set():
                try:
                    task = waiting.popleft()
                except IndexError:
                    break
                do(runner, task)
            runner.rest()

        self._with_each(work, most, on_tick)

    def _with_each(
        self, work: Callable[[Runner], None], most: int, on_tick: Callable[[], object] = lambda: None
    ) -> None:
        size = 1 if self.source.writable or self.source.reachable else max(1, min(cores(), most))
        self.runners += [PytestRunner(self.source, self._stop) for _ in range(size - len(self.runners))]

        def until_stopped(runner: Runner) -> None:
            try:
                with contextlib.suppress(KeyboardInterrupt):  # The cutoff has come, or another runner failed.
                    work(runner)
            except BaseException:
                self._stop.set()
                raise

        with ThreadPoolExecutor(size) as threads:
            try:
                futures = [threads.submit(until_stopped, runner) for runner in self.runners[:size]]
                while wait(futures, _TICK).not_done:
                    on_tick()
                for future in futures:
                    future.result()
            except BaseException:
                self._stop.set()
                raise
