"""Runs one check on one adapter."""

import contextlib

from pytest_storage_invariants.adapter.run.runner import Runner
from pytest_storage_invariants.system.progress import silence


def run_check(check_id, adapter, *, settings=None, progress=silence):
    with contextlib.closing(Runner(adapter)) as runner:
        return runner.run(check_id, settings, progress)
