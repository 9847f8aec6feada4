"""From a subject of the registry to what the harness is told of it."""

from __future__ import annotations

import sys

from ..harness.runner import Adapter
from ..ledger.registry.model import Subject


def adapter_of(subject: Subject) -> Adapter:
    return Adapter(subject.adapter, subject.file.folder, subject.timeout, tuple(sys.path))
