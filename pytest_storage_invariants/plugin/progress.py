"""Lines that show, among pytest's own output, that a long check is getting on."""

from __future__ import annotations

import math
import sys
from contextlib import nullcontext

import pytest

from ..core import clock
from ..ledger.text.escaping import terminal_line

_SECONDS_BETWEEN_LINES = 10
_SHOWN_AT = pytest.StashKey[float]()
_WARNED = pytest.StashKey[set[str]]()


def show_progress(config: pytest.Config, text: str) -> None:
    """A line stays in the log, so most are dropped."""
    if clock.monotonic() - config.stash.get(_SHOWN_AT, -math.inf) < _SECONDS_BETWEEN_LINES:
        return
    config.stash[_SHOWN_AT] = clock.monotonic()
    _write(config, text)


def warn_once(config: pytest.Config, text: str) -> None:
    if text not in config.stash.setdefault(_WARNED, set()):
        config.stash[_WARNED].add(text)
        _write(config, text)


def _write(config: pytest.Config, text: str) -> None:
    line, plugins = terminal_line(text), config.pluginmanager
    capture, terminal = plugins.get_plugin("capturemanager"), plugins.get_plugin("terminalreporter")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        if terminal is None or hasattr(config, "workerinput"):
            # An xdist worker's standard output goes nowhere, but it shares the terminal's standard error.
            # It cannot know whether a row of dots is unfinished there.
            sys.stderr.write(f"\n{line}\n")
            sys.stderr.flush()
        else:
            if terminal._tw.width_of_current_line:
                terminal.line("")
            terminal.line(line)
            terminal.flush()
