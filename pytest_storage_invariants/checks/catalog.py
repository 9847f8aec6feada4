"""Every built-in check, found in the modules of this package."""

from __future__ import annotations

import importlib
import os
import pkgutil
from typing import Any

from ..core.check import Check
from ..core.source_check import Experiment, Observation, SourceCheck

_NAMES = [module.name for module in pkgutil.iter_modules([os.path.dirname(__file__)])]
_MODULES = [importlib.import_module(f".{name}", __package__) for name in _NAMES if name != "catalog"]
_DECLARED = [
    found for module in _MODULES for found in vars(module).values() if isinstance(found, SourceCheck)
]

CHECKS: dict[str, Check] = {module.CHECK.id: module.CHECK for module in _MODULES}
ADAPTER_CHECKS = {check.id: check for check in CHECKS.values() if check.fits_adapter}
SOURCE_CHECKS: dict[str, SourceCheck[Any]] = {
    found.check.id: found for found in sorted(_DECLARED, key=lambda found: found.cost)
}
"""In the order in which they are tried."""
OBSERVATIONS = {id: found for id, found in SOURCE_CHECKS.items() if isinstance(found, Observation)}
EXPERIMENTS = {id: found for id, found in SOURCE_CHECKS.items() if isinstance(found, Experiment)}
