"""Every built-in check, found in the modules of this package."""

from __future__ import annotations

import importlib
import pkgutil

from ..core.check import Check
from . import __path__ as _folders

_MODULES = [
    importlib.import_module(f".{module.name}", __package__)
    for module in pkgutil.iter_modules(_folders)
    if module.name != "catalog"
]

CHECKS: dict[str, Check] = {module.CHECK.id: module.CHECK for module in _MODULES}
ADAPTER_CHECKS = {check.id: check for check in CHECKS.values() if check.fits_adapter}
SOURCE_CHECKS = (
    "write.errors_surface",
    "write.is_atomic",
    "failure.leaves_nothing_behind",
    "writer.waits_for_writer",
    "writer.survives_readers",
    "checkpoint.never_silently_noops",
    "checkpoint.refusal_is_not_fatal",
    "callers.safe_across_processes",
    "write.survives_retry",
    "backup.holds_acknowledged_writes",
    "restore.yields_backup",
    "upgrade.opens_earlier_stores",
)
