"""Keeps a process that runs a team's tests from changing any file outside its scratch folder.

The kernel refuses such a change, whatever makes it. So that ordinary tests still pass, Python's own
functions are given a private copy of each file that they change. Where the kernel cannot refuse, an audit
hook refuses what Python reports to it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from . import audit, landlock
from .copies import Copies
from .redirection import redirect

UNGUARDED = (
    "This system cannot confine the extra runs of your tests (that needs Landlock, from Linux 6.2). "
    "What Python and the database drivers write is kept from your files. "
    "What child processes and native code write is not."
)


def confine(scratch: str, copies_folder: str, writable: Sequence[str]) -> tuple[Copies, bool]:
    """Call it before any thread starts. It cannot be undone. Also gives whether the kernel enforces it."""
    allowed = [os.path.realpath(path) for path in (scratch, *writable)]
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    by_kernel = os.environ.get("STORAGE_INVARIANTS_LANDLOCK") != "off" and landlock.restrict(allowed)
    copies = Copies(copies_folder, allowed)
    redirect(copies)
    if not by_kernel:
        audit.refuse_changes(copies)
    return copies, by_kernel
