"""Finds what a run left behind, by the temporary folder that it was given."""

import contextlib
import time

import psutil


def processes(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if any(str(folder) in word for word in process.cmdline()):
                found.append(process)
    return found


def leftovers(folder):
    return [*processes(folder), *folder.glob("invariants-*")]


def eventually(condition, watchdog=60):
    deadline = time.monotonic() + watchdog
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result
