"""What ends `probe` early: `--budget`, Ctrl-C and SIGTERM. Each leaves time to print what was found."""

from __future__ import annotations

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..core.errors import BadInput
from ..core.verdict import Verdict
from ..ledger.text.quantities import QUANTITIES
from ..ledger.text.spelling import quoted
from ..system.process.cutoff import Cutoff

_SIGNAL_NAMES: dict[int, str] = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "SIGTERM"}


def add_budget_option(parser: argparse.ArgumentParser) -> None:
    text = (
        "stop after this long, such as 90s or 5m, and say what was not tried. Each site of a source first "
        "gets an equal part of the time, and the checks take turns. The next run goes on from there"
    )
    parser.add_argument("--budget", metavar="DURATION", help=text)


def seconds_of(duration: str | None, flag: str = "--timeout") -> float | None:
    seconds = None if duration is None else QUANTITIES["duration"].parse(duration)
    if duration is not None and not seconds:
        raise BadInput(f"{flag} is {quoted(duration)}. Give {QUANTITIES['duration'].example}.")
    return seconds


class Stopping(Cutoff):
    """A cutoff that can say what set it. `budget` is the value of `--budget`."""

    def __init__(self, budget: str | None = None) -> None:
        super().__init__(seconds_of(budget, "--budget"))
        self._budget = budget
        self._signal = 0

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """In the block, a first Ctrl-C or SIGTERM only sets this cutoff. A second one acts as usual."""
        with ExitStack() as handlers:

            def stop(number: int, _frame: object) -> None:
                self._signal = number
                self.set()
                handlers.close()

            if threading.current_thread() is threading.main_thread():
                for number in _SIGNAL_NAMES:
                    if signal.getsignal(number) not in (signal.SIG_IGN, None):
                        handlers.callback(signal.signal, number, signal.signal(number, stop))
            yield

    @property
    def cause(self) -> str:
        """Why work was left, as a clause."""
        if self._signal:
            return f"{_SIGNAL_NAMES[self._signal]} stopped the run"
        return f"the budget of {self._budget} ran out"

    @property
    def untried(self) -> Verdict:
        """The verdict of a check that was left."""
        return Verdict("inconclusive", f"not tried, as {self.cause}")

    def exit_status(self, is_red: bool) -> int:
        """After a signal, the status that a shell gives to a process which that signal killed."""
        return 128 + self._signal if self._signal else int(is_red)
