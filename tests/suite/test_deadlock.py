"""A deadlock is proven only where nothing can end it."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

PROGRAM = """
import os, queue, signal, subprocess, sys, threading, time
from pytest_storage_invariants.system.process import outside
from pytest_storage_invariants.system.process.deadlock import DeadlockWatch

def watch():
    looks = 0
    deadlock = DeadlockWatch()
    is_ready.wait()
    while looks < 20:
        time.sleep(0.01)
        if deadlock.is_certain():
            os._exit(3)
        looks = looks + 1 if outside.asleep([os.getpid()]) else 0
    os._exit(0)

is_ready = threading.Event()
threading.Thread(target=watch).start()
{before}
is_ready.set()
{wait}
"""
FOR_EVER = "queue.Queue().get()"
SHARED = "import multiprocessing; shared = multiprocessing.get_context('fork').Semaphore(0)"


@pytest.mark.parametrize(
    ("before", "wait", "is_certain"),
    [
        ("", FOR_EVER, True),
        ("other = threading.Thread(target=queue.SimpleQueue().get); other.start()", "other.join()", True),
        ("", "queue.Queue().get(timeout=600)", False),
        ("", "time.sleep(600)", False),
        ("", "os.read(os.pipe()[0], 1)", False),
        ("threading.Timer(600, print).start()", FOR_EVER, False),
        ("signal.alarm(600)", FOR_EVER, False),
        ("child = subprocess.Popen(['cat'], stdin=subprocess.PIPE)", FOR_EVER, False),
        (SHARED, "shared.acquire()", False),
    ],
)
def test_deadlock(before, wait, is_certain):
    program = PROGRAM.format(before=before, wait=wait)
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == (3 if is_certain else 0)
