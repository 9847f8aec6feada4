"""From a subject of the registry to what the harness is told of it."""

from __future__ import annotations

import sys

from ..harness.runner import Target
from ..ledger.registry import Subject


def target_of(subject: Subject) -> Target:
    return Target(
        adapter=subject.adapter, root=subject.file.folder, timeout=subject.timeout, path=tuple(sys.path)
    )
